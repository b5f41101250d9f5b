"""Tables that every kind of study has: right answers, and agreement."""

from itertools import combinations

import pandas as pd

from tide.metrics.answers import right_answers
from tide.metrics.readers import fleiss_kappa
from tide.report import style
from tide.report.exhibit import Table
from tide.report.turing import rate_table


def rates(
    answers: pd.DataFrame, by: str, measures: dict[str, str], name: str, title: str, stamp: str
) -> Table:
    data = right_answers(answers, by, measures)
    readers, caption = list(answers["reader"].unique()), "Right answers, with exact 95% intervals."
    return rate_table(data, readers, name, title, caption, stamp)


def agreement_table(answers: pd.DataFrame, item: list[str], stamp: str) -> list[Table]:
    grid = answers.pivot_table("answer", item, "reader", "first", sort=False)
    pairs = [list(pair) for pair in combinations(grid.columns, 2)]
    rows = []
    for readers in [*pairs, list(grid.columns)] if len(pairs) > 1 else pairs:
        if len(shared := grid[readers].dropna(thresh=2)):
            counts = shared.apply(pd.Series.value_counts, axis=1).fillna(0).to_numpy()
            name = " and ".join(readers) if len(readers) == 2 else "All readers"
            rows.append(
                (name, len(shared), 100 * ((counts > 0).sum(1) == 1).mean(), fleiss_kappa(counts))
            )
    data = pd.DataFrame(rows, columns=["readers", "items", "same_percent", "kappa"])
    shown = pd.DataFrame(
        {
            "Readers": data["readers"],
            "Shared items": data["items"],
            "Same answer (%)": style.number(data["same_percent"], ".1f"),
            "Kappa": style.number(data["kappa"], "z.2f"),
        }
    )
    caption = "Fleiss' kappa: 0 is the agreement of chance, and 1 is complete."
    return (
        [Table("agreement", "Agreement between readers", caption, stamp, data, shown)]
        if rows
        else []
    )
