"""Does a judge learn as much from one set of images as from the real frames?

The test on unseen patients and `tide evaluate` both ask that, by these steps.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tide.metrics.jackknife import (
    estimate,
    estimate_percentage,
    jackknifed_auc,
    mean_of,
    mean_over_folds,
)
from tide.profiles import REAL

COLOUR, VIDEO = "colour", "video"


class Tested(NamedTuple):
    """One fold's test frames, and what the judge made of them after each kind of training."""

    labels: np.ndarray
    patients: np.ndarray
    # By training set: [frames, classes in sorted order], or a stack of those from several seeds.
    scores: Mapping[str, np.ndarray]

    def aucs(self, row: str) -> np.ndarray:
        """Of each class against the rest, averaged: the observed one, then its replicates."""
        seeds = np.array(self.scores[row], ndmin=3)
        columns = [x for own in seeds for x in zip(np.unique(self.labels), own.T, strict=True)]
        return mean_of([jackknifed_auc(self.labels == c, x, self.patients) for c, x in columns])


def against_real_frames(folds: Sequence[Tested]) -> pd.DataFrame:
    """Each row's AUC and its paired gap to the real frames', with intervals over patients.

    AUCs are averaged over folds: pooling would compare scores from different judges.
    """
    aucs = {row: mean_over_folds([fold.aucs(row) for fold in folds]) for row in folds[0].scores}
    rows = {row: (*estimate_percentage(x), *estimate(x - aucs[REAL])) for row, x in aucs.items()}
    columns = ["auc", "low", "high", "gap", "gap_low", "gap_high"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns)


def is_competent(table: pd.DataFrame) -> bool:
    """A judge that does not clearly beat mean colour can give no verdict."""
    return bool(table.at[COLOUR, "gap_high"] < 0)
