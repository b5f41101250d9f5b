"""Pretrained features of a case, and the projection that an atlas's classes teach."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from tide.atlas.cases import Case
from tide.models.backbones import extract_features

KEY_FRAMES = 3
APPEARANCE = 32  # principal components, so that cases of one class are still ranked by looks
RIDGE = 1.0  # of the mean variance; high, as patients differ by more than their frames suggest


def case_features(cases: Sequence[Case], backbone: str) -> np.ndarray:
    """Averaged over a few frames: at least three, and one more for each further 16."""
    chosen = []
    for case in cases:
        count = min(len(case.frames), KEY_FRAMES + len(case.frames) // 16)
        chosen.append(((np.arange(count) + 0.5) * len(case.frames) / count).astype(int))
    images = [case.frames[index] for case, own in zip(cases, chosen, strict=True) for index in own]
    features = extract_features(backbone, images, layers=True)
    parts = np.split(features, np.cumsum([len(own) for own in chosen])[:-1])
    return np.stack([part.mean(0) for part in parts])


def discriminants(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Shrinkage LDA with equal priors: [features, classes - 1], of unit variance within a class."""
    classes, members = np.unique(labels, return_inverse=True)
    if len(classes) < 2 or len(labels) < 2 * len(classes):
        return np.zeros((features.shape[1], 0), np.float32)
    means = np.stack([features[members == c].mean(0) for c in range(len(classes))])
    residuals = features - means[members]
    within = residuals.T @ residuals / len(features)
    extra = RIDGE * float(within.diagonal().mean()) + 1e-4
    root = linalg.cholesky(within + extra * np.eye(len(within), dtype=within.dtype), lower=True)
    whitened = linalg.solve_triangular(root, (means - means.mean(0)).T, lower=True)
    axes = np.linalg.svd(whitened, full_matrices=False)[0][:, : len(classes) - 1]
    return linalg.solve_triangular(root.T, axes)


def learn_projection(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[1 + features, signature]: the offset, then the matrix."""
    from sklearn.decomposition import PCA  # slow to import, and a query does not need it

    mean, spread = features.mean(0), features.std(0) + 1e-3 * features.std() + 1e-9
    standard = (features - mean) / spread
    looks = np.eye(features.shape[1], APPEARANCE, dtype=np.float32)
    if len(features) > 1:
        looks = (
            PCA(min(APPEARANCE, *features.shape), svd_solver="randomized", random_state=0)
            .fit(standard)
            .components_.T
        )
    looks = looks / np.sqrt((standard @ looks).var(0).sum() + 1e-9)
    matrix = np.hstack([discriminants(standard, labels), looks]) / spread[:, None]
    return np.vstack([-mean @ matrix, matrix]).astype(np.float32)


def project(features: np.ndarray, projection: np.ndarray) -> np.ndarray:
    return projection[0] + features.astype(np.float64) @ projection[1:]
