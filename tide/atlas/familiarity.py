"""Is anything in the atlas like this query?

The classes have shaped the distance that finds neighbours, so every image, however strange, lies
near one of them. This asks the question of plain appearance.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tide.atlas.cases import SIDE, Case
from tide.atlas.features import Seen, key_frames
from tide.atlas.filters import smooth
from tide.atlas.search import Euclidean

USUAL, MARGIN = 0.97, 1.05  # the quantile of the cases' own distances, and how far past it
MOST_TRIED = 1000
HUE_WEIGHT, CONTRAST_WEIGHT = 6.0, 0.2
RADII = np.hypot(*(np.indices((SIDE, SIDE)) - SIDE / 2)) / SIDE


def of_features(seen: Sequence[Seen]) -> np.ndarray:
    pooled = np.stack([one.pooled.mean(0) for one in seen])
    return (pooled / np.linalg.norm(pooled, axis=2, keepdims=True).clip(1e-9)).sum(1)


def light_of(frame: np.ndarray) -> np.ndarray:
    """What words are blind to: hue, contrast at three scales, and the rim against the middle."""
    red, green, blue = frame.transpose(2, 0, 1).astype(np.float32)
    light, middle = red + green + blue + 30, RADII < 0.35
    hues = (np.stack([red - green, green - blue]) / light)[:, middle]
    blurs = [light, *(smooth(light, sigma) for sigma in (1, 3, 9))]
    inner, rim = light[middle].mean(), light[(RADII > 0.4) & (RADII < 0.48)].mean()
    contrasts = [np.log(abs(a - b)[middle].mean() / inner + 0.002) for a, b in pairwise(blurs)]
    return np.r_[
        HUE_WEIGHT * np.r_[hues.mean(1), hues.std(1)],
        CONTRAST_WEIGHT * np.array(contrasts),
        (rim - inner) / (rim + inner),
    ]


def of_words(cases: Sequence[Case], histograms: np.ndarray) -> np.ndarray:
    light = [np.mean(list(map(light_of, key_frames(case))), axis=0) for case in cases]
    return np.hstack([np.sqrt(histograms), light]).astype(np.float32)


def learn_limit(appearances: np.ndarray, patients: Sequence[str]) -> np.ndarray:
    """The furthest that a new patient's case of the same kind should lie from the nearest one."""
    ids, count = np.array(patients), len(appearances)
    if count == 1:
        return np.array([np.inf])
    index, gaps = Euclidean(appearances), []
    for case in range(0, count, -(-count // MOST_TRIED)):
        distances, others = index.distances(appearances[case]), (ids != ids[case]) & (ids != "")
        if ids[case] and others.any():
            gaps.append(distances[others].min())
        else:  # the nearest few may all be the same patient's
            gaps.append(np.sort(distances)[int(count**0.5)])
    # Few cases show less of how far their kind ranges.
    return np.array([np.quantile(gaps, USUAL, method="higher") * (MARGIN + 1 / count)])
