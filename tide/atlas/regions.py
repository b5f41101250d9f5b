"""Which region of a query, and of each of its neighbours, made the match."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from tide.atlas import features, patches, pictures, words
from tide.atlas.atlas import Answer, Atlas
from tide.atlas.cases import LUMA, Case
from tide.names import DENSE_SIFT

REACH = 14  # pixels over which the words' evidence is gathered
Marker = Callable[[np.ndarray], np.ndarray]  # from weights of the evidence to a marked picture


def by_patches(seen: features.Seen, judge: patches.PatchJudge) -> Marker:
    """The key frame and patch with the most evidence for the weighted classes."""
    maps, frames = judge.maps(seen.patches), features.key_frames(seen.case)

    def marked(weights: np.ndarray) -> np.ndarray:
        frame, *patch = np.unravel_index((maps @ weights).argmax(), maps.shape[:3])
        return pictures.ringed(frames[frame], (np.array(patch) + 0.5) / maps.shape[1])

    return marked


def by_words(case: Case, vocabulary: np.ndarray) -> Marker:
    """The part of the mosaic that is richest in the weighted words."""
    piece = pictures.largest_piece(case)
    found = words.dense_sift(piece.picture @ LUMA, piece.covered)

    def marked(weights: np.ndarray) -> np.ndarray:
        evidence = np.zeros(piece.covered.shape)
        for (centres, descriptors), own, worth in zip(
            found, vocabulary, weights.reshape(len(found), -1), strict=True
        ):
            evidence[tuple(centres.T)] += worth[words.nearest_words(descriptors, own)]
        best = np.unravel_index(ndimage.gaussian_filter(evidence, REACH).argmax(), evidence.shape)
        return pictures.ringed(piece.picture, np.divide(best, evidence.shape))

    return marked


def matched(atlas: Atlas, query: Case, answer: Answer) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each neighbour: the query and that case, each with a ring round what they share."""
    places = [neighbour["case"] for neighbour in answer["neighbours"]]
    cases = [query, *map(atlas.case, places)]
    if judge := patches.judge_in(atlas.learned):
        markers = [by_patches(x, judge) for x in atlas.kinds[atlas.signature].describe(cases)]
        shown = atlas.vectors[atlas.signature][places, : judge.classes]
        weights = np.eye(judge.classes)[shown.argmax(1)]  # the class that each neighbour shows
    else:
        markers, all_words = (
            [by_words(x, atlas.learned[DENSE_SIFT]) for x in cases],
            atlas.vectors[DENSE_SIFT],
        )
        own = words.histogram(words.implicit_bag(query), atlas.learned[DENSE_SIFT])
        # A word counts for as much as both have more of it than the atlas's cases usually do.
        weights = np.minimum(own, all_words[places]) / (all_words.mean(0) + 1 / len(own))
    return [(markers[0](w), marker(w)) for marker, w in zip(markers[1:], weights, strict=True)]
