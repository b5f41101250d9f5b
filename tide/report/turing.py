"""Tables II and III, and what the mixed test says of the readers."""

from collections.abc import Sequence

import pandas as pd

from tide import paper
from tide.records import Record
from tide.report import style
from tide.report.exhibit import Exhibit, Plot, Table, one_for_all_data, stamp

ANSWERS = "the paper's readers, on the paper's own images"


def rate_table(found: list[Record], name: str, title: str, measures: list[str], note: str) -> Table:
    rates = found[0].tables["rates"]
    data = rates[rates["measure"].isin(measures)].assign(
        dataset="the paper's answers", profile=found[0].profile
    )
    data["paper_percent"] = [value for measure in measures for value in paper.TURING[measure][0]]
    shown = {"Reader": [*paper.READERS, "Mean ± SD"]}
    for measure, part in data.groupby("measure", sort=False):
        mean, deviation = paper.TURING[str(measure)][1]
        ours = f"{part['percent'].mean():.1f} ± {part['percent'].std(ddof=1):.1f}"
        shown[f"{measure} (%)"] = [*style.with_interval(part, "percent", ".1f"), ours]
        shown[f"{measure}, as printed"] = [
            *style.number(part["paper_percent"], ".1f"),
            f"{mean} ± {deviation}",
        ]
    caption = f"Recomputed from the paper's counts, with exact 95% intervals. {note}"
    return Table(name, title, caption, stamp(found, ANSWERS), data, pd.DataFrame(shown))


def accuracy_tables(records: Sequence[Record]) -> list[Exhibit]:
    if not (found := one_for_all_data(records, "turing")):
        return []
    tests, halves = list(paper.TURING)[:3], list(paper.TURING)[3:]
    muddle = "The paper describes the first test as all real, then reports it as all synthetic."
    return [
        rate_table(found, "table2_turing", "Table II: accuracy in the Turing tests", tests, muddle),
        rate_table(
            found,
            "table3_turing",
            "Table III: the mixed test",
            halves,
            "A real image counts as a positive.",
        ),
    ]


def detection_columns(data: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Reader": data["reader"],
            "d-prime": style.number(data["d_prime"], "z.2f"),
            "Bias c": style.number(data["bias"], "z.2f"),
            "p against chance": style.number(data["p_chance"], ".3f"),
        }
    )


def detection_table(records: Sequence[Record]) -> list[Exhibit]:
    if not (found := one_for_all_data(records, "turing")):
        return []
    data = found[0].tables["mixed"].assign(dataset="the paper's answers", profile=found[0].profile)
    shown = detection_columns(data)
    caption = (
        "A d-prime of 0 is no discrimination; a negative bias leans towards answering 'real'. The "
        "p-value is Fisher's exact test. Failing to reject chance does not prove that the images "
        "are realistic."
    )
    return [
        Table(
            "turing_detection",
            "Skill and bias in the mixed test",
            caption,
            stamp(found, ANSWERS),
            data,
            shown,
        )
    ]


def interval_plot(records: Sequence[Record]) -> list[Exhibit]:
    if not (found := one_for_all_data(records, "turing")):
        return []
    measures = list(found[0].tables["rates"].groupby("measure", sort=False))
    figure, grid = style.panels(1, len(measures), 1.9, sharex=True, sharey=True)
    for (measure, part), axes in zip(measures, grid[0], strict=True):
        reach = [part["percent"] - part["low"], part["high"] - part["percent"]]
        axes.axvline(50, color="0.6", linestyle=":")
        axes.errorbar(part["percent"], part["reader"], xerr=reach, fmt="o", color=style.PALETTE[0])
        axes.set(xlim=(0, 100), ylim=(len(part) - 0.5, -0.5), xlabel="Right (%)")
        style.title(axes, str(measure))
    caption = (
        "Exact 95% intervals. Only the third test mixes both kinds, so only there is 50% chance."
    )
    return [
        Plot(
            "turing_intervals",
            "The Turing tests, with intervals",
            caption,
            stamp(found, ANSWERS),
            figure,
        )
    ]
