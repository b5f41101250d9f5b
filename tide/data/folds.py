"""Cross-validation folds, by frame and by patient."""

from pathlib import PurePosixPath

import numpy as np
from sklearn.model_selection import StratifiedKFold

from tide.data.frames import Frames

BLOCKS = 10


def stratified_folds(targets: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each frame's fold, drawn by frame as in the paper: folds may share a video."""
    assigned = np.empty(len(targets), np.int64)
    splitter = StratifiedKFold(folds, shuffle=True, random_state=seed)
    for fold, (_, test) in enumerate(splitter.split(targets, targets)):
        assigned[test] = fold
    return assigned


def separate_groups(frames: Frames) -> np.ndarray:
    """Patients, or where they are unknown, blocks of frames in the order of their file names."""
    if frames.has_patients:
        return frames.patients
    ranks = np.argsort(np.argsort([PurePosixPath(name).name for name in frames.names]))
    return ranks * BLOCKS // len(frames)


def group_folds(labels: np.ndarray, groups: np.ndarray, folds: int) -> np.ndarray:
    """Each frame's fold, with no group in two. There is no seed, so none can be picked.

    Groups go, the weightiest first, to the fold that has least of their classes. A class with as
    many groups as folds thus reaches every fold, which scikit-learn's splitter does not ensure.
    """
    classes, members = (np.unique(x, return_inverse=True)[1] for x in (labels, groups))
    counts = np.zeros((members.max() + 1, classes.max() + 1))
    np.add.at(counts, (members, classes), 1)
    shares = counts / counts.sum(0)
    rarity = 1 / (counts > 0).sum(0)
    filled, assigned = np.zeros((folds, counts.shape[1])), np.empty(len(counts), np.int64)
    for group in np.argsort(-shares.sum(1), kind="stable"):
        gaps_filled = (filled == 0) @ (rarity * (counts[group] > 0))
        assigned[group] = np.lexsort((filled @ shares[group], -gaps_filled))[0]
        filled[assigned[group]] += shares[group]
    return assigned[members]
