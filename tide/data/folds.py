"""Cross-validation folds."""

import numpy as np
from sklearn.model_selection import StratifiedKFold


def stratified_folds(targets: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each frame's fold, drawn by frame as in the paper: folds may share a video."""
    assigned = np.empty(len(targets), np.int64)
    splitter = StratifiedKFold(folds, shuffle=True, random_state=seed)
    for fold, (_, test) in enumerate(splitter.split(targets, targets)):
        assigned[test] = fold
    return assigned
