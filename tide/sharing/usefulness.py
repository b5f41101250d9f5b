"""Does a linear probe learn as much from the synthetic images as from the real ones?"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from tide.data.folds import group_folds, separate_groups
from tide.data.frames import Frames
from tide.metrics import verdicts
from tide.metrics.verdicts import NO_VERDICT
from tide.models.probe import colour_scores, mean_colours, probe_scores
from tide.profiles import PATIENT_FOLDS
from tide.usefulness import COLOUR, Tested, against_real_frames, is_competent

KEYS = {
    "real": "auc_real",
    "synthetic": "auc_synthetic",
    "both": "auc_both",
    COLOUR: "auc_mean_colour",
}
LEAST_PATIENTS = 5  # with fewer, an interval says nothing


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


def tested(real: Examples, drawn: Examples, test: Examples) -> Tested | None:
    """On the classes that all three have, if there are two."""
    classes = sorted(set(real.labels) & set(drawn.labels) & set(test.labels))
    if len(classes) < 2:
        return None
    real, drawn, test = (part.where(np.isin(part.labels, classes)) for part in (real, drawn, test))
    both = np.r_[real.features, drawn.features], np.r_[real.labels, drawn.labels]
    scores = {
        "real": probe_scores(real.features, real.labels, test.features),
        "synthetic": probe_scores(drawn.features, drawn.labels, test.features),
        "both": probe_scores(*both, test.features),
        COLOUR: colour_scores(real.colours, real.labels, test.colours),
    }
    return Tested(test.labels, test.groups, scores)


def against_real(low: float, high: float) -> str:
    """The verdict on whether the synthetic set can replace the real one, with its direction."""
    found = verdicts.verdict((low, high), verdicts.CAN_REPLACE)
    if found != verdicts.SUPPORTED:
        return "worse" if found == verdicts.CONTRADICTED else found
    return "equivalent" if high < verdicts.AUC_MARGIN else "better" if low > 0 else "no worse"


def usefulness(
    real: Examples,
    drawn: Examples,
    unseen: Examples | None,
    limits: list[str],
    pretrained: bool,
    unit: str,
) -> tuple[dict[str, Any], dict[str, dict[str, float]]]:
    """The figures of all classes together, and those of each. `unit` names what a group is."""
    found = [fold for seen, test in splits(real, unseen) if (fold := tested(seen, drawn, test))]
    classes = [sorted(set(part.labels.tolist())) for part in (real, drawn, unseen or real)]
    listing = "Real classes: {}; synthetic: {}; tested: {}.".format(*classes)
    if not found:
        limits.append(
            "Usefulness was not measured: it needs two classes that have the same names among the "
            f"real and the synthetic images, each from more than one {unit}. {listing}"
        )
        return dict.fromkeys(KEYS.values()) | {"verdict": NO_VERDICT}, {}
    if not classes[0] == classes[1] == classes[2]:
        limits.append(f"The AUCs cover only the classes that all sets share. {listing}")
    can_decide = pretrained and unseen is not None
    groups = len(set((unseen or real).groups))
    return overall(found, groups, can_decide, limits, unit), by_class(found)


def by_class(folds: list[Tested]) -> dict[str, dict[str, float]]:
    rows = [
        {"label": label}
        | {
            KEYS[x]: 100 * roc_auc_score(fold.labels == label, fold.scores[x][:, column])
            for x in ("real", "synthetic")
        }
        for fold in folds
        for column, label in enumerate(np.unique(fold.labels).tolist())
    ]
    return pd.DataFrame(rows).groupby("label").mean().to_dict("index")


def overall(
    folds: list[Tested], groups: int, can_decide: bool, limits: list[str], unit: str
) -> dict[str, Any]:
    table = against_real_frames(folds)
    estimates = {key: table.loc[row].tolist()[:3] for row, key in KEYS.items()}
    estimates["auc_difference"] = table.loc["synthetic"].tolist()[3:]
    measured: dict[str, Any] = {key: value for key, (value, *_) in estimates.items()}
    if groups < LEAST_PATIENTS:
        limits.append(
            f"Under {LEAST_PATIENTS} {unit}s were tested: too few for intervals or a verdict."
        )
        return measured | {"verdict": NO_VERDICT}
    if table.isna().any(axis=None):
        limits.append(f"A class has only one tested {unit}: too few for intervals or a verdict.")
        return measured | {"verdict": NO_VERDICT}
    measured |= {f"{key}_interval": ends for key, (_, *ends) in estimates.items()}
    competent = is_competent(table)
    if not competent:
        limits.append(
            "Trained on real frames, the probe does not clearly beat mean colour: no verdict."
        )
    decided = can_decide and competent
    return measured | {
        "verdict": against_real(*measured["auc_difference_interval"]) if decided else NO_VERDICT
    }
