"""Every exhibit, in order, as files and as one self-contained page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tide.atomic import write_atomically
from tide.records import Record
from tide.report import (
    architecture,
    atlas_perception,
    atlas_pictures,
    atlas_retrieval,
    auc,
    data,
    diversity,
    ledger,
    pictures,
    training,
    turing,
    unseen,
)
from tide.report.exhibit import Exhibit, write
from tide.templates import render

DRAWINGS = (
    ledger.ledger,
    auc.table_one,
    unseen.unseen_table,
    unseen.unseen_plot,
    unseen.fidelity_table,
    unseen.planted_table,
    pictures.closest_pairs,
    auc.roc_curves,
    auc.ablation,
    auc.table_one_as_published,
    pictures.real_beside_synthetic,
    pictures.sample_sheets,
    diversity.diversity_bars,
    diversity.diversity_table,
    turing.accuracy_tables,
    turing.detection_table,
    turing.interval_plot,
    data.frame_counts,
    pictures.example_frames,
    data.frames_by_patient,
    data.mining_against_random,
    architecture.block_diagram,
    architecture.network_diagram,
    architecture.parameter_counts,
    training.training_curves,
    pictures.reconstructions,
    training.training_summary,
    atlas_retrieval.accuracy_table,
    atlas_retrieval.accuracy_curves,
    atlas_pictures.retrieval_figures,
    atlas_retrieval.invariance_table,
    atlas_retrieval.tracking_table,
    atlas_pictures.mosaics,
    atlas_perception.correlation_table,
    atlas_perception.recall_curves,
    atlas_perception.difficulty_histogram,
    atlas_perception.concept_curves,
    atlas_pictures.star_plots,
)


@dataclass(frozen=True)
class Section:
    heading: str
    folder: Path
    exhibits: list[Exhibit]


def draw_all(records: Sequence[Record]) -> list[Exhibit]:
    return [exhibit for draw in DRAWINGS for exhibit in draw(records)]


def write_exhibits(exhibits: Sequence[Exhibit], folder: Path) -> None:
    """Write the exhibits, and take away those of an earlier drawing that are no longer made."""
    index = folder / ".exhibits"
    before = set(index.read_text().splitlines()) if index.exists() else set()
    now = {path.name for exhibit in exhibits for path in write(exhibit, folder)}
    for name in before - now:
        (folder / Path(name).name).unlink(missing_ok=True)
    write_atomically(index, "".join(f"{name}\n" for name in sorted(now)))


def write_report(
    path: Path, headline: str, notes: Sequence[str], sections: Sequence[Section]
) -> None:
    for section in sections:
        write_exhibits(section.exhibits, section.folder)
    private = any(
        getattr(e, "shows_patients", False) for section in sections for e in section.exhibits
    )
    page = render(
        "tide.report",
        "report.html",
        headline=headline,
        notes=notes,
        sections=sections,
        private=private,
    )
    write_atomically(path, page)
