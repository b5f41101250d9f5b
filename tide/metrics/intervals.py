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
