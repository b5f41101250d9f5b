"""The Smart Atlas: classification by retrieval, invariance and registration."""

from collections.abc import Sequence

import pandas as pd

from tide.names import ATLAS_METHODS, DENSE_SIFT, FEATURES, PHANTOM
from tide.records import Record
from tide.report import style
from tide.report.exhibit import Plot, Table, stamp
from tide.report.needs import needs, needs_each

COLOURS = dict(
    zip(ATLAS_METHODS, (style.PALETTE[i] for i in (1, 2, 4, 7, 3, 5, 0, 9)), strict=True)
)
STANDS_IN = "The paper's databases are private; these data stand in for them."


def tabled(found: Sequence[Record], table: str) -> pd.DataFrame:
    parts = [
        r.tables[table].assign(dataset=r.dataset, profile=r.profile, origin=r.origin) for r in found
    ]
    data = pd.concat(parts, ignore_index=True)
    return data[["dataset", *data.columns.drop("dataset")]]


def description(record: Record) -> str:
    text = (
        "{0}: {cases:,} cases of {patients} patients in {classes} classes, the commonest "
        "{commonest:.0f}%."
    )
    thin = f" Too few patients to judge: {', '.join(record.facts['thin'])}."
    return text.format(record.dataset, **record.facts) + (thin if record.facts["thin"] else "")


@needs("retrieval")
def accuracy_table(found: list[Record]) -> Table:
    data = tabled(found, "accuracy")
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Method": data["method"].map(ATLAS_METHODS),
            "Accuracy (%)": style.with_interval(data, "accuracy", ".1f"),
            "Difference from dense SIFT": style.with_interval(data, "gap", "+.1f", "gap_").where(
                data["method"] != DENSE_SIFT, ""
            ),
            "Binary AUC (%)": style.with_interval(data, "auc", ".1f", "auc_"),
            "Origin": data["origin"],
        }
    )
    caption = (
        "Five neighbours among the other patients; nothing that is learned sees the test patient. "
        f"The 95% intervals cover the choice of patients, and differences are paired. {STANDS_IN} "
        + " ".join(map(description, found))
    )
    data = data.assign(method=shown["Method"])
    return Table(
        "atlas_accuracy",
        "Smart Atlas: classification by retrieval",
        caption,
        stamp(found),
        data,
        shown,
    )


@needs("retrieval")
def accuracy_curves(found: list[Record]) -> Plot:
    figure, grid = style.panels(len(found), 2, 3.4)
    for record, (left, right) in zip(found, grid, strict=True):
        roc, by_k = record.tables["roc"], record.tables["by_k"]
        left.plot([0, 1], [0, 1], color="0.7", linestyle=":")
        for method in by_k.columns.drop("k"):
            look = {
                "color": COLOURS[method],
                "linewidth": 2.2 if method in (DENSE_SIFT, FEATURES) else 1.2,
            }
            left.plot([0, *roc["false_positive"]], [0, *roc[method]], **look)
            right.plot(by_k["k"], by_k[method], label=ATLAS_METHODS[method], **look)
        left.set(xlabel="False-positive rate", ylabel="True-positive rate")
        right.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
        right.set(xlabel="Neighbours", ylabel="Accuracy (%)")
        positive = record.facts["positive"]
        style.title(
            left,
            f"{record.dataset}: {positive[0] if len(positive) == 1 else 'findings'} against "
            f"the rest",
        )
        style.title(right, f"{record.facts['classes']} classes")
    caption = f"Leave-one-patient-out. The ROC is at five neighbours; NBNN has no k. {STANDS_IN}"
    return Plot(
        "atlas_fig5_classification",
        "Smart Atlas Fig. 5: classification",
        caption,
        stamp(found),
        figure,
    )


@needs("invariance")
def invariance_table(found: list[Record]) -> Table:
    data = tabled(found, "changes")
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Change": data["change"],
            "Finds its original": data["found"].astype(str) + " of " + data["images"].astype(str),
            "Distance to it, over that to a typical image": style.number(
                data["relative_distance"], ".2f"
            ),
        }
    )
    caption = (
        "Dense SIFT signatures of images that were changed behind a fixed round window. "
        "Distances are medians."
    )
    return Table("atlas_invariance", "Smart Atlas: invariance", caption, stamp(found), data, shown)


@needs_each("tracking")
def tracking_table(record: Record) -> Table:
    headings = {
        "frames": "Frames",
        "pieces": "Pieces",
        "longest": "Frames in the longest",
        "median_step": "Median step (px)",
        "median_confidence": "Median confidence",
        "worst_error": "Worst error of a step (px)",
        "drift": "Error at the end (px)",
    }
    shown = record.tables["videos"].round(2).rename(columns=headings).astype(str)
    truth = "Its motion is known." if record.dataset == PHANTOM else "Its true motion is unknown."
    caption = f"One row a video, in pixels of 192 px frames: a third of a Cellvizio's. {truth}"
    return Table(
        "atlas_tracking",
        "Smart Atlas: registration",
        caption,
        stamp([record]),
        tabled([record], "videos"),
        shown,
    )
