"""Perceived similarity: how well a distance follows sparse ratings, and learning one that does."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from tide.errors import DataError

RESTRAINT = 0.02  # keeps the weights near 1, where ratings are few
VERY_SIMILAR = 0.75  # of the way up the rating scale


class Ratings(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    rating: np.ndarray
    very_similar: np.ndarray

    @classmethod
    def of(cls, first: np.ndarray, second: np.ndarray, rating: np.ndarray) -> "Ratings":
        """On any scale where higher is more alike; on the paper's, only its top point counts."""
        return cls(first, second, rating, rating > rating.min() + VERY_SIMILAR * np.ptp(rating))

    def among(self, items: np.ndarray) -> "Ratings":
        """The pairs with both cases marked in `items`."""
        return Ratings(*(column[items[self.first] & items[self.second]] for column in self))


def correlation(distances: np.ndarray, ratings: Ratings) -> float:
    """Spearman's, with the sign turned so that higher is better."""
    return -float(
        stats.spearmanr(distances[ratings.first, ratings.second], ratings.rating).statistic
    )


def sparse_recall(
    distances: np.ndarray, ratings: Ratings, items: np.ndarray, most: int
) -> np.ndarray:
    """For k from 1: the percentage of very similar pairs that lie within k neighbours."""
    others = np.where(items & ~np.eye(len(items), dtype=bool), distances, np.inf)
    ranks = others.argsort(1).argsort(1)
    first, second = ratings.first[ratings.very_similar], ratings.second[ratings.very_similar]
    found = np.r_[ranks[first, second], ranks[second, first]]
    return 100 * np.bincount(found, minlength=most).cumsum()[:most] / max(1, len(found))


def learn_weights(terms: np.ndarray, very_similar: np.ndarray) -> np.ndarray:
    """One weight for each word, from [pairs, words] of each word's part in the distance.

    The cost is logistic in (margin - distance), with both kinds of pair weighing the same.
    """
    if very_similar.all() or not very_similar.any():
        raise DataError(
            "Learning a distance needs pairs rated very similar, and pairs rated lower."
        )
    sign = np.where(very_similar, 1.0, -1.0)
    balance = 0.5 / np.where(very_similar, very_similar.sum(), (~very_similar).sum())
    totals = terms.sum(1)
    scaled = ((terms - terms.mean(0)) / (totals.std() + 1e-12)).astype(np.float32)

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        margin, weights = parameters[0], parameters[1:]
        excess = sign * (scaled @ weights.astype(np.float32) - margin)
        slope, pull = (
            balance * sign * special.expit(excess),
            RESTRAINT * (weights - 1) / len(weights),
        )
        value = balance @ np.logaddexp(0, excess) + pull @ (weights - 1) / 2
        return value, np.r_[-slope.sum(), slope.astype(np.float32) @ scaled + pull]

    start, bounds = (
        np.r_[0, np.ones(terms.shape[1])],
        [(None, None)] + [(0.01, None)] * terms.shape[1],
    )
    fitted = optimize.minimize(
        cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 40}
    )
    return fitted.x[1:] / fitted.x[1:].mean()
