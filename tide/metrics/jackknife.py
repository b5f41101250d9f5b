"""Intervals over patients, since one patient's frames are not independent.

The jackknife asks how far a result moves when each patient is left out. With only a few patients
who have a lesion, it keeps its 95% where the bootstrap's percentiles do not.

*Replicates* are the observed value, then the value without each patient in sorted order. Those of
two results on the same patients can be subtracted, to get a paired difference.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from tide.metrics.intervals import CONFIDENCE


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def estimate(replicates: np.ndarray) -> Estimate:
    """Its ends are NaN if the result cannot do without some patient."""
    value, moves = float(replicates[0]), replicates[1:] - replicates[0]
    half = stats.t.ppf((1 + CONFIDENCE) / 2, len(moves) - 1) * float(np.linalg.norm(moves))
    return Estimate(value, value - half, value + half)


def estimate_percentage(replicates: np.ndarray) -> Estimate:
    """Symmetric in log-odds, since a value near 100 can be far too high but not far too low."""
    value, low, high = estimate(replicates)
    if not 0 < value < 100:
        return Estimate(value, *np.clip([low, high], 0, 100).tolist())
    half = (high - value) / (value * (1 - value / 100))
    ends = 100 * special.expit(special.logit(value / 100) + np.array([-half, half]))
    return Estimate(value, *ends.tolist())


def ratio(wholes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return wholes / np.where(counts > 0, counts, np.nan)


def without_each(shares: np.ndarray) -> np.ndarray:
    """The replicates of a sum, from each patient's share of it."""
    return shares.sum() - np.r_[0, shares]


def jackknifed_mean(
    values: np.ndarray, patients: np.ndarray, among: np.ndarray | None = None
) -> np.ndarray:
    """`among` may mark the values that count; every patient still gets a replicate."""
    groups, weights = np.unique(patients, return_inverse=True)[1], np.ones(len(values))
    weights = weights if among is None else weights * among
    return ratio(*(without_each(np.bincount(groups, x)) for x in (values * weights, weights)))


def beaten(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How many of `others` lie under each score; a tie counts half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / 2


def jackknifed_auc(positive: np.ndarray, scores: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """In percent."""
    groups, positive = np.unique(patients, return_inverse=True)[1], positive.astype(bool)
    wins = beaten(scores, scores[~positive]) * positive  # pairs in the right order, by each frame
    losses = beaten(-scores, -scores[positive]) * ~positive
    involved = np.bincount(groups, wins + losses)
    for group in np.intersect1d(groups[positive], groups[~positive]):  # or counted twice
        own = groups == group
        involved[group] -= beaten(scores[own & positive], scores[own & ~positive]).sum()
    positives, negatives = (without_each(np.bincount(groups, x)) for x in (positive, ~positive))
    return 100 * ratio(wins.sum() - np.r_[0, involved], positives * negatives)


def mean_of(results: Sequence[np.ndarray]) -> np.ndarray:
    """Of results on the same patients. One that cannot do without a patient goes with them."""
    return ratio(np.nansum(stack := np.array(results), axis=0), np.array(np.isfinite(stack).sum(0)))


def mean_over_folds(folds: Sequence[np.ndarray]) -> np.ndarray:
    """Of results on different patients: leaving one out changes only that patient's fold."""
    owners = np.repeat(range(len(folds)), [len(fold) - 1 for fold in folds])
    spread = [np.full(1 + len(owners), fold[0]) for fold in folds]
    for number, fold in enumerate(folds):
        spread[number][1:][owners == number] = fold[1:]
    return mean_of(spread)
