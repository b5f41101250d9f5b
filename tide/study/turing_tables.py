"""Tables II and III from readers' answers, and what the mixed test can and cannot show."""

import numpy as np
import pandas as pd

from tide.metrics.answers import HALVES, MIXED, REAL, SYNTHETIC, skills
from tide.metrics.readers import POWER, Pooled, pooled
from tide.report.exhibit import Table
from tide.report.style import p_value
from tide.report.turing import skill_table
from tide.study.tallies import agreement_table, rates

MARGIN = 0.1  # of accuracy, either side of chance
ONE_KEY = 0.95  # of a reader's answers
TESTS = {SYNTHETIC: "Synthetic only", REAL: "Real only", MIXED: "Mixed"}


def detection_table(mixed: pd.DataFrame, stamp: str) -> Table:
    data = skills(mixed)
    data["median_seconds"] = data["reader"].map(mixed.groupby("reader")["seconds"].median())
    caption = (
        "The mixed test only. A d-prime of 0 is no discrimination; a negative bias leans towards "
        "'real'. Fisher's exact test."
    )
    return skill_table(data, "detection", "Skill and bias", caption, stamp)


def verdict_on(found: Pooled) -> str:
    near, apart = found.p_equivalence < 0.05, found.p_chance < 0.05
    if near and apart:
        side = "above" if found.accuracy > 0.5 else "below"
        return f"{side} chance, within {100 * MARGIN:.0f} points"
    return "equivalent to chance" if near else "differs from chance" if apart else "undecided"


def one_key_readers(answers: pd.DataFrame) -> dict[str, str]:
    """Readers who hardly ever changed their answer, each with a note.

    They score 50% without looking, which would pass for evidence of realism.
    """
    notes = {}
    for reader, own in answers[answers["test"] == MIXED].groupby("reader", sort=False):
        counts = own["answer"].value_counts()
        if len(own) > 1 and counts.iloc[0] >= ONE_KEY * len(own):
            notes[str(reader)] = (
                f"{reader} answered {counts.index[0]} to {counts.iloc[0]} of {len(own)} images in "
                "the mixed test, and is left out of the verdict on all readers."
            )
    return notes


def equivalence_table(mixed: pd.DataFrame, stamp: str) -> list[Table]:
    mixed = mixed[~mixed["reader"].isin(list(one_key_readers(mixed)))]
    if mixed.empty:
        return []
    counts = mixed["reader"].value_counts(sort=False)
    short = counts.index[counts < counts.max()].tolist()
    mixed = mixed[~mixed["reader"].isin(short)]
    grid = mixed.pivot(index="reader", columns=["truth", "path"], values="right").dropna(axis=1)
    truths = grid.columns.get_level_values("truth")
    if min((truths == kind).sum() for kind in HALVES) < 2:
        return []
    found = pooled(grid[REAL].to_numpy(), grid[SYNTHETIC].to_numpy(), MARGIN)
    if len(grid) == 1:  # there is no pooling, and the reader's own exact test serves
        found = found._replace(p_chance=skills(mixed)["p_chance"].item())
    verdict = verdict_on(found)
    needed = (
        f"{found.images_needed:,.0f}"
        if np.isfinite(found.images_needed)
        else "more readers are needed"
    )
    cells = {
        "Readers, and images that all answered": f"{len(grid)}, {grid.shape[1]}",
        "Right answers": f"{grid.to_numpy().sum():,} of {grid.size:,}",
        "Accuracy (%), 95% interval": "{:.1f} ({:.1f} to {:.1f})".format(
            *(100 * x for x in found[:3])
        ),
        "p against chance": p_value(found.p_chance),
        f"p for equivalence, within {100 * MARGIN:.0f} points of 50": p_value(found.p_equivalence),
        "Verdict": verdict,
        f"Images needed to show equivalence, at {POWER:.0%} power": needed,
    }
    caption = (
        "Allows for every reader seeing the same images (Obuchowski and Rockette). Failing to "
        "reject chance is not proof of realism: only equivalence is evidence of it, and only at "
        "this image size."
        + (" With one reader, it speaks of that reader alone." if len(grid) == 1 else "")
        + (f" Left out, for not finishing this test: {', '.join(short)}." if short else "")
    )
    data = pd.DataFrame([found._asdict() | {"verdict": verdict}]).replace(np.inf, np.nan)
    shown = pd.DataFrame(cells.items(), columns=["Measure", "Result"])
    return [Table("equivalence", "All readers, in the mixed test", caption, stamp, data, shown)]


def turing_tables(answers: pd.DataFrame, stamp: str) -> list[Table]:
    answers = answers.assign(right=answers["answer"].str.lower() == answers["truth"])
    mixed = answers[answers["test"] == MIXED]
    tables = [rates(answers, "test", TESTS, "table2_turing", "Table II: accuracy", stamp)]
    if len(mixed):
        title = "Table III: the mixed test (real is positive)"
        tables += [
            rates(mixed, "truth", HALVES, "table3_turing", title, stamp),
            detection_table(mixed, stamp),
            *equivalence_table(mixed, stamp),
        ]
    return [*tables, *agreement_table(answers, ["truth", "path"], stamp)]
