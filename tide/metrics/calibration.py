"""Do probabilities mean what they say?"""

import numpy as np

BINS = 10


def calibration_error(probabilities: np.ndarray, members: np.ndarray) -> float:
    """In points: how far the top class's probability lies from how often it is right.

    Cases are binned by that probability, and each bin counts by its size (Guo et al. 2017).
    """
    claimed, right = probabilities.max(1), probabilities.argmax(1) == members
    gaps = np.bincount((BINS * claimed).astype(int).clip(max=BINS - 1), claimed - right)
    return float(100 * abs(gaps).sum() / len(members))
