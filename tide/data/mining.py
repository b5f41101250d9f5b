"""Frame mining: pick a few frames that stand for many.

Fuzzy c-means starts a symmetric NMF of the frames' similarity matrix, and each component picks its
frame. That matrix is too large for a whole video, so a farthest-point pass first drops the most
redundant frames, and the rest are mined in blocks of look-alikes.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import euclidean_distances

from tide.errors import DataError

THUMBNAIL = 16
DIMENSIONS = 48
CANDIDATES_A_PICK = 3
BLOCK = 512
FUZZINESS = 1.3  # the usual 2 draws every centre to the mean in this many dimensions
ROUNDS = 30


def mine(thumbnails: np.ndarray, count: int) -> np.ndarray:
    """The sorted indices of `count` representative images."""
    if not 0 < count <= len(thumbnails):
        raise DataError(
            f"Expected a count from 1 to {len(thumbnails)}, the number of frames, got {count}."
        )
    points = thumbnails.reshape(len(thumbnails), -1) / np.float32(255)
    if len(points) > DIMENSIONS and np.ptp(points, axis=0).any():
        points = PCA(DIMENSIONS, svd_solver="covariance_eigh").fit_transform(points)
    candidates = farthest_points(
        points, min(CANDIDATES_A_PICK * count, len(points)), at_least=count
    )
    picks = []
    for block in blocks(points, candidates):
        # The first candidates are spread evenly over the scenes, so they set each block's share.
        if quota := int(np.isin(block, candidates[:count]).sum()):
            picks.append(block[representatives(points[block], quota)])
    return np.sort(np.concatenate(picks))


def farthest_points(points: np.ndarray, count: int, at_least: int) -> np.ndarray:
    """Each next point is the farthest from those before; past `at_least`, repeats end the list."""
    lengths = np.square(points).sum(1)
    chosen, gaps = (
        [int(np.square(points - points.mean(0)).sum(1).argmin())],
        np.full(len(points), np.inf),
    )
    while len(chosen) < count:
        last = chosen[-1]
        np.minimum(gaps, lengths - 2 * (points @ points[last]) + lengths[last], out=gaps)
        gaps[last] = -np.inf
        farthest = int(gaps.argmax())
        if gaps[farthest] < 1e-3 and len(chosen) >= at_least:
            break
        chosen.append(farthest)
    return np.array(chosen)


def blocks(points: np.ndarray, members: np.ndarray) -> Iterator[np.ndarray]:
    """Halve along the widest coordinate until the parts are small."""
    if len(members) <= BLOCK:
        yield members
        return
    widest = points[members].var(0).argmax()
    for half in np.array_split(members[np.argsort(points[members, widest], kind="stable")], 2):
        yield from blocks(points, half)


def fuzzy_memberships(points: np.ndarray, clusters: int) -> np.ndarray:
    centres = points[farthest_points(points, clusters, clusters)]
    for _ in range(ROUNDS):
        distances = euclidean_distances(points, centres, squared=True) + 1e-9
        closeness = (distances.min(1, keepdims=True) / distances) ** (1 / (FUZZINESS - 1))
        memberships = closeness / closeness.sum(1, keepdims=True)
        weights = memberships**FUZZINESS
        centres = weights.T @ points / weights.sum(0)[:, None]
    return memberships


def representatives(points: np.ndarray, count: int) -> np.ndarray:
    if count == len(points):
        return np.arange(count)
    points = points.astype(np.float64)
    distances = euclidean_distances(points, squared=True)
    # The kernel reaches about as far as one pick's share of the frames.
    reach = np.median(np.sort(distances, axis=1)[:, min(len(points) // count, len(points) - 1)])
    similarity = np.exp(-distances / (reach + 1e-9))
    factors = fuzzy_memberships(points, count) + 1e-6
    for _ in range(
        ROUNDS
    ):  # damped multiplicative updates towards similarity = factors @ factors.T
        factors *= 0.5 + 0.5 * (similarity @ factors) / (factors @ (factors.T @ factors) + 1e-12)
    return linear_sum_assignment(factors.T, maximize=True)[1]
