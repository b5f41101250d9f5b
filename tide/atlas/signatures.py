"""Every kind of signature behind one interface: describe cases, learn from some, encode all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from tide.atlas import features, rivals, words
from tide.atlas.cases import Case
from tide.atlas.features import Learned
from tide.atlas.search import ChiSquared, Euclidean, Index
from tide.names import DENSE_SIFT, FEATURES


@dataclass(frozen=True)
class Signature:
    describe: Callable[[Sequence[Case]], Any]  # each case by itself, so it can be done once
    learn: Callable[[Any, np.ndarray], Learned]  # from descriptions and their labels
    encode: Callable[[Any, Learned], np.ndarray]  # descriptions, with what was learned
    index: Callable[[np.ndarray], Index]


def each(describe: Callable[[Case], Any], cases: Sequence[Case]) -> list[Any]:
    return [
        describe(case) for case in tqdm(cases, "Describing", leave=False, delay=3, disable=None)
    ]


def bag_of_words(describe: Callable[[Case], words.Bag], name: str = "words") -> Signature:
    return Signature(
        partial(each, describe),
        lambda bags, _: {name: words.learn_vocabulary(bags)},
        lambda bags, learned: np.stack([words.histogram(bag, learned[name]) for bag in bags]),
        ChiSquared,
    )


def standardised(describe: Callable[[Sequence[Case]], Any]) -> Signature:
    return Signature(
        describe,
        lambda rows, _: {"mean": np.mean(rows, axis=0), "spread": np.std(rows, axis=0) + 1e-9},
        lambda rows, learned: (np.asarray(rows) - learned["mean"]) / learned["spread"],
        Euclidean,
    )


def signatures(backbone: str, side: int = features.SIDE) -> dict[str, Signature]:
    describe = partial(features.describe, backbone=backbone, side=side)
    return {
        "haralick": standardised(partial(each, rivals.haralick)),
        "textons": bag_of_words(partial(words.implicit_bag, describe=rivals.textons)),
        "hh-sift": bag_of_words(partial(words.implicit_bag, describe=rivals.harris_hessian)),
        DENSE_SIFT: bag_of_words(words.implicit_bag, DENSE_SIFT),
        "explicit": bag_of_words(words.explicit_bag),
        FEATURES: Signature(describe, features.learn, features.encode, Euclidean),
    }
