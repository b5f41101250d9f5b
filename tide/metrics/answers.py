"""Each reader's results, from a table with a row for each answer: its `reader`, and if `right`."""

from collections.abc import Mapping

import pandas as pd

from tide.metrics.detection import Detection, detection
from tide.metrics.intervals import exact_interval

REAL, SYNTHETIC, MIXED = "real", "synthetic", "mixed"
HALVES = {REAL: "Sensitivity", SYNTHETIC: "Specificity"}


def right_answers(answers: pd.DataFrame, by: str, measures: Mapping[str, str]) -> pd.DataFrame:
    """`measures` gives a title to each value of the column `by` that is to be counted."""
    rows = []
    for value, measure in measures.items():
        for reader, right in answers[answers[by] == value].groupby("reader", sort=False)["right"]:
            counts = int(right.sum()), len(right)
            percents = (100 * share for share in (right.mean(), *exact_interval(*counts)))
            rows.append((measure, reader, *counts, *percents))
    columns = ["measure", "reader", "right", "answers", "percent", "low", "high"]
    return pd.DataFrame(rows, columns=columns)


def skills(mixed: pd.DataFrame) -> pd.DataFrame:
    """Only a test whose `truth` is of both kinds can tell a reader's skill from their bias."""
    rows = []
    for reader, own in mixed.groupby("reader", sort=False):
        real, synthetic = (own.loc[own["truth"] == kind, "right"] for kind in HALVES)
        if len(real) and len(synthetic):
            rows.append(
                (reader, *detection(real.sum(), len(real), synthetic.sum(), len(synthetic)))
            )
    return pd.DataFrame(rows, columns=["reader", *Detection._fields])
