"""Fig. 8, and its numbers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tide import paper
from tide.metrics.intervals import mean_interval
from tide.names import BACKBONE_TITLES
from tide.profiles import METHODS, TITLES
from tide.records import Record, of_kind
from tide.report import style
from tide.report.exhibit import Plot, Table, by_run, stamp
from tide.report.needs import needs

KINDS = ("pixel-diversity", "feature-diversity")


def kernel(record: Record) -> str:
    backbone = record.settings.get("backbone", "pixels")
    return BACKBONE_TITLES.get(backbone, backbone)


def diversity_rows(found: Sequence[Record]) -> pd.DataFrame:
    rows = []
    for record in found:
        scores = record.tables["scores"].drop(columns="seed").groupby("label", sort=False).mean()
        ratios = record.tables["ratios"]
        ratios = ratios.groupby(ratios.groupby("seed").cumcount()).mean()
        for score in scores.astype({"samples": int}).reset_index().to_dict("records"):
            low, high = mean_interval(ratios[score["label"]])
            run = {
                "dataset": record.dataset,
                "profile": record.profile,
                "method": TITLES[record.method],
            }
            ratio = {"relative": score["synthetic"] / score["real"], "low": low, "high": high}
            rows.append(
                {**run, "kernel": kernel(record), **score, **ratio, "origin": record.origin}
                | {"seeds": len(record.seeds)}
            )
    return pd.DataFrame(rows)


@needs(*KINDS, methods=METHODS)
def diversity_bars(found: list[Record]) -> Plot:
    runs = by_run(found)
    figure, grid = style.panels(len(runs), len(KINDS), 3.3, sharey=True)
    for (run, group), row in zip(runs.items(), grid, strict=True):
        for kind, axes in zip(KINDS, row, strict=True):
            if not (chosen := of_kind(group, kind)):
                axes.text(0.5, 0.5, "Not computed", ha="center", transform=axes.transAxes)
                axes.set_axis_off()
                continue
            table, places = diversity_rows(chosen), np.arange(len(chosen))
            for shift, (label, colour) in zip(
                (-0.19, 0.19), style.CLASS_COLOURS.items(), strict=True
            ):
                part = table[table["label"] == label]
                reach = (part["high"] - part["low"]) / 2
                axes.bar(
                    places + shift, part["relative"], 0.36, yerr=reach, color=colour, label=label
                )
            axes.axhline(1, color="0.2", linestyle="--", linewidth=1)
            axes.set_xticks(
                places, [style.legend_title(r).replace(" (", "\n(") for r in chosen], fontsize=9
            )
            axes.set_xlim(-0.5 - 1 / len(chosen) ** 2, len(chosen) - 0.5 + 1 / len(chosen) ** 2)
            axes.set_xlabel(f"The paper: {paper.DIVERSITY[kind]}", fontsize=8.5, color="0.3")
            style.title(axes, f"{style.run_title(*run, runs)}: {kernel(chosen[0])}")
        row[0].set_ylabel("Relative diversity (best at 1)")
    figure.legend(
        *grid[0, 0].get_legend_handles_labels(), loc="upper right", ncols=2, frameon=False
    )
    caption = (
        "A synthetic set's Vendi score over the real set's, at equal sample counts, averaged over "
        "generator seeds. The 95% jackknife intervals cover the choice of images. The paper's text "
        "gives no values, only the orderings under each panel."
    )
    return Plot("fig8_diversity", "Fig. 8: relative diversity", caption, stamp(found), figure)


@needs(*KINDS)
def diversity_table(found: list[Record]) -> Table:
    data = diversity_rows(found)
    cells = data.assign(
        cell=style.with_interval(data, "relative", ".2f"),
        column=data["kernel"] + ", " + data["label"],
    )
    whose = ["dataset", "profile", "method", "origin"]
    shown = (
        cells.pivot_table("cell", whose, "column", aggfunc="first", sort=False)
        .fillna("")
        .reset_index()
    )
    shown = shown.rename(
        columns=dict(zip(whose, ("Data", "Profile", "Generator", "Origin"), strict=True))
    )
    counts = " or ".join(map(str, data["samples"].unique()))
    caption = (
        f"Means over generator seeds, with 95% jackknife intervals over the {counts} images of a "
        "set. The CSV has the scores."
    )
    return Table(
        "fig8_values", "Relative diversity, as numbers", caption, stamp(found), data, shown
    )
