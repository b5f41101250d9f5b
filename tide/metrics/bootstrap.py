"""Intervals that resample patients, since one patient's frames are not independent.

Each function returns the observed value, then its replicates. The draws depend on the patients
alone, so two results on the same patients can be subtracted to get a paired difference.
"""

from typing import NamedTuple

import numpy as np

from tide.metrics.intervals import CONFIDENCE

REPLICATES = 2000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def estimate(replicates: np.ndarray) -> Estimate:
    """The percentile interval. Draws that lack a class are NaN, and are left out."""
    drawn = replicates[1:][~np.isnan(replicates[1:])]
    tails = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
    low, high = np.quantile(drawn, tails) if len(drawn) else (np.nan, np.nan)
    return Estimate(float(replicates[0]), float(low), float(high))


def draws(count: int, seed: int = 0) -> np.ndarray:
    """[1 + replicates, count]: how often each patient is taken."""
    resampled = np.random.default_rng(seed).multinomial(count, np.ones(count) / count, REPLICATES)
    return np.vstack([np.ones(count), resampled])


def resampled_mean(values: np.ndarray, patients: np.ndarray) -> np.ndarray:
    groups = np.unique(patients, return_inverse=True)[1]
    weights = draws(int(groups.max()) + 1)
    return weights @ np.bincount(groups, values) / (weights @ np.bincount(groups))


def resampled_auc(
    positive: np.ndarray, scores: np.ndarray, patients: np.ndarray, seed: int = 0
) -> np.ndarray:
    """In percent."""
    groups = np.unique(patients, return_inverse=True)[1]
    count, positive = int(groups.max()) + 1, positive.astype(bool)
    wins = np.zeros((count, count))  # of one patient's positives over another's negatives
    for group in np.unique(groups[~positive]):
        negatives = np.sort(scores[~positive & (groups == group)])
        ranks = sum(negatives.searchsorted(scores[positive], side) for side in ("left", "right"))  # type: ignore[call-overload]
        wins[:, group] = np.bincount(groups[positive], ranks / 2, count)
    weights = draws(count, seed)
    pairs = (weights @ np.bincount(groups, positive)) * (weights @ np.bincount(groups, ~positive))
    return 100 * ((weights @ wins) * weights).sum(1) / np.where(pairs > 0, pairs, np.nan)
