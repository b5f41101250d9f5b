"""All that an atlas learns from its cases, and all that it keeps of each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tide.atlas import familiarity
from tide.atlas.calibration import learn_calibration
from tide.atlas.cases import Case
from tide.atlas.features import Learned
from tide.atlas.signatures import Signature
from tide.names import APPEARANCE, DENSE_SIFT, FEATURES


def encoded(
    kinds: dict[str, Signature], described: dict[str, Any], cases: Sequence[Case], learned: Learned
) -> dict[str, np.ndarray]:
    vectors = {kind: kinds[kind].encode(own, learned) for kind, own in described.items()}
    if FEATURES in described:
        return vectors | {APPEARANCE: familiarity.of_features(described[FEATURES])}
    return vectors | {APPEARANCE: familiarity.of_words(cases, vectors[DENSE_SIFT])}


def learned_from(
    kinds: dict[str, Signature], described: dict[str, Any], cases: Sequence[Case], kept: Learned
) -> tuple[Learned, dict[str, np.ndarray]]:
    """What was learned, and the cases' vectors. A signature in `kept` is not learned again."""
    labels, learned = np.array([case.label for case in cases]), dict(kept)
    for kind in described.keys() - kept.keys():
        learned |= kinds[kind].learn(described[kind], labels)
    if (
        FEATURES in described
        and (found := learn_calibration(described[FEATURES], labels)) is not None
    ):
        learned["calibration"] = found
    vectors, patients = encoded(kinds, described, cases, learned), [x.patient for x in cases]
    return learned | {"limit": familiarity.learn_limit(vectors[APPEARANCE], patients)}, vectors
