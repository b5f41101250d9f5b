"""Peak signal-to-noise ratio."""

import numpy as np


def psnr(originals: np.ndarray, copies: np.ndarray) -> float:
    """In dB, from the error pooled over all uint8 images: lower than their mean PSNR."""
    errors = [np.square(a.astype(float) - b).mean() for a, b in zip(originals, copies, strict=True)]
    error = float(np.mean(errors))
    return 10 * float(np.log10(255**2 / error)) if error else float("inf")
