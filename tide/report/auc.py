"""Table I, its ROC curves, and the ablation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tide import paper
from tide.metrics.intervals import mean_interval
from tide.profiles import ABLATIONS, METHODS, PROFILES, REAL, SWELL, TIDE, TITLES
from tide.records import Record, of_kind
from tide.report import style
from tide.report.exhibit import Exhibit, Plot, Table, by_run, stamp
from tide.report.needs import needs
from tide.usefulness import COLOUR, VIDEO

BASELINES = {COLOUR: "Mean colour alone", VIDEO: "Video identity alone"}


def repeats(record: Record) -> np.ndarray:
    """Each repeat's AUC in percent, averaged over its folds."""
    return record.tables["folds"].groupby("repeat")["auc"].mean().to_numpy()


def budget(record: Record) -> str:
    if record.method == REAL:
        return ""
    schedule = record.settings["generator"]["schedule"]
    if schedule["epochs"]:
        return f"up to {schedule['epochs']:,} epochs"
    return f"{schedule['steps']:,} steps of {schedule['batch']}" + (
        ", both classes" if record.method == SWELL else ""
    )


def auc_rows(found: Sequence[Record]) -> pd.DataFrame:
    rows = []
    for record in found:
        theirs = paper.AUC.get(record.dataset, {}).get(record.method, (np.nan, np.nan))
        rows.append(
            {
                "dataset": record.dataset,
                "method": TITLES[record.method],
                "auc": repeats(record).mean(),
                "sd": repeats(record).std(ddof=1),
                "paper_auc": theirs[0],
                "paper_sd": theirs[1],
                "profile": record.profile,
                "network": PROFILES[record.profile].scale,
                "budget": budget(record),
                "origin": record.origin,
            }
        )
    return pd.DataFrame(rows).round(2)


def baseline_rows(found: Sequence[Record]) -> pd.DataFrame:
    rows = [
        {"dataset": record.dataset, "method": BASELINES[str(row)], "auc": aucs.mean()}
        | {"sd": aucs.std(), "paper_auc": np.nan, "paper_sd": np.nan, "profile": record.profile}
        | {"network": "none", "budget": "", "origin": record.origin}
        for record in found
        for row, folds in record.tables["folds"].groupby("row", sort=False)
        for aucs in [folds.groupby("repeat")["auc"].mean()]
    ]
    return pd.DataFrame(rows).round(2)


def protocol(found: Sequence[Record]) -> str:
    sentences = [
        f"{folds} folds drawn by frame, {count} repeats; a synthetic set trains "
        + (
            "one classifier for each fold."
            if each
            else "one classifier, scored on every real fold."
        )
        for folds, count, each in dict.fromkeys(tuple(r.settings["protocol"]) for r in found)
    ]
    return " ".join(sentences)


@needs("auc", "baselines", methods=METHODS)
def table_one(found: list[Record]) -> Table:
    parts = auc_rows(of_kind(found, "auc")), baseline_rows(of_kind(found, "baselines"))
    data = pd.concat(parts).sort_values(["dataset", "profile"], kind="stable", ignore_index=True)
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Trained on": data["method"],
            "AUC (%)": style.plus_minus(data["auc"], data["sd"]),
            "Paper's AUC (%)": style.plus_minus(data["paper_auc"], data["paper_sd"]),
            "Networks": data["network"],
            "Generator's budget": data["budget"],
            "Origin": data["origin"],
        }
    )
    caption = (
        "LB-FCN light, tested on real frames: mean ± standard deviation across repeats. "
        f"{protocol(found)} As in the paper, the generators saw the test frames and the folds "
        "share videos, so these figures do not predict accuracy on new patients. Swell is this "
        "project's generator. Two rows show what the folds give away with no network: a random "
        "forest on a real frame's mean colour, and the share of abnormal frames in its video."
    )
    return Table(
        "table1_auc",
        "Table I: training on real and on synthetic images",
        caption,
        stamp(found),
        data,
        shown,
    )


@needs("auc", methods=METHODS)
def table_one_as_published(_: list[Record]) -> Table:
    rows = [
        (name, METHODS[m], *value)
        for name, column in paper.AUC.items()
        for m, value in column.items()
    ]
    data = pd.DataFrame(rows, columns=["dataset", "method", "paper_auc", "paper_sd"]).assign(
        profile="the paper's own"
    )
    cells = data.assign(cell=style.plus_minus(data["paper_auc"], data["paper_sd"]))
    shown = cells.pivot_table("cell", "method", "dataset", aggfunc="first", sort=False).reset_index(
        names="Trained on"
    )
    caption = "AUC in percent, copied from the paper. Nothing in this table was measured here."
    stamped = "Data: KID, Kvasir-Capsule · Profile: none, the paper's own results"
    return Table("table1_paper", "Table I as the paper prints it", caption, stamped, data, shown)


@needs("auc", methods=METHODS)
def roc_curves(found: list[Record]) -> Plot:
    runs = by_run(found)
    figure, grid = style.panels(1, len(runs), 5.1)
    for (run, group), axes in zip(runs.items(), grid[0], strict=True):
        axes.plot([0, 1], [0, 1], color="0.7", linestyle=":")
        for record in group:
            curve = record.tables["roc"]
            axes.plot(
                [0, *curve["false_positive"]],
                [0, *curve["true_positive"]],
                color=style.METHOD_COLOURS[record.method],
                linewidth=2.2 if record.method in (REAL, TIDE, SWELL) else 1.2,
                label=f"{style.legend_title(record)}: {repeats(record).mean():.1f}",
            )
        axes.set(
            xlabel="False-positive rate",
            ylabel="True-positive rate",
            xlim=(0, 1),
            ylim=(0, 1.01),
            aspect=1,
        )
        axes.legend(title="Trained on: AUC (%)", loc="lower right", frameon=False, fontsize=9)
        style.title(axes, style.run_title(*run, runs))
    caption = "The curves behind Table I, averaged over folds and repeats."
    return Plot("table1_roc", "ROC curves on real frames", caption, stamp(found), figure)


@needs("auc", "training", methods=(TIDE, *ABLATIONS))
def ablation(records: list[Record]) -> list[Exhibit]:
    fits = {
        record.identity: record.tables["summary"]["psnr"].mean()
        for record in of_kind(records, "training")
    }
    found, changes = [], []
    for group in by_run(of_kind(records, "auc")).values():
        if len(group) > 1 and group[0].method == TIDE:
            found += group
            differences = [repeats(record) - repeats(group[0]) for record in group[1:]]
            changes += [(np.nan,) * 3, *((d.mean(), *mean_interval(d)) for d in differences)]
    if not found:
        return []
    data = auc_rows(found).drop(columns=["paper_auc", "paper_sd"])
    data[["change", "low", "high"]] = changes
    data["psnr"] = [fits.get((r.dataset, r.profile, "training", r.method), np.nan) for r in found]
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Trained on": data["method"],
            "AUC (%)": style.plus_minus(data["auc"], data["sd"]),
            "Change from TIDE (95% interval)": style.with_interval(data, "change", "+.1f").where(
                data["change"].notna(), ""
            ),
            "PSNR (dB)": style.number(data["psnr"], ".1f"),
            "Origin": data["origin"],
        }
    )
    caption = (
        "The paper has no such ablation. Single scale makes all three branches 3×3. Budget and "
        "protocol are Table I's; changes are paired by repeat. PSNR is the mean of the two "
        "classes."
    )
    return [Table("table1_ablation", "TIDE without its parts", caption, stamp(found), data, shown)]
