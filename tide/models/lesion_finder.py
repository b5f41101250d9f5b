"""A judge that has to point: a linear probe on each patch of a frame, taught by lesions' boxes."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F

from tide.models.probe import fitted_probe

INSIDE = 0.5  # the share of a patch that a box must cover
MOST_BACKGROUND = 40_000
BEST_PATCHES = 3


def coverage(masks: np.ndarray, grid: int) -> np.ndarray:
    """[n, grid, grid]: the share of each patch that lies in a box."""
    return F.adaptive_avg_pool2d(torch.from_numpy(masks).float(), grid).numpy()


def frame_scores(maps: np.ndarray) -> np.ndarray:
    """A lesion is small, so a frame is scored by its best patches alone."""
    return np.sort(maps.reshape(len(maps), -1))[:, -BEST_PATCHES:].mean(1)


def best_patches(maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's row and column."""
    return np.divmod(maps.reshape(len(maps), -1).argmax(1), maps.shape[2])


@dataclass(frozen=True)
class LesionFinder:
    weights: np.ndarray  # of a patch's features, and then the bias

    @classmethod
    def taught(cls, patches: np.ndarray, masks: np.ndarray) -> "LesionFinder":
        """From [n, grid, grid, features], of frames whose every lesion is boxed."""
        covered = coverage(masks, patches.shape[1]).ravel()
        lesions, background = np.flatnonzero(covered >= INSIDE), np.flatnonzero(covered == 0)
        background = np.random.default_rng(0).permutation(background)[:MOST_BACKGROUND]
        chosen = np.r_[lesions, background]
        probe = fitted_probe(patches.reshape(len(covered), -1)[chosen], covered[chosen] > 0)
        scaler, regression = probe
        weights = regression.coef_[0] / scaler.scale_
        return cls(np.r_[weights, regression.intercept_ - weights @ scaler.mean_])

    def maps(self, patches: np.ndarray) -> np.ndarray:
        """[n, grid, grid]: each patch's log-odds of showing a lesion."""
        weights = self.weights.astype(np.float32)
        return np.stack([frame @ weights[:-1] + weights[-1] for frame in patches])
