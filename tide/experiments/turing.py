"""Tables II and III, from the paper's counts of right answers."""

import pandas as pd

from tide import paper
from tide.experiments.run import Run
from tide.metrics.answers import HALVES, REAL, SYNTHETIC, right_answers, skills
from tide.records import Record

TESTS = {"first": "First test", "second": "Second test", "third": "Third test"}
TRUTHS = {"third_real": REAL, "third_synthetic": SYNTHETIC}


def paper_counts() -> pd.DataFrame:
    """Right answers out of 55. The third test's real and synthetic halves are counted apart."""
    return pd.DataFrame(paper.RIGHT_ANSWERS, index=pd.Index(paper.READERS, name="reader"))


def as_answers(counts: pd.DataFrame) -> pd.DataFrame:
    """As a study's would be. Which images were missed is not known, and does not matter here."""
    rows = [
        (reader, str(column).partition("_")[0], TRUTHS.get(str(column)), image < right)
        for column, readers in counts.items()
        for reader, right in readers.items()
        for image in range(paper.IMAGES_OF_A_KIND)
    ]
    return pd.DataFrame(rows, columns=["reader", "test", "truth", "right"])


def record_turing(run: Run, counts: pd.DataFrame) -> Record:
    answers = as_answers(counts)
    rates = [right_answers(answers, "test", TESTS), right_answers(answers, "truth", HALVES)]
    table = pd.concat(rates, ignore_index=True).drop(columns=["right", "answers"])
    return run.record("turing", tables={"rates": table, "mixed": skills(answers)})
