"""Figures made of frames: examples, reconstructions, and Figs. 4 to 7."""

import numpy as np
from matplotlib.figure import Figure

from tide.names import KID, slug
from tide.records import Record
from tide.report import style
from tide.report.exhibit import Exhibit, Plot, by_run, stamp
from tide.report.needs import needs, needs_each

TILES = 8


def sheet(rows: dict[str, np.ndarray]) -> Figure:
    figure, grid = style.panels(len(rows), 2, 1.05, width_ratios=(1.7, TILES))
    for (label, tiles), (margin, axes) in zip(rows.items(), grid, strict=True):
        axes.imshow(style.side_by_side(tiles, TILES - len(tiles)), interpolation="none")
        margin.text(1, 0.5, label, ha="right", va="center", fontsize=9, in_layout=False)
        margin.set_axis_off()
        axes.set_axis_off()
    return figure


def frame_sheet(record: Record, name: str, title: str, caption: str) -> Plot:
    figure = sheet(record.pictures)
    return Plot(name, title, caption, stamp([record]), figure, record.shows_patients)


@needs_each("examples")
def example_frames(record: Record) -> Plot:
    caption = "Evenly spaced through each class, at the size that the networks see."
    return frame_sheet(record, "data_examples", "Example frames", caption)


@needs_each("reconstructions")
def reconstructions(record: Record) -> Plot:
    caption = (
        "Training frames, the same frames decoded from their latents, and a straight walk from "
        "the first one's latents to the last one's."
    )
    title = "Reconstructions and a latent walk"
    return frame_sheet(record, "training_reconstructions", title, caption)


@needs_each("pairs")
def closest_pairs(record: Record) -> Plot:
    caption = "TIDE's samples that come nearest to a training frame, each above that frame."
    return frame_sheet(record, "copy_pairs", "The closest pairs", caption)


@needs_each("beside")
def real_beside_synthetic(record: Record) -> Plot:
    number = 4 if record.dataset == KID else 5
    title = f"Fig. {number}: real frames beside TIDE's"
    caption = "TIDE's rows are its first samples, neither picked nor screened."
    return frame_sheet(record, f"fig{number}_real_and_synthetic", title, caption)


@needs("sheet")
def sample_sheets(records: list[Record]) -> list[Exhibit]:
    exhibits: list[Exhibit] = []
    for (dataset, profile), found in by_run(records).items():
        passed = "; ".join(
            f"{style.legend_title(r)} {r.facts['passed']} of {r.facts['screened']}" for r in found
        )
        caption = (
            f"Each generator's first samples that match no real frame. Passed the screen: {passed}."
        )
        for number, label in ((6, "normal"), (7, "abnormal")):
            rows = {style.row_title(r): r.pictures[label] for r in found if label in r.pictures}
            name, title = (
                f"fig{number}_{label}_{slug(dataset)}_{profile}",
                f"Fig. {number}: synthetic {label} images",
            )
            exhibits += [Plot(name, title, caption, stamp(found), sheet(rows))] if rows else []
    return exhibits
