"""Does a linear probe learn as much from the synthetic images as from the real ones?"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tide.data.folds import group_folds, separate_groups
from tide.data.frames import Frames
from tide.metrics.bootstrap import estimate, resampled_auc
from tide.models.probe import colour_scores, mean_colours, probe_scores
from tide.profiles import PATIENT_FOLDS
from tide.report.unseen import NO_VERDICT, against_real

ROWS = ("real", "synthetic", "both", "mean_colour")
LEAST_PATIENTS = 5  # fewer cannot be resampled to any purpose


class Examples(NamedTuple):
    labels: np.ndarray
    groups: np.ndarray
    features: np.ndarray
    colours: np.ndarray

    @classmethod
    def of(cls, frames: Frames, features: np.ndarray) -> "Examples":
        groups = frames.patients if all(frames.patients) else separate_groups(frames)
        return cls(frames.labels, groups, features, mean_colours(frames.images))

    def where(self, chosen: np.ndarray) -> "Examples":
        return Examples(*(column[chosen] for column in self))


def splits(real: Examples, unseen: Examples | None) -> Iterator[tuple[Examples, Examples]]:
    if unseen is not None:
        yield real, unseen
        return
    folds = group_folds(real.labels, real.groups, PATIENT_FOLDS)
    for fold in range(PATIENT_FOLDS):
        yield real.where(folds != fold), real.where(folds == fold)


def one_split(real: Examples, drawn: Examples, test: Examples, seed: int) -> np.ndarray | None:
    """[rows, replicates]: the AUC of each class against the rest, averaged."""
    classes = sorted(set(real.labels) & set(drawn.labels) & set(test.labels))
    if len(classes) < 2:
        return None
    real, drawn, test = (part.where(np.isin(part.labels, classes)) for part in (real, drawn, test))
    both = (
        np.concatenate([real.features, drawn.features]),
        np.concatenate([real.labels, drawn.labels]),
    )
    scores = [
        probe_scores(real.features, real.labels, test.features),
        probe_scores(drawn.features, drawn.labels, test.features),
        probe_scores(*both, test.features),
        colour_scores(real.colours, real.labels, test.colours),
    ]
    aucs = [
        [
            resampled_auc(test.labels == c, row[:, i], test.groups, seed)
            for i, c in enumerate(classes)
        ]
        for row in scores
    ]
    return np.mean(aucs, axis=1)


def usefulness(
    real: Examples, drawn: Examples, unseen: Examples | None, limits: list[str], pretrained: bool
) -> dict[str, Any]:
    pairs = enumerate(splits(real, unseen))
    found = [
        x for seed, (seen, test) in pairs if (x := one_split(seen, drawn, test, seed)) is not None
    ]
    classes = [sorted(set(part.labels.tolist())) for part in (real, drawn, unseen or real)]
    listing = "Real classes: {}; synthetic: {}; tested: {}.".format(*classes)
    if not found:
        limits.append(
            "Usefulness was not measured: it needs two classes that have the same names among the "
            f"real and the synthetic images, each from more than one patient. {listing}"
        )
        return {f"auc_{row}": None for row in ROWS} | {"verdict": NO_VERDICT}
    if not classes[0] == classes[1] == classes[2]:
        limits.append(f"The AUCs cover only the classes that all sets share. {listing}")
    aucs = dict(zip(ROWS, np.mean(found, axis=0), strict=True))
    aucs["difference"] = aucs["synthetic"] - aucs["real"]
    measured: dict[str, Any] = {f"auc_{row}": float(auc[0]) for row, auc in aucs.items()}
    if len(set((unseen or real).groups)) < LEAST_PATIENTS:
        limits.append(
            f"Under {LEAST_PATIENTS} patients were tested: too few for intervals or a verdict."
        )
        return measured | {"verdict": NO_VERDICT}
    measured |= {f"auc_{row}_interval": estimate(auc)[1:] for row, auc in aucs.items()}
    competent = estimate(aucs["real"] - aucs["mean_colour"]).low > 0
    if not competent:
        limits.append(
            "Trained on real frames, the probe does not clearly beat mean colour: no verdict."
        )
    decided = pretrained and competent and unseen is not None
    return measured | {
        "verdict": against_real(*measured["auc_difference_interval"]) if decided else NO_VERDICT
    }
