"""Gaussian filters as matrix products, which at these sizes beat convolutions."""

from functools import lru_cache

import numpy as np
from scipy import ndimage


@lru_cache(64)
def gaussian_matrix(length: int, sigma: float, order: int, stride: int) -> np.ndarray:
    rows = ndimage.gaussian_filter1d(np.eye(length, dtype=np.float32), sigma, 0, order)
    return np.ascontiguousarray(rows[::stride])


def smooth(
    planes: np.ndarray, sigma: float, stride: int = 1, orders: tuple[int, int] = (0, 0)
) -> np.ndarray:
    """Over the last two axes, keeping every `stride`th pixel. `orders` takes derivatives."""
    down, across = (
        gaussian_matrix(length, sigma, order, stride)
        for length, order in zip(planes.shape[-2:], orders, strict=True)
    )
    return down @ planes @ across.T


def band_pass(planes: np.ndarray, mask: np.ndarray, fine: float, coarse: float) -> np.ndarray:
    """Normalised inside `mask`, so that its edge leaves no ring."""
    weight = mask.astype(np.float32)
    sharp, blurred = (
        smooth(planes * weight, s) / (smooth(weight, s) + 1e-6) for s in (fine, coarse)
    )
    return (sharp - blurred) * weight
