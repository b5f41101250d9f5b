"""95% intervals."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

CONFIDENCE = 0.95


def exact_interval(successes: int, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's interval for a proportion."""
    low, high = stats.binomtest(successes, trials).proportion_ci(CONFIDENCE, method="exact")
    return float(low), float(high)


def mean_interval(values: ArrayLike) -> tuple[float, float]:
    """Student's interval for the mean of repeats."""
    repeats = np.asarray(values, dtype=float)
    half = stats.t.ppf((1 + CONFIDENCE) / 2, len(repeats) - 1) * stats.sem(repeats)
    return float(repeats.mean() - half), float(repeats.mean() + half)


def difference_interval(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Welch's, for the difference between the means of two independent sets of repeats."""
    variances, freedoms = zip(
        *((stats.sem(x) ** 2, len(x) - 1) for x in (first, second)), strict=True
    )
    difference, variance = float(first.mean() - second.mean()), float(sum(variances))
    if not variance:
        return difference, difference
    freedom = variance**2 / np.sum(np.square(variances) / freedoms)
    half = float(stats.t.ppf((1 + CONFIDENCE) / 2, freedom)) * variance**0.5
    return difference - half, difference + half


def repeated_folds_interval(values: np.ndarray, folds: int) -> tuple[float, float]:
    """Nadeau and Bengio's: repeats reuse the same cases, so more cannot narrow it to zero."""
    error = values.std(ddof=1) * np.sqrt(1 / len(values) + 1 / (folds - 1))
    half = stats.t.ppf((1 + CONFIDENCE) / 2, len(values) - 1) * error
    return float(values.mean() - half), float(values.mean() + half)


def correlation_interval(correlation: float, count: int) -> tuple[float, float]:
    """Fisher's."""
    ends = stats.norm.interval(CONFIDENCE, np.arctanh(correlation), (count - 3) ** -0.5)
    return float(np.tanh(ends[0])), float(np.tanh(ends[1]))
