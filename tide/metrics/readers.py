"""Several readers on the same images: their agreement, and how near to chance they are."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from tide.metrics.intervals import CONFIDENCE

POWER = 0.8


def fleiss_kappa(counts: np.ndarray) -> float:
    """From [items, options] of how many chose each. Items with one answer are passed over."""
    counts = counts[counts.sum(1) > 1]
    if not len(counts):
        return np.nan
    raters = counts.sum(1)
    observed = ((counts * (counts - 1)).sum(1) / (raters * (raters - 1))).mean()
    chance = np.square(counts.sum(0) / raters.sum()).sum()
    return float((observed - chance) / (1 - chance)) if chance < 1 else np.nan


class Pooled(NamedTuple):
    accuracy: float  # the mean of sensitivity and specificity, over readers
    low: float
    high: float
    p_chance: float
    p_equivalence: float  # two one-sided tests that it lies within the margin of 0.5
    images_needed: float  # to show equivalence if it is truly 0.5; infinite if readers are too few


def pooled(real_right: np.ndarray, synthetic_right: np.ndarray, margin: float) -> Pooled:
    """From [readers, images] of each kind, by Obuchowski and Rockette's model, with Hillis's df.

    Readers and images are both samples, so answers that share either are not independent.
    """
    halves, readers = (real_right.astype(float), synthetic_right.astype(float)), len(real_right)
    accuracies = np.mean([half.mean(1) for half in halves], axis=0)
    covariance = np.sum([np.atleast_2d(np.cov(h)) / h.shape[1] for h in halves], axis=0) / 4
    images = sum(half.shape[1] for half in halves)
    own = max(covariance.diagonal().mean(), 1 / images**2)  # unanimous answers are not exact ones
    shared = max(0, covariance[~np.eye(readers, dtype=bool)].mean()) if readers > 1 else 0
    # Readers cannot truly differ by less than their sampling error.
    between = max(accuracies.var(ddof=1) if readers > 1 else 0, own - shared, 1e-12)
    error = np.sqrt(between / readers + shared)
    freedom = (readers - 1) * (1 + readers * shared / between) ** 2 if readers > 1 else images
    t = stats.t(min(freedom, images - 2))
    mean, half_width = accuracies.mean(), t.ppf((1 + CONFIDENCE) / 2) * error
    by_images = shared + (own - shared) / readers
    allowed = (margin / (t.ppf(CONFIDENCE) + t.ppf((1 + POWER) / 2))) ** 2 - (error**2 - by_images)
    return Pooled(
        mean,
        max(0, mean - half_width),
        min(1, mean + half_width),
        2 * t.sf(abs(mean - 0.5) / error),
        t.sf((margin - abs(mean - 0.5)) / error),
        2 * np.ceil(images * by_images / allowed / 2) if allowed > 0 else np.inf,
    )
