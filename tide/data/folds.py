"""Cross-validation folds, by frame and by patient."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

import numpy as np

from tide.data.frames import Frames
from tide.data.layouts import natural_order
from tide.data.left_out import Skipped
from tide.data.patients import joined, one_id_each, twins

BLOCKS = 10
NO_ID = "no patient id, so it could be a held-out patient's; give it one"


def stratified_folds(targets: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each frame's fold, drawn by frame as in the paper: folds may share a video."""
    from sklearn.model_selection import StratifiedKFold  # slow to import

    assigned = np.empty(len(targets), np.int64)
    splitter = StratifiedKFold(folds, shuffle=True, random_state=seed)
    for fold, (_, test) in enumerate(splitter.split(targets, targets)):
        assigned[test] = fold
    return assigned


def of_unknown_patients(patients: Sequence[str] | np.ndarray) -> np.ndarray:
    """The few frames that lack an id where most have one.

    Each could be any patient's, so it can be on neither side of a split by patient.
    """
    blank = np.asarray(patients) == ""
    return blank & (2 * blank.sum() <= len(blank) and len(set(patients) - {""}) > 1)


def identified(frames: Frames) -> Frames:
    if not (unknown := of_unknown_patients(frames.patients)).any():
        return frames
    skipped = [Skipped(name, NO_ID) for name in frames.names[unknown].tolist()]
    return replace(frames[~unknown], skipped=(*frames.skipped, *skipped))


def separate_groups(frames: Frames) -> np.ndarray:
    """Patients, and where they are unknown, blocks of frames in the order of their file names."""
    if frames.has_patients:
        return frames.patients
    known = (frames.patients != "") & (frames.patient_count > 1 or not all(frames.patients))
    names = [PurePosixPath(name).name for name in frames.names[~known]]
    groups = frames.patients.astype(object)
    groups[~known] = [f"block {rank * BLOCKS // len(names)}" for rank in ranks_of(names)]
    links = [(groups[a], groups[b]) for a, b in twins(frames.images, groups)]
    return np.asarray(joined(groups, links), str)


def apart(seen: Frames, unseen: Frames) -> tuple[Frames, Frames, np.ndarray]:
    """Both under one id a patient, and the held-out frames that may be a training patient's."""
    images, count = [*seen.images, *unseen.images], len(seen)
    columns = (np.r_[seen.patients, unseen.patients], np.r_[seen.names, unseen.names])
    ours, theirs = np.split(np.array(one_id_each(*columns, partial(twins, images))[0]), [count])
    doubtful = np.isin(theirs, ours[ours != ""]) | of_unknown_patients(theirs)
    for pair in twins(images, ["seen"] * count + ["unseen"] * len(unseen)):
        doubtful[max(pair) - count] = True
    return replace(seen, patients=ours), replace(unseen, patients=theirs), doubtful


def ranks_of(names: list[str]) -> np.ndarray:
    return np.argsort(sorted(range(len(names)), key=lambda i: natural_order(names[i])))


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
