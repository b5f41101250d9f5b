"""Every kind of signature behind one interface: describe cases, learn from some, encode all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from tide.atlas import projection, rivals, words
from tide.atlas.cases import Case
from tide.atlas.search import ChiSquared, Euclidean, Index
from tide.names import DENSE_SIFT, FEATURES


@dataclass(frozen=True)
class Signature:
    describe: Callable[[Sequence[Case]], Any]  # each case by itself, so it can be done once
    learn: Callable[[Any, np.ndarray], np.ndarray]  # from descriptions and their labels
    encode: Callable[[Any, np.ndarray], np.ndarray]  # descriptions, with what was learned
    index: Callable[[np.ndarray], Index]


def each(describe: Callable[[Case], Any], cases: Sequence[Case]) -> list[Any]:
    return [
        describe(case) for case in tqdm(cases, "Describing", leave=False, delay=3, disable=None)
    ]


def bag_of_words(describe: Callable[[Case], words.Bag]) -> Signature:
    return Signature(
        partial(each, describe),
        lambda bags, _: words.learn_vocabulary(bags),
        lambda bags, vocabulary: np.stack([words.histogram(bag, vocabulary) for bag in bags]),
        ChiSquared,
    )


def standardised(describe: Callable[[Sequence[Case]], Any]) -> Signature:
    return Signature(
        describe,
        lambda rows, _: np.stack([np.mean(rows, axis=0), np.std(rows, axis=0) + 1e-9]),
        lambda rows, learned: (np.asarray(rows) - learned[0]) / learned[1],
        Euclidean,
    )


def signatures(backbone: str) -> dict[str, Signature]:
    return {
        "haralick": standardised(partial(each, rivals.haralick)),
        "textons": bag_of_words(partial(words.implicit_bag, describe=rivals.textons)),
        "hh-sift": bag_of_words(partial(words.implicit_bag, describe=rivals.harris_hessian)),
        DENSE_SIFT: bag_of_words(words.implicit_bag),
        "explicit": bag_of_words(words.explicit_bag),
        FEATURES: Signature(
            partial(projection.case_features, backbone=backbone),
            lambda rows, labels: projection.learn_projection(np.asarray(rows), labels),
            lambda rows, learned: projection.project(np.asarray(rows), learned),
            Euclidean,
        ),
    }
