"""Tables II and III, and what the mixed test says of the readers."""

from collections.abc import Sequence

import pandas as pd

from tide import paper
from tide.records import Record
from tide.report import style
from tide.report.exhibit import Exhibit, Plot, Table, stamp
from tide.report.needs import needs_one

ANSWERS = "the paper's readers, on the paper's own images"


def rate_table(
    data: pd.DataFrame, readers: Sequence[str], name: str, title: str, caption: str, stamped: str
) -> Table:
    """A row a reader and a column a measure, with the paper's beside it where `data` has that."""
    shown = {"Reader": [*readers, "Mean ± SD"]}
    for measure, part in data.set_index("reader").groupby("measure", sort=False):
        cells = style.with_interval(part, "percent", ".1f")
        if "right" in part:
            cells += ", " + part["right"].astype(str) + " of " + part["answers"].astype(str)
        cells = cells.reindex(readers, fill_value="")
        spread = f" ± {part['percent'].std():.1f}" if len(part) > 1 else ""
        shown[f"{measure} (%)"] = [*cells, f"{part['percent'].mean():.1f}{spread}"]
        if "paper_percent" in part:
            _, (mean, deviation) = paper.TURING[str(measure)]
            printed = style.number(part["paper_percent"], ".1f")
            shown[f"{measure}, as printed"] = [*printed, f"{mean} ± {deviation}"]
    return Table(name, title, caption, stamped, data, pd.DataFrame(shown))


def skill_table(data: pd.DataFrame, name: str, title: str, caption: str, stamped: str) -> Table:
    shown = pd.DataFrame(
        {
            "Reader": data["reader"],
            "d-prime": style.number(data["d_prime"], "z.2f"),
            "Bias c": style.number(data["bias"], "z.2f"),
            "p against chance": data["p_chance"].map(style.p_value),
        }
    )
    if "median_seconds" in data:
        shown["Median time (s)"] = style.number(data["median_seconds"], ".1f")
    return Table(name, title, caption, stamped, data, shown)


def papers_answers(record: Record, table: str) -> pd.DataFrame:
    return record.tables[table].assign(dataset="the paper's answers", profile=record.profile)


@needs_one("turing")
def accuracy_tables(record: Record) -> list[Exhibit]:
    data = papers_answers(record, "rates")
    data["paper_percent"] = [value for values, _ in paper.TURING.values() for value in values]
    is_half = data["measure"].isin(["Sensitivity", "Specificity"])

    def table(rows: pd.DataFrame, name: str, title: str, note: str) -> Table:
        caption = f"Recomputed from the paper's counts, with exact 95% intervals. {note}"
        return rate_table(rows, paper.READERS, name, title, caption, stamp([record], ANSWERS))

    muddle = "The paper describes the first test as all real, then reports it as all synthetic."
    positive = "A real image counts as a positive."
    return [
        table(data[~is_half], "table2_turing", "Table II: accuracy in the Turing tests", muddle),
        table(data[is_half], "table3_turing", "Table III: the mixed test", positive),
    ]


@needs_one("turing")
def detection_table(record: Record) -> Table:
    caption = (
        "A d-prime of 0 is no discrimination; a negative bias leans towards answering 'real'. The "
        "p-value is Fisher's exact test. Failing to reject chance does not prove that the images "
        "are realistic."
    )
    data, title = papers_answers(record, "mixed"), "Skill and bias in the mixed test"
    return skill_table(data, "turing_detection", title, caption, stamp([record], ANSWERS))


@needs_one("turing")
def interval_plot(record: Record) -> Plot:
    measures = list(record.tables["rates"].groupby("measure", sort=False))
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
    return Plot(
        "turing_intervals",
        "The Turing tests, with intervals",
        caption,
        stamp([record], ANSWERS),
        figure,
    )
