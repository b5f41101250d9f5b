"""How hard a case is to diagnose, estimated from its place among the others."""

import numpy as np

from tide.atlas.search import ChiSquared, nearest, vote

NEIGHBOURS = 10
UNCALIBRATED = np.array([0, 0.5, 0.5])  # until readers' errors are known


class Context:
    """Annotated cases' visual signatures."""

    def __init__(self, histograms: np.ndarray, labels: np.ndarray) -> None:
        self.index = ChiSquared(histograms)
        self.classes, self.members = np.unique(labels, return_inverse=True)

    def attributes(
        self, histogram: np.ndarray, label: str | None = None, hidden: np.ndarray | None = None
    ) -> np.ndarray:
        """Discrepancy and ambiguity, each from 0 to 1, for the given class or else the voted one.

        Discrepancy is the neighbours' vote for other classes. Ambiguity sets the mean distance to
        the class against that to the nearest other class, and is 0.5 where they are equal.
        """
        distances, count = self.index.distances(histogram), len(self.classes)
        seen = np.ones(len(distances), bool) if hidden is None or hidden.all() else ~hidden
        places, near = nearest(np.where(seen, distances, np.inf), NEIGHBOURS)
        shares = vote(self.members[places], near, count)
        own = shares.argmax() if label is None else self.classes.searchsorted(label)
        sizes = np.bincount(self.members, seen, count)
        means = np.where(
            sizes > 0, np.bincount(self.members, distances * seen, count) / sizes.clip(1), 1
        )
        rival = np.delete(means, own).min(initial=1)
        return np.array([1 - shares[own], means[own] / (means[own] + rival + 1e-12)])


def learn_difficulty(attributes: np.ndarray, error_rates: np.ndarray) -> np.ndarray:
    """The intercept and both slopes, by robust regression."""
    from sklearn.linear_model import HuberRegressor  # slow to import, and a query does not need it

    fitted = HuberRegressor(max_iter=1000).fit(attributes, error_rates)
    return np.r_[fitted.intercept_, fitted.coef_]


def difficulty(attributes: np.ndarray, regression: np.ndarray) -> np.ndarray:
    return (regression[0] + attributes @ regression[1:]).clip(0, 1)
