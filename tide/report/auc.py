"""Table I, its ROC curves, and the ablation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tide import paper
from tide.names import BACKBONE_TITLES, DINO
from tide.profiles import ABLATIONS, METHODS, PROFILES, REAL, SMOKE, SWELL, TIDE, TITLES
from tide.records import GATHERED, Record, of_kind
from tide.report import style
from tide.report.exhibit import Exhibit, Plot, Table, by_run, stamp
from tide.report.needs import needs
from tide.report.seeds import LEAST_SEEDS, auc_by_seed, fullest, lead, repeats
from tide.usefulness import COLOUR, VIDEO

BASELINES = {COLOUR: "Mean colour alone", VIDEO: "Video identity alone"}


def budget(record: Record) -> str:
    if record.method == REAL:
        return ""
    schedule = record.settings["generator"]["schedule"]
    if schedule["epochs"]:
        return f"up to {schedule['epochs']:,} epochs"
    return f"{schedule['steps']:,} steps of {schedule['batch']}" + (
        ", both classes" if record.method == SWELL else ""
    )


def cost(training: Record) -> dict[str, float]:
    """A GAN's parameters include its critics. The time is that of both classes."""
    summary, batch = training.tables["summary"], training.settings["generator"]["schedule"]["batch"]
    seconds = (summary["steps"] * batch / summary["images_per_second"]).sum()
    return {"parameters": summary["parameters"].max(), "core_minutes": seconds / 60}


def auc_row(record: Record, records: Sequence[Record]) -> dict[str, object]:
    """`records` may have the same method's training, and its row under the probe."""
    run = record.dataset, record.profile, record.method
    beside = {r.kind: r for r in records if (r.dataset, r.profile, r.method) == run}
    theirs = paper.AUC.get(record.dataset, {}).get(record.method, (np.nan, np.nan))
    row = {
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
        "seeds": len(record.seeds),
        "repeats": len(repeats(record)),
        "auc_by_seed": ", ".join(f"{auc:.1f}" for auc in auc_by_seed(record)),
    }
    if "probe" in beside:
        row["probe_auc"] = repeats(beside["probe"]).mean()
    if record.reference:
        row |= {"reference_auc": repeats(record.reference).mean()}
        row |= {"reference_seeds": len(record.reference.seeds)}
    return row | (cost(beside["training"]) if "training" in beside else {})


def auc_rows(found: Sequence[Record], records: Sequence[Record]) -> pd.DataFrame:
    table = pd.DataFrame(auc_row(record, records) for record in found)
    columns = table.columns.union(
        ["auc_by_seed", "probe_auc", "parameters", "core_minutes"], sort=False
    )
    return table.reindex(columns=columns)


def baseline_rows(found: Sequence[Record]) -> pd.DataFrame:
    rows = [
        {"dataset": record.dataset, "method": BASELINES[str(row)], "auc": aucs.mean()}
        | {"sd": aucs.std(), "paper_auc": np.nan, "paper_sd": np.nan, "profile": record.profile}
        | {"network": "none", "budget": "", "origin": record.origin}
        for record in found
        for row, folds in record.tables["folds"].groupby("row", sort=False)
        for aucs in [folds.groupby("repeat")["auc"].mean()]
    ]
    return pd.DataFrame(rows)


def protocol(found: Sequence[Record]) -> str:
    sentences = [
        f"There are {folds} folds, drawn by frame. In each repeat a synthetic set trains "
        + ("one classifier for each fold." if each else "one classifier, scored on every fold.")
        for folds, _, each in (r.settings["protocol"] for r in found)
    ]
    return " ".join(dict.fromkeys(sentences))


def probe_title(records: Sequence[Record]) -> str:
    backbones = (BACKBONE_TITLES[r.settings["backbone"]] for r in of_kind(records, "probe"))
    return f"Probe on {next(backbones, BACKBONE_TITLES[DINO])}"


