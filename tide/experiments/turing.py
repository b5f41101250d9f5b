"""Tables II and III, from the paper's counts of right answers."""

import pandas as pd

from tide import paper
from tide.experiments.run import Run
from tide.metrics.detection import detection
from tide.metrics.intervals import exact_interval
from tide.records import Record


def paper_counts() -> pd.DataFrame:
    """Right answers out of 55. The third test's real and synthetic halves are counted apart."""
    return pd.DataFrame(paper.RIGHT_ANSWERS, index=pd.Index(paper.READERS, name="reader"))


def rates(counts: pd.DataFrame, images: int) -> pd.DataFrame:
    measures = {
        "First test": (counts["first"], images),
        "Second test": (counts["second"], images),
        "Third test": (counts["third_real"] + counts["third_synthetic"], 2 * images),
        "Sensitivity": (counts["third_real"], images),
        "Specificity": (counts["third_synthetic"], images),
    }
    rows = [
        (
            measure,
            reader,
            100 * right / trials,
            *(100 * end for end in exact_interval(right, trials)),
        )
        for measure, (column, trials) in measures.items()
        for reader, right in column.items()
    ]
    return pd.DataFrame(rows, columns=["measure", "reader", "percent", "low", "high"])


def mixed_test(counts: pd.DataFrame, images: int) -> pd.DataFrame:
    """Only a test with both kinds of image can tell a reader's skill from their bias."""
    return pd.DataFrame(
        {
            "reader": reader,
            **detection(row["third_real"], images, row["third_synthetic"], images)._asdict(),
        }
        for reader, row in counts.iterrows()
    )


def record_turing(run: Run, counts: pd.DataFrame) -> Record:
    images = paper.IMAGES_OF_A_KIND
    return run.record(
        "turing", tables={"rates": rates(counts, images), "mixed": mixed_test(counts, images)}
    )
