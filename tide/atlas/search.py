"""Exact nearest neighbours, and their vote."""

from typing import NamedTuple

import numpy as np

BLOCK = 512  # signatures at a time, to stay in the processor's cache


def chi_squared_terms(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.square(first - second) / (2 * (first + second) + 1e-20)


def squared_terms(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.square(first - second)


class ChiSquared:
    """Uses (a - b)^2 / (a + b) = a + b - 4 / (1/a + 1/b): one sum and one division a word."""

    def __init__(self, signatures: np.ndarray) -> None:
        self.totals, self.ones = signatures.sum(1), np.ones(signatures.shape[1], np.float32)
        self.inverses = 1 / (signatures.astype(np.float32) + np.float32(1e-20))

    def distances(self, query: np.ndarray) -> np.ndarray:
        inverse = 1 / (query.astype(np.float32) + np.float32(1e-20))
        shared, scratch = (
            np.empty(len(self.totals), np.float32),
            np.empty_like(self.inverses[:BLOCK]),
        )
        for start in range(0, len(shared), BLOCK):
            block = self.inverses[start : start + BLOCK]
            terms = np.add(block, inverse, out=scratch[: len(block)])
            shared[start : start + BLOCK] = np.divide(1, terms, out=terms) @ self.ones
        return ((self.totals + query.sum()) / 2 - 2 * shared).clip(0)


class Euclidean:
    def __init__(self, signatures: np.ndarray) -> None:
        self.signatures = signatures.astype(np.float64)
        self.squares = np.square(self.signatures).sum(1)

    def distances(self, query: np.ndarray) -> np.ndarray:
        query = query.astype(np.float64)
        return np.sqrt((self.squares - 2 * (self.signatures @ query) + query @ query).clip(0))


Index = ChiSquared | Euclidean


class Neighbours(NamedTuple):
    places: np.ndarray
    distances: np.ndarray


def nearest(distances: np.ndarray, k: int) -> Neighbours:
    """Fewer than `k` where fewer are at a finite distance. Ties go to the earlier case."""
    k = min(k, len(distances))
    close = np.flatnonzero(
        (distances <= np.partition(distances, k - 1)[k - 1]) & np.isfinite(distances)
    )
    places = close[np.argsort(distances[close], kind="stable")][:k]
    return Neighbours(places, distances[places])


def balance(shares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A vote as if every class had as many cases; otherwise a rare class is outvoted."""
    weighted = shares / sizes.clip(1)
    return weighted / weighted.sum(-1, keepdims=True)


def vote(classes: np.ndarray, distances: np.ndarray, count: int) -> np.ndarray:
    """Each class's share of the neighbours' vote, weighted by inverse distance."""
    weights = np.bincount(classes, 1 / (distances + 1e-6), count)
    return weights / max(weights.sum(), 1e-12)
