"""Frame mining: pick a few frames that stand for many.

Fuzzy c-means starts a symmetric NMF of the frames' similarity matrix, and each component picks its
frame. That matrix is too large for a whole video, so a farthest-point pass first drops the most
redundant frames, and the rest are mined video by video, in blocks of look-alikes.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import euclidean_distances

from tide.data.frames import Frames
from tide.data.layouts import frame_number
from tide.errors import DataError

THUMBNAIL = 16
DIMENSIONS = 48
CANDIDATES_A_PICK = 3
NEAR_IN_TIME = 5  # frames
NEIGHBOUR_WEIGHT = 1 / 25  # a frame that near a chosen one must look five times as different
BLOCK = 512
FUZZINESS = 1.3  # the usual 2 draws every centre to the mean in this many dimensions
ROUNDS = 30


def mine_frames(frames: Frames, count: int) -> np.ndarray:
    numbers = np.array([frame_number(name) for name in frames.names], dtype=float)
    return mine(
        frames.images, count, frames.patients, np.where(frames.patients != "", numbers, np.nan)
    )


def mine(
    thumbnails: np.ndarray,
    count: int,
    videos: np.ndarray | None = None,
    times: np.ndarray | None = None,
) -> np.ndarray:
    """The sorted indices of `count` representative images; `times` are frame numbers, or NaN."""
    if not 0 < count <= len(thumbnails):
        raise DataError(
            f"Expected a count from 1 to {len(thumbnails)}, the number of frames, got {count}."
        )
    points = thumbnails.reshape(len(thumbnails), -1) / np.float32(255)
    if len(points) > DIMENSIONS and np.ptp(points, axis=0).any():
        points = PCA(DIMENSIONS, svd_solver="covariance_eigh").fit_transform(points)
    video = (
        np.zeros(len(points), int) if videos is None else np.unique(videos, return_inverse=True)[1]
    )
    largest_first = np.argsort(-np.bincount(video), kind="stable")[:count]
    starts = [most_typical(points, np.flatnonzero(video == index)) for index in largest_first]
    clock = (
        None if times is None else times + video * (np.nan_to_num(times).max() + 2 * NEAR_IN_TIME)
    )
    candidates = farthest_points(
        points, starts, count, min(CANDIDATES_A_PICK * count, len(points)), clock
    )
    picks = []
    for index in np.unique(video[candidates]):
        for block in blocks(points, candidates[video[candidates] == index]):
            # The first candidates are spread evenly over the scenes, so they set the shares.
            if quota := int(np.isin(block, candidates[:count]).sum()):
                picks.append(block[representatives(points[block], quota)])
    return np.sort(np.concatenate(picks))


def most_typical(points: np.ndarray, members: np.ndarray) -> int:
    return int(members[np.square(points[members] - points[members].mean(0)).sum(1).argmin()])


def farthest_points(
    points: np.ndarray, starts: list[int], least: int, most: int, clock: np.ndarray | None = None
) -> np.ndarray:
    """After `starts`, each point is the farthest from those before; past `least`, no repeats."""
    lengths, chosen = np.square(points).sum(1), list(starts)
    gaps, weights = np.full(len(points), np.inf), np.ones(len(points))
    for place in range(most - 1):
        last = chosen[place]
        np.minimum(gaps, lengths - 2 * (points @ points[last]) + lengths[last], out=gaps)
        gaps[last] = -np.inf
        if clock is not None:
            weights[np.abs(clock - clock[last]) <= NEAR_IN_TIME] = NEIGHBOUR_WEIGHT
        if place == len(chosen) - 1:
            farthest = int((gaps * weights).argmax())
            if gaps[farthest] < 1e-3 and len(chosen) >= least:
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
    start = most_typical(points, np.arange(len(points)))
    centres = points[farthest_points(points, [start], clusters, clusters)]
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
