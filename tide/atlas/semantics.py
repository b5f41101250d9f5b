"""Semantic signatures: how strongly a case's visual words express each concept."""

import numpy as np


def learn_concept(histograms: np.ndarray, present: np.ndarray) -> np.ndarray:
    """An offset, then each word's Fisher weight.

    They are scaled so that cases without the concept average 0.25, and those with it 0.75.
    """
    with_it, without = histograms[present], histograms[~present]
    gap = with_it.mean(0) - without.mean(0)
    spread = with_it.var(0) + without.var(0)
    weights = gap / (spread + 0.01 * spread.mean() + 1e-12)
    weights *= 0.5 / (weights @ gap + 1e-12)
    return np.r_[0.25 - without.mean(0) @ weights, weights]


def semantic_signatures(histograms: np.ndarray, concepts: np.ndarray) -> np.ndarray:
    """[..., concepts], from the stacked results of `learn_concept`."""
    return concepts[:, 0] + histograms @ concepts[:, 1:].T
