"""How near two sets of feature vectors lie. All hold with fewer samples than features."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import euclidean_distances

NEIGHBOURS = 5
BLOCK = 1024


def covariance_root(vectors: np.ndarray) -> np.ndarray:
    """R such that R.T @ R is the covariance."""
    return np.linalg.qr(vectors - vectors.mean(0), mode="r") / np.sqrt(len(vectors) - 1)


def frechet(real: np.ndarray, synthetic: np.ndarray) -> float:
    """The squared Frechet distance between Gaussians fitted to the sets.

    Singular values replace the usual matrix root, which fails on a singular covariance.
    """
    real, synthetic = real.astype(np.float64), synthetic.astype(np.float64)
    first, second = covariance_root(real), covariance_root(synthetic)
    shared = np.linalg.svd(first @ second.T, compute_uv=False).sum()
    spread = np.square(first).sum() + np.square(second).sum() - 2 * shared
    return max(0.0, float(np.square(real.mean(0) - synthetic.mean(0)).sum() + spread))


def blocks(vectors: np.ndarray) -> list[np.ndarray]:
    return np.array_split(vectors, -(-len(vectors) // BLOCK))


def kernel_distance(real: np.ndarray, synthetic: np.ndarray) -> float:
    """The unbiased squared MMD under the cubic kernel of Binkowski et al. 2018, over all pairs."""
    real, synthetic = real.astype(np.float64), synthetic.astype(np.float64)

    def kernel_sum(products: np.ndarray) -> float:
        shifted = products / real.shape[1] + 1
        return float((shifted * shifted * shifted).sum())

    def total(first: np.ndarray, second: np.ndarray) -> float:
        return sum(kernel_sum(block @ second.T) for block in blocks(first))

    def within(x: np.ndarray) -> float:
        return (total(x, x) - kernel_sum(np.square(x).sum(1))) / (len(x) * (len(x) - 1))

    between = total(real, synthetic) / (len(real) * len(synthetic))
    return within(real) + within(synthetic) - 2 * between


class Overlap(NamedTuple):
    precision: float  # synthetic vectors that lie among the real ones
    recall: float  # real vectors that lie among the synthetic ones
    density: float  # precision, counting how many real neighbourhoods each lies in
    coverage: float  # real vectors with a synthetic one in their neighbourhood


def overlap(real: np.ndarray, synthetic: np.ndarray) -> Overlap:
    """Kynkaanniemi et al. 2019 and Naeem et al. 2020. Tiny sets use fewer neighbours."""
    k = min(NEIGHBOURS, len(real) - 1, len(synthetic) - 1)

    def radii(x: np.ndarray) -> np.ndarray:
        near = [np.partition(euclidean_distances(block, x), k)[:, k].copy() for block in blocks(x)]
        return np.concatenate(near)

    synthetic_radii, balls, recalled, covered = radii(synthetic), np.zeros(len(synthetic)), 0, 0
    for block, block_radii in zip(blocks(real), blocks(radii(real)), strict=True):
        distances = euclidean_distances(block, synthetic)
        inside = distances < block_radii[:, None]
        balls += inside.sum(0)
        covered += int(inside.any(1).sum())
        recalled += int((distances < synthetic_radii).any(1).sum())
    return Overlap(
        float((balls > 0).mean()),
        recalled / len(real),
        float(balls.mean() / k),
        covered / len(real),
    )


def fidelity(real: np.ndarray, synthetic: np.ndarray) -> dict[str, float]:
    return {
        "frechet": frechet(real, synthetic),
        "kernel_distance": kernel_distance(real, synthetic),
        **overlap(real, synthetic)._asdict(),
    }
