"""Figures made of frames: examples, reconstructions, and Figs. 4 to 7."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from tide.names import KID, slug
from tide.records import Record, of_kind
from tide.report import style
from tide.report.exhibit import Exhibit, Plot, by_run, stamp

GAP = 3
TILES = 8


def sheet(rows: dict[str, np.ndarray]) -> Figure:
    figure, grid = style.panels(len(rows), 2, 1.05, width_ratios=(1.7, TILES))
    for (label, tiles), (margin, axes) in zip(rows.items(), grid, strict=True):
        spaced = np.pad(
            tiles, ((0, TILES - len(tiles)), (0, 0), (0, GAP), (0, 0)), constant_values=255
        )
        axes.imshow(np.concatenate(spaced, axis=1), interpolation="none")
        margin.text(1, 0.5, label, ha="right", va="center", fontsize=9, in_layout=False)
        margin.set_axis_off()
        axes.set_axis_off()
    return figure


def frame_sheets(
    records: Sequence[Record], kind: str, name: str, title: str, caption: str
) -> list[Exhibit]:
    return [
        Plot(name, title, caption, stamp([record]), sheet(record.pictures), record.shows_patients)
        for record in of_kind(records, kind)
    ]


def example_frames(records: Sequence[Record]) -> list[Exhibit]:
    caption = "Evenly spaced through each class, at the size that the networks see."
    return frame_sheets(records, "examples", "data_examples", "Example frames", caption)


def reconstructions(records: Sequence[Record]) -> list[Exhibit]:
    caption = (
        "Training frames, the same frames decoded from their six latents, and a straight walk from "
        "the first one's latents to the last one's."
    )
    return frame_sheets(
        records,
        "reconstructions",
        "training_reconstructions",
        "Reconstructions and a latent walk",
        caption,
    )


def closest_pairs(records: Sequence[Record]) -> list[Exhibit]:
    caption = "TIDE's samples that come nearest to a training frame, each above that frame."
    return frame_sheets(records, "pairs", "copy_pairs", "The closest pairs", caption)


def real_beside_synthetic(records: Sequence[Record]) -> list[Exhibit]:
    number = 4 if any(record.dataset == KID for record in records) else 5
    title = f"Fig. {number}: real frames beside TIDE's"
    caption = "TIDE's rows are its first samples, neither picked nor screened."
    return frame_sheets(records, "beside", f"fig{number}_real_and_synthetic", title, caption)


def sample_sheets(records: Sequence[Record]) -> list[Exhibit]:
    exhibits: list[Exhibit] = []
    for (dataset, profile), found in by_run(of_kind(records, "sheet")).items():
        passed = "; ".join(
            f"{style.legend_title(r)} {r.facts['passed']} of {r.facts['screened']}" for r in found
        )
        caption = (
            f"Each generator's first samples that match no real frame. Passed the screen: {passed}."
        )
        for number, label in ((6, "normal"), (7, "abnormal")):
            rows = {
                style.legend_title(r).replace(" (", "\n("): r.pictures[label]
                for r in found
                if label in r.pictures
            }
            name, title = (
                f"fig{number}_{label}_{slug(dataset)}_{profile}",
                f"Fig. {number}: synthetic {label} images",
            )
            exhibits += [Plot(name, title, caption, stamp(found), sheet(rows))] if rows else []
    return exhibits
