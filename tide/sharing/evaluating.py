"""`tide evaluate`: the usefulness, fidelity, diversity and copies of any generator's images."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tide import paths
from tide.atomic import new_folder, refuse_used
from tide.audit import NO_GUARANTEE
from tide.audit.index import Audit, Descriptions, Matches
from tide.data.folds import separate_groups
from tide.data.reader import Source
from tide.metrics.fidelity import fidelity
from tide.metrics.jackknife import estimate_percentage, jackknifed_auc
from tide.metrics.vendi import pixel_vectors, vendi
from tide.models.backbones import extract_features, why_unavailable
from tide.names import BACKBONE_TITLES, DINO, RANDOM_FEATURES
from tide.sharing import evaluation_report
from tide.sharing.classes import Names
from tide.sharing.comparison import Comparison, read_comparison
from tide.sharing.generating import Generated
from tide.sharing.support import support_of
from tide.sharing.usefulness import Examples, usefulness

FEW_IMAGES = 50
MOST_DIVERSITY_SAMPLES = 1024
ONLY_THE_AUDIT = "Random features were used, so there is no verdict: rely only on the copy audit."


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any]  # as in evaluation.json
    folder: Path
    names: dict[str, str]  # private: each class as it was filed, and as the report calls it

    def __repr__(self) -> str:
        return evaluation_report.summary(self.figures)


def copies(sets: Comparison) -> tuple[dict[str, Any], Matches]:
    """Images are audited against every real frame, whether or not the generator saw it."""
    parts = [Descriptions.of_frames(frames.images) for frames in sets.audited]
    drawn = Descriptions.of(sets.synthetic.images)
    audit = Audit(Descriptions.joined(parts))
    matches = audit.match(drawn)
    flagged = matches.similarity >= audit.threshold
    found = {
        "copy_rate": float(flagged.mean()),
        "copies": int(flagged.sum()),
        "copy_threshold": audit.threshold,
        "copy_rate_held_out": None,
        "membership_auc": None,
    }
    if sets.unseen is None:
        return found, matches
    sides = {"seen": sets.real, "unseen": sets.unseen}
    groups = [f"{side} {g}" for side, frames in sides.items() for g in separate_groups(frames)]
    exposure = Audit(drawn).match(audit.frames[: len(groups)]).similarity
    members = np.arange(len(groups)) < len(sets.real)
    auc = estimate_percentage(jackknifed_auc(members, exposure, np.array(groups)))
    alarms = Audit(parts[0]).match(parts[1]).similarity >= audit.threshold
    return found | {
        "copy_rate_held_out": float(alarms.mean()),
        "membership_auc": auc.value,
        "membership_auc_interval": auc[1:],
    }, matches


def class_support(sets: Comparison, limits: list[str]) -> dict[str, Any]:
    found = {label: support_of(sets.real, label) for label in sets.real.class_counts}
    limits += (
        f"The class {label} is thin: {support.thin}. Its images may show that patient without "
        "being copies."
        for label, support in found.items()
        if support.thin and label in sets.synthetic.class_counts
    )
    return {label: support._asdict() for label, support in found.items()}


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


def evaluate(
    real: Source,
    synthetic: Source | Generated,
    out: str | Path | None = None,
    model: str | Path | None = None,
    held_out: Source | None = None,
    backbone: str = DINO,
    names: Names | None = None,
) -> Evaluation:
    """Write `report.html`, `evaluation.json` and `private/` into `out`."""
    folder = refuse_used(Path(out) if out else paths.unused(paths.output_root() / "evaluation"))
    drawn = synthetic.frames if isinstance(synthetic, Generated) else synthetic
    sets = read_comparison(real, drawn, model, held_out, names)
    limits, seen = sets.limits, sets.real
    parts = {"real": seen, "synthetic": sets.synthetic, "held_out": sets.unseen}
    if min(len(frames) for frames in parts.values() if frames) < FEW_IMAGES:
        limits.append(f"A set has under {FEW_IMAGES} images, so every figure is rough.")
    if reason := why_unavailable(backbone):
        limits.append(f"{reason} {ONLY_THE_AUDIT}")
        backbone = RANDOM_FEATURES
    examples = [
        Examples.of(frames, extract_features(backbone, frames.images)) if frames else None
        for frames in parts.values()
    ]
    theirs, ours, unseen = examples
    assert theirs and ours
    copied, matches = copies(sets)
    figures = {
        **{f"{name}_images": len(frames or ()) for name, frames in parts.items()},
        "size": seen.size,
        "backbone": BACKBONE_TITLES[backbone],
        **usefulness(theirs, ours, unseen, limits, backbone != RANDOM_FEATURES),
        **likeness(sets, theirs.features, ours.features, unseen.features if unseen else None),
        **copied,
        "classes": class_support(sets, limits),
        "limits": [*limits, NO_GUARANTEE],
    }
    # An interval that rests on one patient is NaN, which JSON lacks.
    figures = json.loads(json.dumps(figures), parse_constant=lambda _: None)
    with new_folder(folder) as staging:
        (staging / "evaluation.json").write_text(json.dumps(figures, indent=2) + "\n")
        evaluation_report.write_page(staging, figures, matches.similarity)
        evaluation_report.write_private(
            staging / "private", sets, matches, copied["copy_threshold"]
        )
    return Evaluation(figures, folder, sets.names)
