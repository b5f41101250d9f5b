"""The Smart Atlas's figures that show cases."""

from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tide.records import Record
from tide.report import style
from tide.report.exhibit import Exhibit, Plot, stamp
from tide.report.needs import needs_each

STEPS = ("A frame", "Its video's mosaic", "Disks on a grid", "Small words", "Large words")


def plot(record: Record, name: str, title: str, caption: str, figure: Figure) -> Plot:
    return Plot(
        f"atlas_{name}",
        f"Smart Atlas {title}",
        caption,
        stamp([record]),
        figure,
        record.shows_patients,
    )


def tiles(
    rows: dict[str, np.ndarray], captions: dict[str, Sequence[str]], height: float = 1.75
) -> Figure:
    figure, grid = style.panels(len(rows), max(map(len, rows.values())), height)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    for (title, row), places in zip(rows.items(), grid, strict=True):
        places[0].set_ylabel(title.partition("/")[2], fontsize=9, parse_math=False)
        for picture, axes in zip(row, places, strict=False):
            axes.imshow(picture)
        for text, axes in zip(captions.get(title, ()), places, strict=False):
            axes.set_title(text, fontsize=8, parse_math=False)
    return figure


def pipeline(record: Record) -> Figure:
    figure, (row,) = style.panels(1, len(STEPS) + 1, 1.9)
    for picture, step, axes in zip(record.pictures["pipeline"], STEPS, row, strict=False):
        axes.imshow(picture)
        axes.set_axis_off()
        style.title(axes, step)
    row[-1].stairs(record.facts["histogram"], fill=True, color=style.PALETTE[0])
    row[-1].set(xlabel="Word", yticks=[])
    style.title(row[-1], "The signature")
    return figure


@needs_each("neighbours")
def retrieval_figures(record: Record) -> list[Exhibit]:
    clarity, retrieval = (
        tiles(
            {k: v for k, v in record.pictures.items() if k.startswith(kind)},
            record.facts["captions"],
        )
        for kind in ("clarity", "retrieval")
    )
    return [
        plot(
            record,
            "fig3_pipeline",
            "Fig. 3: the pipeline",
            "Each disk's SIFT descriptor becomes its nearest word; like words have like "
            "colours. Signatures are compared by chi-squared distance.",
            pipeline(record),
        ),
        plot(
            record,
            "fig2_clarity",
            "Fig. 2: from clear cases to ambiguous ones",
            "Above each mosaic is its ambiguity: over 0.5, it lies nearer to another "
            "class than to its own.",
            clarity,
        ),
        plot(
            record,
            "fig4_retrieval",
            "Fig. 4: queries and their neighbours",
            "The first case of each class, and its five nearest among other patients, "
            "with their classes and distances.",
            retrieval,
        ),
    ]


@needs_each("mosaic")
def mosaics(record: Record) -> Plot:
    caption = "Frames are registered, bent to fit and fused. The two pictures are not to one scale."
    figure = tiles(record.pictures, {"mosaic": ["One frame", "The largest piece"]}, 4.8)
    return plot(record, "mosaic", "mosaic", caption, figure)


def star(
    axes: Axes, values: dict[str, float], present: Collection[str] = (), smallest: float = 6
) -> None:
    """As in the paper, a concept's name grows with its weight."""
    angles, radii = (
        np.linspace(0, 2 * np.pi, len(values), endpoint=False),
        np.clip(list(values.values()), 0, 1),
    )
    axes.fill(angles, radii, color=style.PALETTE[0], alpha=0.4)
    axes.vlines(angles, 0, radii, color=style.PALETTE[0])
    axes.set(ylim=(0, 1), yticks=[0.5], yticklabels=[])
    axes.set_xticks(angles, [name.replace(" ", "\n") for name in values], parse_math=False)
    for label, name, radius in zip(axes.get_xticklabels(), values, radii, strict=True):
        label.set(
            fontsize=smallest + 4 * radius, fontweight="bold" if name in present else "normal"
        )


@needs_each("stars")
def star_plots(record: Record) -> Plot:
    figure, (top, bottom) = style.panels(2, len(record.pictures["cases"]), 2.1)
    for place, picture in enumerate(record.pictures["cases"]):
        top[place].imshow(picture)
        top[place].set_axis_off()
        style.title(top[place], f"Neighbour {place}" if place else "Query")
        polar = figure.add_subplot(bottom[place].get_subplotspec(), projection="polar")
        bottom[place].remove()
        values, present = (record.tables[name].iloc[place] for name in ("estimated", "present"))
        star(polar, values.to_dict(), present.index[present])
    caption = (
        "Each case's semantic signature, learned without it. Concepts in bold are those "
        "judged present."
    )
    return plot(record, "fig10_stars", "Fig. 10: retrieval with concepts", caption, figure)
