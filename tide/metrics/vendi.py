"""The Vendi score (Eq. 5 of the paper): the effective number of distinct samples."""

import numpy as np
from PIL import Image
from scipy.special import entr

PIXEL_SIDE = 32


def vendi_of_kernel(similarity: np.ndarray) -> float:
    eigenvalues = np.linalg.eigvalsh(similarity / np.trace(similarity))
    return float(np.exp(entr(eigenvalues.clip(min=0)).sum()))


def vendi(vectors: np.ndarray) -> float:
    """Under the cosine kernel, uncentred. All-zero vectors count as one more direction."""
    lengths = np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
    unit = np.hstack([vectors / np.where(lengths > 0, lengths, 1), lengths == 0])
    # Both products have the same non-zero eigenvalues, so take the smaller.
    return vendi_of_kernel(unit @ unit.T if len(unit) <= unit.shape[1] else unit.T @ unit)


def pixel_vectors(images: np.ndarray) -> np.ndarray:
    small = (Image.fromarray(image).resize((PIXEL_SIDE, PIXEL_SIDE)) for image in images)
    return np.stack([np.asarray(image).ravel() for image in small])
