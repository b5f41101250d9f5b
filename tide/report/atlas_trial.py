"""How an atlas does as users build it."""

import pandas as pd

from tide.names import ATLAS_METHODS
from tide.records import Record
from tide.report import style
from tide.report.atlas_retrieval import tabled
from tide.report.exhibit import Table, stamp
from tide.report.needs import needs

ANSWERS = {"vote": "Five neighbours' vote", "probability": "Calibrated probability"}


@needs("trial")
def diagnosis_table(found: list[Record]) -> Table:
    data = tabled(found, "scores")
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Signature": data["signature"].map(ATLAS_METHODS),
            "Answer": data["answer"].map(ANSWERS),
            "Macro AUC (%)": style.with_interval(data, "auc", ".1f", "auc_"),
            "Balanced accuracy (%)": style.with_interval(data, "balanced", ".1f", "balanced_"),
            "Accuracy (%)": style.with_interval(data, "accuracy", ".1f", "accuracy_"),
            "Calibration error (points)": style.number(data["calibration_error"], ".1f"),
        }
    )
    sizes = "{}: an atlas of {known:,} cases, and {new:,} more from {patients} patients or blocks."
    caption = (
        "Every new case is scored, even one that the atlas would decline. Balanced accuracy is "
        "that of a balanced query. The calibration error is how far the top class's share is from "
        "how often it is right; it is why a vote is shown as counts. The 95% intervals cover the "
        "choice of new patients. "
    ) + " ".join(sizes.format(record.dataset, **record.facts) for record in found)
    title = "Smart Atlas: new patients' cases"
    return Table("atlas_diagnosis", title, caption, stamp(found), data, shown)


@needs("trial")
def limits_table(found: list[Record]) -> Table:
    data = tabled(found, "counts")
    cells = data.assign(
        cell=style.number(data["count"], ",") + " of " + style.number(data["of"], ","),
        signature=data["signature"].map(ATLAS_METHODS),
    ).rename(columns={"dataset": "Atlas", "images": "Queries", "outcome": "How many"})
    labels = ["Atlas", "Queries", "How many"]
    rows = cells.pivot_table("cell", labels, "signature", aggfunc="first", sort=False)
    shown = rows.reset_index().rename_axis(columns=None)
    caption = (
        "A frame is turned by any angle and dimmed to 70%, and has to find its original among the "
        "first three of the whole atlas. An atlas should vote on new patients' cases, and on no "
        "image of another kind."
    )
    title = "Smart Atlas: turned frames and foreign images"
    return Table("atlas_limits", title, caption, stamp(found), data, shown)