@needs("auc", "baselines", "probe", "training", methods=METHODS)
def table_one(records: list[Record]) -> list[Exhibit]:
    aucs, baselines = of_kind(records, "auc"), of_kind(records, "baselines")
    if not (found := [*aucs, *baselines]):
        return []
    parts = auc_rows(aucs, records), baseline_rows(baselines)
    data = pd.concat(parts).sort_values(["dataset", "profile"], kind="stable", ignore_index=True)
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Trained on": data["method"],
            "AUC (%)": style.plus_minus(data["auc"], data["sd"]),
            "By seed": data["auc_by_seed"].astype("str").fillna(""),
            probe_title(records): style.number(data["probe_auc"], ".1f"),
            "Paper's AUC (%)": style.plus_minus(data["paper_auc"], data["paper_sd"]),
            "Million parameters": style.number(data["parameters"] / 1e6, ".1f"),
            "Core-minutes": style.number(data["core_minutes"], ".1f"),
            "Origin": data["origin"],
        }
    )
    if "reference_auc" in data:
        seeds = style.number(data["reference_seeds"], ".0f")
        both = style.number(data["reference_auc"], ".1f") + " (" + seeds + ")"
        shown["Reference run (seeds)"] = both.where(seeds != "", "")
    caption = (
        "The AUC is LB-FCN light's, on real frames: the mean ± standard deviation over every "
        "repeat of every seed. A seed trains the generator again. The probe is a second judge, on "
        f"the same folds. {protocol(found)} As in the paper, the generators saw the test frames "
        "and the folds share videos, so these figures do not predict accuracy on new patients. "
        "Swell is this project's generator, and the memoriser is a control that learns its frames "
        "by heart. Two rows show what the folds give away with no network: a random forest on a "
        "real frame's mean colour, and the share of abnormal frames in its video. Core-minutes "
        "are one seed's training of both classes; on a GPU they are plain minutes."
    )
    title = "Table I: training on real and on synthetic images"
    return [Table("table1_auc", title, caption, stamp(found), data, shown)]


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
            curve = record.tables["roc"].groupby("false_positive", as_index=False).mean()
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


@needs("auc", "probe", "training", methods=(TIDE, "endovae", *ABLATIONS))
def ablation(records: list[Record]) -> list[Exhibit]:
    records = [fullest(r) if r.kind in GATHERED else r for r in records]
    fits = {r.identity: r.tables["summary"]["psnr"].mean() for r in of_kind(records, "training")}
    found, changes = [], []
    for group in by_run(of_kind(records, "auc")).values():
        whole, *others = sorted(group, key=lambda record: record.method != TIDE)
        if others and whole.method == TIDE:
            found += [whole, *others]
            changes.append((np.nan,) * 3)
            changes += [lead(auc_by_seed(r), auc_by_seed(whole), LEAST_SEEDS) for r in others]
    if not found:
        return []
    data = auc_rows(found, records).drop(columns=["paper_auc", "paper_sd"])
    data[["change", "low", "high"]] = changes
    data["psnr"] = [fits.get((r.dataset, r.profile, "training", r.method), np.nan) for r in found]
    change = style.with_interval(data, "change", "+.1f")
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Trained on": data["method"],
            "AUC (%)": style.plus_minus(data["auc"], data["sd"]),
            "By seed": data["auc_by_seed"],
            "Change from TIDE": change.where(
                data["low"].notna(), style.number(data["change"], "+.1f")
            ),
            probe_title(records): style.number(data["probe_auc"], ".1f"),
            "PSNR (dB)": style.number(data["psnr"], ".1f"),
            "Core-minutes": style.number(data["core_minutes"], ".1f"),
            "Origin": data["origin"],
        }
    )
    caption = (
        "The paper has no such ablation. Single scale makes all three branches 3×3, and EndoVAE "
        "has one plain 3×3 in place of each block. All train for the same epochs, and the protocol "
        f"is Table I's. A change has a 95% interval, over generator seeds, if both sides have "
        f"{LEAST_SEEDS} or more. PSNR is the mean of the two classes, for one seed."
    )
    return [Table("table1_ablation", "TIDE without its parts", caption, stamp(found), data, shown)]


@needs("epochs")
def auc_by_epoch(found: list[Record]) -> Plot:
    figure, grid = style.panels(len(found), 1, 3.6)
    kinds = {"scores": "from scores", "answers": "from yes-or-no answers"}
    for record, axes in zip(found, grid[:, 0], strict=True):
        for fold, rows in record.tables["auc"].groupby("fold"):
            for (kind, label), colour in zip(kinds.items(), style.PALETTE, strict=False):
                name = f"AUC {label}" if fold == 0 else None
                axes.plot(rows["epoch"], rows[kind], color=colour, linewidth=1.2, label=name)
        if theirs := paper.AUC.get(record.dataset):
            axes.axhline(theirs[REAL][0], color="0.2", linestyle="--", label="The paper's Real row")
        axes.set(xlabel="Epoch", ylabel="AUC (%)", ylim=(None, 101))
        axes.legend(loc="lower right", frameon=False)
        style.title(axes, record.dataset)
    scale = "tiny" if found[0].profile == SMOKE.name else "published-size"
    caption = (
        f"The {scale} LB-FCN light, trained on real frames, with one line for each of Table I's "
        "first two folds. An answer is yes where the probability is over a half."
    )
    return Plot("table1_epochs", "The Real row, epoch by epoch", caption, stamp(found), figure)
