"""Usefulness and fidelity on unseen patients."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tide.audit import NO_GUARANTEE
from tide.metrics.verdicts import AUC_MARGIN, CAN_REPLACE, NO_VERDICT, verdict
from tide.names import BACKBONE_TITLES, RANDOM_FEATURES, SEE_AI
from tide.profiles import FOLD_GENERATORS, PROFILES, REAL, TIDE, TITLES
from tide.records import Record
from tide.report import style
from tide.report.exhibit import Plot, Table, stamp
from tide.report.needs import needs
from tide.usefulness import COLOUR, is_competent

ROW_TITLES = {
    **{method: TITLES[method] for method in (REAL, *FOLD_GENERATORS)},
    **{f"{REAL}+{method}": f"Real + {TITLES[method]}" for method in FOLD_GENERATORS},
    COLOUR: "Mean colour",
    "gaussian": "Gaussian over pixels",
    "shuffled": "Shuffled labels",
}


def network_title(method: str, profile: str) -> str:
    """How much a generator copies depends on the network, so such a claim names its scale."""
    scale = PROFILES[profile].scale.replace(" ", "-").capitalize()
    return f"{scale} {TITLES[method]}" if method == TIDE else TITLES[method]


def judge_title(record: Record, judge: str) -> str:
    probe = f"{BACKBONE_TITLES[record.settings['backbone']]} probe"
    return "LB-FCN light" if judge == "lbfcn" else probe


def unseen_rows(record: Record) -> pd.DataFrame:
    parts = []
    for judge, rows in record.tables["auc"].groupby("judge", sort=False):
        rows = rows.set_index("row").loc[list(ROW_TITLES)]
        verdicts = [verdict(ends, CAN_REPLACE) for ends in rows[["gap_low", "gap_high"]].values]
        rows = rows.assign(judge=judge_title(record, str(judge)), verdict=verdicts)
        is_random = judge == "probe" and record.settings["backbone"] == RANDOM_FEATURES
        if is_random or not is_competent(rows):
            rows["verdict"] = NO_VERDICT
        rows.loc[REAL, "verdict"] = ""
        parts.append(rows.rename(ROW_TITLES).reset_index(names="method"))
    return pd.concat(parts, ignore_index=True).assign(
        dataset=record.dataset, profile=record.profile, origin=record.origin
    )


def groups_of(found: Sequence[Record]) -> str:
    unknown = [record.dataset for record in found if not record.facts["by_patient"]]
    note = " has no patient ids: ten blocks of file names stand in for patients."
    notes = [f" {name}{note}" for name in dict.fromkeys(unknown)]
    if any(record.dataset.startswith(SEE_AI) for record in found):
        notes.append(f" In {SEE_AI}, blocks of 250 frame numbers stand in for patients.")
    return "".join(notes)


@needs("unseen")
def unseen_table(found: list[Record]) -> Table:
    data = pd.concat(map(unseen_rows, found), ignore_index=True)
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Judge": data["judge"],
            "Trained on": data["method"],
            "AUC (%)": style.with_interval(data, "auc", ".1f"),
            "Difference from real": style.with_interval(data, "gap", "+.1f", "gap_").where(
                data["method"] != TITLES[REAL], ""
            ),
            "Can replace real frames": data["verdict"],
        }
    )
    folds = " ".join(
        f"{r.dataset}: {len(f)} fold{'s' * (len(f) > 1)}, testing {f['test_frames'].sum():,} "
        f"frames of {f['test_patients'].sum()} patients, {f['with_abnormal'].sum()} with "
        "abnormal frames."
        for r, f in ((r, r.tables["folds"]) for r in found)
    )
    caption = (
        f"{folds}{groups_of(found)} Generators and judges are trained again in each fold, LB-FCN "
        f"light {found[0].settings['protocol'][1]} times. The 95% "
        "intervals cover the choice of test patients, and differences are paired; they leave out "
        "training seeds. Supported means that the whole interval lies above "
        f"{-AUC_MARGIN:g} points, and contradicted that it lies below, as in the ledger. A "
        "judge gives no verdict unless, trained on real frames, it beats mean colour (a random "
        "forest, the same under both judges) by more than the interval."
    )
    return Table("unseen_patients", "AUC on unseen patients", caption, stamp(found), data, shown)


@needs("unseen")
def unseen_plot(found: list[Record]) -> Plot:
    figure, grid = style.panels(len(found), 2, 2.9, sharey=True, sharex=True)
    for record, row in zip(found, grid, strict=True):
        for (judge, part), axes in zip(
            unseen_rows(record).groupby("judge", sort=False), row, strict=True
        ):
            axes.axvline(50, color="0.7", linestyle=":")
            axes.axvline(part["auc"].iloc[0], color="0.2", linestyle="--", linewidth=1)
            axes.hlines(part["method"], part["low"], part["high"], color=style.PALETTE[0])
            axes.plot(part["auc"], part["method"], "o", color=style.PALETTE[0])
            axes.set(xlabel="AUC (%)", ylim=(len(part) - 0.5, -0.5))
            muted = f" ({NO_VERDICT})" if NO_VERDICT in set(part["verdict"]) else ""
            style.title(axes, f"{record.dataset}: {judge}{muted}")
    caption = (
        "With 95% intervals over patients. The dashed line is real frames; the dotted, chance."
    )
    return Plot(
        "unseen_intervals", "Unseen patients, with intervals", caption, stamp(found), figure
    )


def fidelity_rows(record: Record) -> pd.DataFrame:
    means = record.tables["folds"].drop(columns="fold").groupby("source", sort=False).mean()
    first = ["frechet", "copy_rate"]
    table = means[first].join(means.drop(columns=first))
    table = table.join(record.tables["membership"].set_index("source"))
    table = table.rename(ROW_TITLES).reset_index(names="method")
    return table.assign(dataset=record.dataset, profile=record.profile, origin=record.origin)


@needs("fidelity")
def fidelity_table(found: list[Record]) -> Table:
    data = pd.concat(map(fidelity_rows, found), ignore_index=True)
    shares = ("precision", "recall", "density", "coverage")
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Images": [
                network_title(TIDE, row.profile) if row.method == TITLES[TIDE] else row.method
                for row in data.itertuples()
            ],
            "Frechet": style.number(data["frechet"], ",.0f"),
            "Kernel": style.number(data["kernel_distance"], ".2f"),
            **{name.capitalize(): style.number(data[name], ".2f") for name in shares},
            "Copies": style.number(data["copy_rate"], ".1%"),
            "Membership AUC (%)": style.with_interval(data, "membership_auc", ".0f").where(
                np.isfinite(data["membership_auc"]), ""
            ),
        }
    )
    caption = (
        f"Means over the folds, on {BACKBONE_TITLES[found[0].settings['backbone']]} features, "
        "against the test patients' frames; nothing was filtered. The Real row is the floor: the "
        "training frames for the distances, and the test frames for copies. Membership asks "
        "whether a frame's closest synthetic image tells that it was trained on; 50 is "
        f"no.{groups_of(found)} {NO_GUARANTEE}"
    )
    return Table("fidelity", "Fidelity and copies", caption, stamp(found), data, shown)


@needs("planted")
def planted_table(found: list[Record]) -> Table:
    data = style.stacked(found, "counts").drop(columns="method")
    known = data["is_new"].map({True: "no", False: "yes"})
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Images": data["images"],
            "Should be flagged": data["is_copy"].map({True: "yes", False: "no"}),
            "Kind used in making the audit": known,
            "Count": style.number(data["count"], ","),
            "Flagged": style.number(data["flagged"] / data["count"], ".1%"),
        }
    )
    indexes = " ".join(
        f"{r.dataset}: {len(r.facts['indexed'])} trials, with up to {max(r.facts['indexed']):,} "
        f"frames indexed and a threshold of at most {max(r.facts['thresholds']):.2f}."
        for r in found
    )
    caption = (
        "In each trial some patients' frames are indexed and copied, and other patients' should "
        "pass. A copy counts only if it is flagged and traced to its own patient. The audit was "
        "taught on SEE-AI's training blocks, and its settings were chosen on the validation blocks "
        "and the phantom, except one weight that was set by eye on the memoriser's Kvasir-Capsule "
        "samples. "
        f"{indexes}{groups_of(found)} {NO_GUARANTEE}"
    )
    return Table("copy_audit", "The copy audit, tested", caption, stamp(found), data, shown)
