"""Figs. 1 and 2, from the layers that were read off the models."""

from itertools import pairwise

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.text import Text

from tide.records import Record
from tide.report import style
from tide.report.exhibit import Plot, Table, stamp
from tide.report.needs import needs_one

NO_DATA = "none, read off the models"
FILLS = {
    "block": "#f6c99f",
    "conv": "#c5dcee",
    "tconv": "#c5e6d3",
    "dense": "#e2d5ee",
    "patches": "#eeeeee",
    "pixels": "#eeeeee",
}


def box(axes: Axes, at: tuple[float, float], text: str, fill: str, shape: str = "round") -> Text:
    outline = {
        "boxstyle": f"{shape},pad=0.35",
        "facecolor": fill,
        "edgecolor": "0.4",
        "linewidth": 0.7,
    }
    return axes.text(*at, text, ha="center", va="center", fontsize=8, bbox=outline)


def arrow(axes: Axes, start: Text, end: Text, path: str = "arc3") -> None:
    ends = {"patchA": start.get_bbox_patch(), "patchB": end.get_bbox_patch()}
    look = {"arrowstyle": "-|>", "color": "0.3", "linewidth": 0.8, "connectionstyle": path, **ends}
    axes.annotate("", end.get_position(), start.get_position(), arrowprops=look)


def draw_block(axes: Axes, layers: pd.DataFrame) -> None:
    def convolution(at: tuple[float, float], layer: pd.Series) -> Text:
        return box(
            axes,
            at,
            f"{layer['kernel']}×{layer['kernel']}\n{layer['outputs']} filters",
            FILLS["conv"],
        )

    roles = dict(iter(layers.groupby("role")))
    entry = box(axes, (0, 1), f"input\n{layers['inputs'].iloc[0]} channels", "white")
    joined, total = (
        box(axes, (2.2, 1), "concatenate", "white"),
        box(axes, (5.2, 1), "+", "white", "circle"),
    )
    for height, (_, layer) in zip((2, 1, 0), roles["branches"].iterrows(), strict=True):
        branch = convolution((1.1, height), layer)
        arrow(axes, entry, branch)
        arrow(axes, branch, joined)
    chain = [
        joined,
        convolution((3.3, 1), roles["mix"].iloc[0]),
        convolution((4.3, 1), roles["fuse"].iloc[0]),
        total,
        convolution((6, 1), roles["project"].iloc[0]),
    ]
    for start, end in pairwise([*chain, box(axes, (7, 1), "output", "white")]):
        arrow(axes, start, end)
    skip = convolution((3.3, -0.9), roles["shortcut"].iloc[0])
    arrow(axes, entry, skip, "angle,angleA=-90,angleB=180")
    arrow(axes, skip, total, "angle,angleA=0,angleB=90")
    axes.set(xlim=(-0.5, 7.4), ylim=(-1.4, 2.5))


def draw_network(axes: Axes, layers: pd.DataFrame, longest: int) -> None:
    for height, part in ((1, "encoder"), (0, "decoder")):
        axes.text(-0.6, height, part, ha="right", va="center", fontsize=9)
        boxes = []
        for place, layer in enumerate(layers[layers["part"] == part].to_dict("records")):
            shape = (
                f"{layer['side']}²×{layer['channels']}"
                if layer["side"]
                else f"{layer['channels']:,}"
            )
            boxes.append(
                box(axes, (place, height), f"{layer['layer']}\n{shape}", FILLS[layer["layer"]])
            )
        for start, end in pairwise(boxes):
            arrow(axes, start, end)
    axes.set(xlim=(-1.3, longest - 0.5), ylim=(-0.5, 1.5))


@needs_one("architecture")
def block_diagram(record: Record) -> Plot:
    (_, published), *_ = record.tables["blocks"].groupby("network", sort=False)
    figure, grid = style.panels(1, 1, 2.5)
    draw_block(grid[0, 0], published)
    grid[0, 0].set_axis_off()
    caption = (
        "The published encoder's first block; a ReLU follows every convolution. Compact TIDE has "
        "the same block, at the widths of Fig. 2."
    )
    return Plot(
        "fig1_block",
        "Fig. 1: the multiscale residual block",
        caption,
        stamp([record], NO_DATA),
        figure,
    )


@needs_one("architecture")
def network_diagram(record: Record) -> Plot:
    layers = record.tables["layers"]
    networks = list(layers.groupby("network", sort=False))
    figure, grid = style.panels(len(networks), 1, 1.7)
    for (network, part), axes in zip(networks, grid[:, 0], strict=True):
        draw_network(axes, part, layers.groupby(["network", "part"]).size().max())
        style.title(axes, str(network))
        axes.set_axis_off()
    caption = (
        "Each box is a layer, with the shape that it gives. The encoder's last numbers are the "
        "mean and log-variance of the latents, from which the decoder starts."
    )
    return Plot(
        "fig2_architecture",
        "Fig. 2: the TIDE architecture",
        caption,
        stamp([record], NO_DATA),
        figure,
    )


@needs_one("architecture")
def parameter_counts(record: Record) -> Table:
    data = record.tables["sizes"].assign(dataset="none", profile=record.profile)
    shown = pd.DataFrame(
        {
            "Network": data["network"],
            "Encoder": style.number(data["encoder"], ","),
            "Decoder": style.number(data["decoder"], ","),
            "In multiscale blocks": style.number(
                data["in_blocks"] / (data["encoder"] + data["decoder"]), ".0%"
            ),
        }
    )
    caption = "The paper's text and the authors' release describe different encoders."
    return Table(
        "architecture_parameters",
        "TIDE's parameters",
        caption,
        stamp([record], NO_DATA),
        data,
        shown,
    )
