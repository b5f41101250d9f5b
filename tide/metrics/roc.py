"""ROC curves that can be averaged."""

import numpy as np
from sklearn.metrics import roc_curve

FALSE_POSITIVE_GRID = np.linspace(0, 1, 51)


def roc_on_grid(targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The true-positive rate at each rate of `FALSE_POSITIVE_GRID`."""
    false_positive, true_positive, _ = roc_curve(targets, scores)
    return np.interp(FALSE_POSITIVE_GRID, false_positive, true_positive)
