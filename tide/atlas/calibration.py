"""Probabilities that hold for new patients, from the evidence for each class."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from tide.atlas import features
from tide.atlas.features import Seen
from tide.data.folds import group_folds

FITS = 5
FEWEST_CASES, FEWEST_PATIENTS = 100, 5  # with ids; fewer cannot show how often the atlas is right
ABSENT = -100.0  # the score of a class that a fit has not seen


def probabilities(
    scores: np.ndarray, calibration: np.ndarray, balanced: bool = False
) -> np.ndarray:
    """`calibration` is how far to trust the scores, and then each class's head start."""
    return special.softmax(calibration[0] * scores + (0 if balanced else calibration[1:]), axis=-1)


def fitted(scores: np.ndarray, members: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """By the Brier score, which a few confident mistakes sway less than the likelihood."""
    from scipy import optimize  # slow to import, and a query does not need it

    def expanded(trust: float, weight_of_size: float) -> np.ndarray:
        return np.r_[trust, weight_of_size * np.log(sizes)]

    def cost(both: np.ndarray) -> float:
        errors = probabilities(scores, expanded(*both)) - np.eye(len(sizes))[members]
        return float(np.square(errors).sum(1).mean())

    return expanded(*optimize.minimize(cost, [0.5, 0.5], bounds=[(0, 1), (0, 1)]).x)


def learn_calibration(seen: Sequence[Seen], labels: np.ndarray) -> np.ndarray | None:
    """Each patient is scored by a signature that was learned without them."""
    _, members, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    patients = np.array([one.case.patient for one in seen])
    known = np.flatnonzero(patients != "")
    if len(known) < FEWEST_CASES or len(set(patients[known])) < FEWEST_PATIENTS or len(sizes) < 2:
        return None
    folds = group_folds(labels[known], patients[known], FITS)
    scores = np.full((len(seen), len(sizes)), ABSENT)
    for fold in np.unique(folds):
        tested, rest = known[folds == fold], known[folds != fold]
        learned, present = (
            features.learn([seen[i] for i in rest], labels[rest]),
            np.unique(members[rest]),
        )
        vectors = features.encode([seen[i] for i in tested], learned)
        scores[np.ix_(tested, present)] = features.class_scores(vectors, len(present))
    fair = scores[range(len(seen)), members] > ABSENT
    return fitted(scores[fair], members[fair], sizes) if fair.sum() >= FEWEST_CASES else None
