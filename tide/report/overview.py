"""The README's picture: audited synthetic images, and the main result beside the paper's."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tide import paper
from tide.data.frames import CLASSES
from tide.names import KVASIR
from tide.profiles import REAL, SWELL, TIDE, TITLES
from tide.records import Record, of_kind
from tide.report import style
from tide.report.exhibit import Exhibit, Plot, by_run, stamp
from tide.report.needs import needs
from tide.report.seeds import repeats

TILES_OF_A_CLASS = 3
GENERATORS = {TIDE: "TIDE", SWELL: "Swell (our own)"}
THEIRS, OURS = "0.72", style.PALETTE[0]


def draw_images(grid: np.ndarray, sheets: list[Record]) -> None:
    for record, row in zip(sheets, grid, strict=True):
        for label, axes in zip(CLASSES, row, strict=True):
            if label in record.pictures:
                axes.imshow(style.side_by_side(record.pictures[label][:TILES_OF_A_CLASS]))
            axes.set(xticks=[], yticks=[], frame_on=False)
        row[0].set_ylabel(GENERATORS[record.method], fontsize=10)
    for label, axes in zip(CLASSES, grid[0], strict=True):
        style.title(axes, f"Synthetic, {label}")


def draw_result(axes: Axes, aucs: list[Record]) -> None:
    theirs = [paper.AUC[KVASIR].get(record.method, (np.nan,))[0] for record in aucs]
    ours = [repeats(record).mean() for record in aucs]
    for shift, values, colour, label in (
        (-0.2, theirs, THEIRS, "The paper"),
        (0.2, ours, OURS, "Ours"),
    ):
        bars = axes.barh(np.arange(len(aucs)) + shift, values, 0.37, color=colour, label=label)
        axes.bar_label(bars, fmt="%.1f", padding=3, fontsize=9)
    axes.set_yticks(range(len(aucs)), [TITLES[record.method] for record in aucs])
    axes.set(xlim=(0, 112), xticks=[], ylim=(len(aucs) - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0)
    axes.legend(loc="upper left", bbox_to_anchor=(0, 0.03), ncols=2, frameon=False, borderpad=0)
    style.title(axes, "AUC (%) on real frames, when trained on")


@needs("sheet", "auc", methods=(REAL, *GENERATORS))
def overview(records: list[Record]) -> list[Exhibit]:
    found = next((group for (name, _), group in by_run(records).items() if name == KVASIR), [])
    sheets, aucs = of_kind(found, "sheet"), of_kind(found, "auc")
    if not (sheets and aucs):
        return []
    figure = Figure(figsize=(11, 3.1), layout="constrained")
    grid = figure.add_gridspec(len(sheets), 3, width_ratios=(1, 1, 0.95))
    images = [
        [figure.add_subplot(grid[row, column]) for column in (0, 1)] for row in range(len(sheets))
    ]
    draw_images(np.array(images), sheets)
    draw_result(figure.add_subplot(grid[:, 2]), aucs)
    title = "Can synthetic capsule endoscopy images replace real ones?"
    caption = "Each generator's first samples that match no real frame, and its row of Table I."
    return [Plot("overview", title, caption, stamp(found), figure)]
