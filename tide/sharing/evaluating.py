"""`tide evaluate`: the usefulness, fidelity, diversity and copies of any generator's images."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tide import paths
from tide.atomic import new_folder, refuse_used
from tide.data.folds import separate_groups
from tide.errors import UnavailableError
from tide.metrics.audit import NO_GUARANTEE, Audit
from tide.metrics.bootstrap import estimate, resampled_auc
from tide.metrics.copies import Matches
from tide.metrics.fidelity import fidelity
from tide.metrics.vendi import pixel_vectors, vendi
from tide.models.backbones import extract_features, fetch_weights
from tide.names import BACKBONE_TITLES, DINO, STAND_IN
from tide.sharing import evaluation_report
from tide.sharing.comparison import Comparison, Source, read_comparison
from tide.sharing.usefulness import Examples, usefulness

FEW_IMAGES = 50
MOST_DIVERSITY_SAMPLES = 1024


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any]  # as in evaluation.json
    folder: Path

    def __str__(self) -> str:
        return evaluation_report.summary(self.figures)


def copies(sets: Comparison, audit: Audit, matches: Matches) -> dict[str, Any]:
    flagged = matches.similarity >= audit.threshold
    found = {
        "copy_rate": float(flagged.mean()),
        "copies": int(flagged.sum()),
        "copy_threshold": audit.threshold,
        "copy_rate_held_out": None,
        "membership_auc": None,
    }
    if sets.unseen is None:
        return found
    outsiders = audit.index.over(sets.unseen.images).match(sets.synthetic.images).exposure
    parts = {"seen": sets.real, "unseen": sets.unseen}
    groups = [
        f"{side} {group}" for side, frames in parts.items() for group in separate_groups(frames)
    ]
    members = np.arange(len(groups)) < len(sets.real)
    auc = estimate(resampled_auc(members, np.r_[matches.exposure, outsiders], np.array(groups)))
    return found | {
        "copy_rate_held_out": float(audit.flags(sets.unseen.images).mean()),
        "membership_auc": auc.value,
        "membership_auc_interval": auc[1:],
    }


def evenly(count: int, *sets: np.ndarray) -> list[np.ndarray]:
    return [x[np.linspace(0, len(x) - 1, count).astype(int)] for x in sets]


def likeness(
    sets: Comparison, real: np.ndarray, drawn: np.ndarray, unseen: np.ndarray | None
) -> dict[str, Any]:
    """Distances and Vendi scores depend on the number of samples, so both sets give the same."""
    count = min(len(real), len(drawn))
    if unseen is None:
        found = fidelity(real, drawn)
    else:
        floor, ours = (fidelity(unseen, x) for x in evenly(count, real, drawn))
        found = ours | {f"{name}_real": value for name, value in floor.items()}
    count = min(count, MOST_DIVERSITY_SAMPLES)
    pixels = map(pixel_vectors, evenly(count, sets.real.images, sets.synthetic.images))
    for name, (theirs, own) in (("features", evenly(count, real, drawn)), ("pixels", pixels)):
        found[f"diversity_{name}"] = vendi(own) / vendi(theirs)
    return found


def available(backbone: str, limits: list[str]) -> str:
    try:
        fetch_weights(backbone, download=True)
    except UnavailableError as error:
        limits.append(f"{error} Random features stand in: only the copy audit can be relied on.")
        return STAND_IN
    return backbone


def evaluate(
    real: Source,
    synthetic: Source,
    out: str | Path | None = None,
    model: str | Path | None = None,
    held_out: Source | None = None,
    backbone: str = DINO,
) -> Evaluation:
    """Write `report.html`, `evaluation.json` and `private/` into `out`."""
    folder = refuse_used(Path(out) if out else paths.unused(paths.output_root() / "evaluation"))
    sets = read_comparison(real, synthetic, model, held_out)
    limits, seen = sets.limits, sets.real
    parts = {"real": seen, "synthetic": sets.synthetic, "held_out": sets.unseen}
    if min(len(frames) for frames in parts.values() if frames) < FEW_IMAGES:
        limits.append(f"A set has under {FEW_IMAGES} images, so every figure is rough.")
    backbone = available(backbone, limits)
    examples = [
        Examples.of(frames, extract_features(backbone, frames.images)) if frames else None
        for frames in parts.values()
    ]
    theirs, ours, unseen = examples
    assert theirs and ours
    audit = Audit.of(seen.images, seen.patients if seen.has_patients else None)
    matches = audit.index.match(sets.synthetic.images)
    figures = {
        **{f"{name}_images": len(frames or ()) for name, frames in parts.items()},
        "size": seen.size,
        "backbone": BACKBONE_TITLES[backbone],
        **usefulness(theirs, ours, unseen, limits),
        **likeness(sets, theirs.features, ours.features, unseen.features if unseen else None),
        **copies(sets, audit, matches),
        "limits": [*limits, NO_GUARANTEE],
    }
    # An interval that no resampling could fill is NaN, which JSON lacks.
    figures = json.loads(json.dumps(figures), parse_constant=lambda _: None)
    with new_folder(folder) as staging:
        (staging / "evaluation.json").write_text(json.dumps(figures, indent=2) + "\n")
        evaluation_report.write_page(staging, figures, matches.similarity)
        evaluation_report.write_private(staging / "private", sets, matches, audit.threshold)
    return Evaluation(figures, folder)
