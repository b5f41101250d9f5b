"""How like real frames the synthetic images are: as a whole, and class by class."""

from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from tide.data.folds import group_folds
from tide.metrics.fidelity import fidelity
from tide.metrics.vendi import pixel_vectors, vendi
from tide.models.probe import probe_scores
from tide.sharing.comparison import Comparison
from tide.sharing.usefulness import Examples

MOST_DIVERSITY_SAMPLES, MOST_TOLD_APART, FOLDS = 1024, 2000, 3
LEAST_OF_A_CLASS = 10  # in each set; fewer than twice the neighbours say nothing of overlap


def evenly(count: int, *sets: np.ndarray) -> list[np.ndarray]:
    return [x[np.linspace(0, len(x) - 1, count).astype(int)] for x in sets]


def with_floor(real: Examples, drawn: Examples, unseen: Examples | None) -> dict[str, float]:
    """Distances depend on the number of samples, so both sets give the same."""
    if unseen is None:
        return fidelity(real.features, drawn.features)
    count = min(len(real.labels), len(drawn.labels))
    floor, ours = (
        fidelity(unseen.features, x) for x in evenly(count, real.features, drawn.features)
    )
    return ours | {f"{name}_real": value for name, value in floor.items()}


def of_class(
    label: str, real: Examples, drawn: Examples, unseen: Examples | None
) -> dict[str, float]:
    own = [part and part.where(part.labels == label) for part in (real, drawn, unseen)]
    is_enough = all(len(part.labels) >= LEAST_OF_A_CLASS for part in own if part)
    return with_floor(*own) if is_enough else {}  # type: ignore[arg-type]


def told_apart(real: Examples, drawn: Examples) -> float | None:
    """A probe's AUC for synthetic against real, on patients that it was not trained on.

    Shared classes give as many of each, or the mix of classes alone would give the answer away.
    """
    shared = sorted(set(real.labels) & set(drawn.labels))
    rows = [[np.flatnonzero(x.labels == label) for x in (real, drawn)] for label in shared]
    rows = rows or [[np.arange(len(x.labels)) for x in (real, drawn)]]
    matched = [evenly(min(MOST_TOLD_APART // len(rows) + 1, *map(len, x)), *x) for x in rows]
    real, drawn = (
        x.where(np.concatenate(own))
        for x, own in zip((real, drawn), zip(*matched, strict=True), strict=True)
    )
    folds = np.tile(group_folds(real.labels, real.groups, FOLDS), 2)
    if len(set(folds)) < 2:
        return None
    features, is_drawn = (
        np.r_[real.features, drawn.features],
        np.arange(len(folds)) >= len(folds) / 2,
    )
    aucs = [
        roc_auc_score(
            is_drawn[test], probe_scores(features[~test], is_drawn[~test], features[test])[:, 1]
        )
        for test in (folds == fold for fold in set(folds))
    ]
    return 100 * float(np.mean(aucs))


def likeness(
    sets: Comparison, real: Examples, drawn: Examples, unseen: Examples | None
) -> dict[str, Any]:
    found: dict[str, Any] = with_floor(real, drawn, unseen)
    count = min(len(sets.real), len(sets.synthetic), MOST_DIVERSITY_SAMPLES)
    vectors = {
        "features": evenly(count, real.features, drawn.features),
        "pixels": list(map(pixel_vectors, evenly(count, sets.real.images, sets.synthetic.images))),
    }
    found |= {
        f"diversity_{name}": vendi(own) / vendi(theirs) for name, (theirs, own) in vectors.items()
    }
    return found | {"auc_told_apart": told_apart(real, drawn)}
