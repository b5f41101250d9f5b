"""From a record of several generator seeds to the repeats that an interval rests on."""

from math import nan

import numpy as np
import pandas as pd

from tide.metrics.intervals import difference_interval
from tide.records import Record

LEAST_SEEDS = 3  # trainings of each generator, behind a claim that one beats another


def repeats(record: Record) -> np.ndarray:
    """Each repeat's AUC in percent, averaged over its folds."""
    return record.tables["folds"].groupby("repeat")["auc"].mean().to_numpy()


def auc_by_seed(record: Record) -> np.ndarray:
    return record.tables["folds"].groupby("seed")["auc"].mean().to_numpy()


def ratios_by_seed(record: Record) -> pd.DataFrame:
    """Relative diversity, with a column for each class."""
    return record.tables["ratios"].groupby("seed").mean()


def fullest(record: Record) -> Record:
    """The reference run's record, if that has the seeds that a comparison needs and this lacks."""
    theirs = len(record.reference.seeds) if record.reference else 0
    is_short = len(record.seeds) < min(LEAST_SEEDS, theirs)
    return record.reference if record.reference and is_short else record


def lead(first: np.ndarray, second: np.ndarray, least: int = 2) -> tuple[float, float, float]:
    """The difference of the means. It has an interval if each has `least` repeats."""
    has_enough = min(len(first), len(second)) >= least
    ends = difference_interval(first, second) if has_enough else (nan, nan)
    return float(first.mean() - second.mean()), *ends
