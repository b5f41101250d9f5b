"""The descriptors that the paper compares dense SIFT with."""

import numpy as np
from scipy import ndimage
from scipy.special import entr

from tide.atlas import sift
from tide.atlas.cases import Case
from tide.atlas.filters import smooth

LEVELS = 32
TEXTON_SCALES, TEXTON_STEP = (1.0, 2.0, 4.0), 4
KEYPOINTS = 60  # for each detector and scale


def standardised(grey: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return (grey - grey[mask].mean()) / (grey[mask].std() + 1e-3)


def co_occurrence(levels: np.ndarray, mask: np.ndarray, reach: int) -> np.ndarray:
    """Over four directions, both ways."""
    counts = np.zeros(LEVELS**2)
    inner = sift.depth(mask) > 1.5 * reach
    for offset in ((0, reach), (reach, 0), (reach, reach), (reach, -reach)):
        pairs = levels * LEVELS + np.roll(levels, offset, (0, 1))
        counts += np.bincount(pairs[inner], minlength=LEVELS**2)
    matrix = counts.reshape(LEVELS, LEVELS)
    return (matrix + matrix.T) / (2 * matrix.sum())


def haralick(case: Case) -> np.ndarray:
    """Nine statistics of grey-level co-occurrence at two reaches, averaged over a few frames."""
    i, j = np.indices((LEVELS, LEVELS))
    rows = []
    for grey in case.grey()[:: -(-len(case.frames) // 4)]:
        levels = (grey * LEVELS / 256).astype(int)
        for p in (co_occurrence(levels, case.in_view, reach) for reach in (1, 4)):
            mean = (p * i).sum()
            variance = (p * (i - mean) ** 2).sum()
            correlation = (p * (i - mean) * (j - mean)).sum() / (variance + 1e-9)
            sums, gaps = (np.bincount(x.ravel(), p.ravel()) for x in (i + j, abs(i - j)))
            moments = [(p * term).sum() for term in (p, (i - j) ** 2, 1 / (1 + (i - j) ** 2))]
            rows.append(
                [mean, variance, correlation, *moments, *(entr(x).sum() for x in (p, sums, gaps))]
            )
    return np.reshape(rows, (-1, 18)).mean(0)


def derivatives(grey: np.ndarray, sigma: float, stride: int) -> list[np.ndarray]:
    """y, x, yy, xx and xy, normalised for scale."""
    orders = ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
    return [smooth(grey, sigma, stride, order) * sigma ** sum(order) for order in orders]


def textons(grey: np.ndarray, mask: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Edge, bar and spot filters at three scales, each at its strongest orientation."""
    grey, responses = standardised(grey, mask), []
    for sigma in TEXTON_SCALES:
        y, x, yy, xx, xy = derivatives(grey, sigma, TEXTON_STEP)
        responses += [np.hypot(y, x), np.hypot(yy - xx, 2 * xy), yy + xx]
    inside = sift.depth(mask)[::TEXTON_STEP, ::TEXTON_STEP] > 3 * max(TEXTON_SCALES)
    vectors = np.stack(responses, axis=-1)[inside]
    length = np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    return [(TEXTON_STEP * np.argwhere(inside), vectors * np.log1p(length / 0.03) / length)]


def harris_hessian(grey: np.ndarray, mask: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The same SIFT, but only at the strongest corners and blobs."""
    found = []
    for scale in sift.SCALES:
        y, x, yy, xx, xy = derivatives(standardised(grey, mask), 1.5 * scale, scale)
        a, b, c = smooth(np.stack([y * y, x * x, x * y]), 2.5)
        inside, centres = sift.depth(mask)[::scale, ::scale] >= sift.radius(scale), []
        for response in (a * b - c**2 - 0.05 * (a + b) ** 2, yy * xx - xy**2):
            peaks = inside & (response == ndimage.maximum_filter(response, 5))
            centres.append(scale * np.argwhere(peaks)[np.argsort(-response[peaks])[:KEYPOINTS]])
        found.append((np.concatenate(centres), sift.sift(grey, np.concatenate(centres), scale)))
    return found
