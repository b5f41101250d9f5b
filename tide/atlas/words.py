"""Bags of local descriptors, and the vocabulary that turns one into a histogram."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tide.atlas import sift
from tide.atlas.cases import LUMA, Case
from tide.atlas.registration import REPEATED, coverage, register

WORDS = 100  # for each scale
SAMPLED = 12_000  # descriptors that a vocabulary is clustered from


class Regions(NamedTuple):
    descriptors: np.ndarray
    weights: np.ndarray


Bag = list[Regions]  # one for each scale
# From a grey image and its field of view to each scale's centres and descriptors.
Describer = Callable[[np.ndarray, np.ndarray], list[tuple[np.ndarray, np.ndarray]]]


def dense_sift(grey: np.ndarray, mask: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    grids = {scale: sift.grid(mask, scale) for scale in sift.SCALES}
    return [(centres, sift.sift(grey, centres, scale)) for scale, centres in grids.items()]


def summed(bags: Iterable[Bag]) -> Bag:
    return [
        Regions(*map(np.concatenate, zip(*scale, strict=True))) for scale in zip(*bags, strict=True)
    ]


def implicit_bag(case: Case, describe: Describer = dense_sift) -> Bag:
    """A region counts for 1 over the number of frames that show it: lingering adds nothing."""
    grey, mask, bags = case.grey(), case.in_view, []
    track = register(grey, mask)
    for piece in track.members():
        is_new = track.confidence[piece] < REPEATED
        is_new[0] = True
        members = piece[is_new]
        counts = coverage(track.positions[members], mask)
        for index in members:
            corner = track.positions[index].round().astype(int)
            found = describe(grey[index], mask)
            bags.append([Regions(d, 1 / counts[tuple((c + corner).T)]) for c, d in found])
    return summed(bags)


def explicit_bag(case: Case) -> Bag:
    from tide.atlas import mosaic  # needs PyTorch, which is slow to import

    fused = mosaic.pieces(case, register(case.grey(), case.in_view))
    found = (dense_sift(piece.picture @ LUMA, piece.covered) for piece in fused)
    return summed([Regions(d, np.ones(len(d))) for _, d in scales] for scales in found)


def sample(regions: Sequence[Regions], total: int) -> np.ndarray:
    """About `total` descriptors, the same number from each case."""
    rng, each = np.random.default_rng(0), -(-total // len(regions))
    drawn = [d[rng.choice(len(d), min(each, len(d)), replace=False)] for d, _ in regions]
    return np.concatenate(drawn).astype(np.float32)


def learn_vocabulary(bags: Sequence[Bag]) -> np.ndarray:
    """[scales, words, descriptor]."""
    from sklearn.cluster import KMeans  # slow to import, and a query does not need it

    vocabulary = []
    for regions in zip(*bags, strict=True):
        points = np.unique(sample(regions, SAMPLED), axis=0)
        if len(points) > WORDS:
            points = (
                KMeans(WORDS, init="random", n_init=1, max_iter=15, random_state=0)
                .fit(points)
                .cluster_centers_
            )
        # With fewer points than words, the repeats are never the first nearest.
        vocabulary.append(np.resize(points, (WORDS, points.shape[1])))
    return np.stack(vocabulary)


def nearest_words(descriptors: np.ndarray, words: np.ndarray) -> np.ndarray:
    return (descriptors.astype(np.float32) @ words.T - np.square(words).sum(1) / 2).argmax(1)


def histogram(bag: Bag, vocabulary: np.ndarray) -> np.ndarray:
    """The visual signature: the scales' counts side by side, summing to 1."""
    counts = [
        np.bincount(nearest_words(descriptors, words), weights, WORDS) / max(weights.sum(), 1e-9)
        for (descriptors, weights), words in zip(bag, vocabulary, strict=True)
    ]
    return (np.concatenate(counts) / len(counts)).astype(np.float32)
