"""Linear maps of pooled features, each as [1 + features, outputs]: the offset, then the matrix."""

import numpy as np
from scipy import linalg

COMPONENTS, LOOKS, FEWEST_LOOKS = 256, 64, 16
RIDGE = 0.3  # of the mean variance; patients differ by more than their frames suggest
IDLE_RIDGE = 0.1


def spread_of(features: np.ndarray) -> np.ndarray:
    return features.std(0) + 1e-3 * features.std() + 1e-9


def about_the_mean(features: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """From a matrix for standardised features."""
    matrix = matrix / spread_of(features)[:, None]
    return np.vstack([-features.mean(0) @ matrix, matrix])


def shrunk(rows: np.ndarray, ridge: float) -> np.ndarray:
    """Their covariance about zero."""
    covariance = rows.T @ rows / len(rows)
    covariance[np.diag_indices_from(covariance)] += ridge * covariance.diagonal().mean() + 1e-4
    return covariance


def class_evidence(features: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Each class's log-likelihood, by shrinkage LDA; 0 where cases are too few for a spread."""
    count, standard = members.max() + 1, (features - features.mean(0)) / spread_of(features)
    if len(members) < 2 * count:
        return np.zeros((1 + features.shape[1], count))
    means = np.stack([standard[members == c].mean(0) for c in range(count)])
    matrix = linalg.cho_solve(linalg.cho_factor(shrunk(standard - means[members], RIDGE)), means.T)
    evidence = about_the_mean(features, matrix)
    evidence[0] -= (means.T * matrix).sum(0) / 2
    return evidence


def steady_looks(features: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """The directions in which cases differ most, for how little the idle `changes` move them.

    All get the same spread, so that unlike cases are about equally far apart.
    """
    from sklearn.utils.extmath import randomized_svd  # slow to import, and not needed by a query

    standard, idle = (x / spread_of(features) for x in (features - features.mean(0), changes))
    main = randomized_svd(np.vstack([standard, idle]), COMPONENTS, n_iter=2, random_state=0)[2].T
    varied, moved = shrunk(standard @ main, 0), shrunk(idle @ main, IDLE_RIDGE)
    count = min(LOOKS, max(len(features) // 3, FEWEST_LOOKS))
    axes = main @ linalg.eigh(varied, moved)[1][:, -count:]
    spreads = np.sqrt((standard @ axes).var(0) + (idle @ axes).var(0) + 1e-9)
    return about_the_mean(features, axes / spreads)


def project(features: np.ndarray, projection: np.ndarray) -> np.ndarray:
    return projection[0] + features.astype(np.float64) @ projection[1:]
