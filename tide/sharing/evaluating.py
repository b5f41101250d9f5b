"""`tide evaluate`: the usefulness, fidelity, diversity and copies of any generator's images."""

import json
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from tide import paths
from tide.atomic import new_folder, refuse_used
from tide.audit import NO_GUARANTEE
from tide.audit.index import Audit, Descriptions, Matches
from tide.data.folds import separate_groups
from tide.data.reader import Source
from tide.data.sources import listing_of
from tide.metrics.jackknife import estimate_percentage, jackknifed_auc
from tide.models.backbones import extract_features, why_unavailable
from tide.names import BACKBONE_TITLES, DINO, RANDOM_FEATURES
from tide.sharing import checksums, evaluation_report
from tide.sharing.classes import Names
from tide.sharing.comparison import Comparison, read_comparison
from tide.sharing.generating import Generated
from tide.sharing.likeness import likeness, of_class
from tide.sharing.plain_verdict import plain_verdict
from tide.sharing.support import Support, support_of
from tide.sharing.usefulness import Examples, usefulness

FEW_IMAGES = 50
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


def class_figures(sets: Comparison, label: str, flagged: np.ndarray) -> dict[str, Any]:
    counts = {
        f"{name}_images": int((x.labels == label).sum()) if x else 0
        for name, x in sets.parts.items()
    }
    support = support_of(sets.real, label) if counts["real_images"] else Support(0, 0, 0.0, "")
    return (
        support._asdict() | counts | {"copies": int(flagged[sets.synthetic.labels == label].sum())}
    )


def checksum_of(synthetic: Source | Generated) -> str | None:
    """None for images that are not a set of files."""
    if isinstance(synthetic, Generated):
        return synthetic.checksum if synthetic.is_whole_set else None
    if not isinstance(synthetic, str | Path):
        return None
    return checksums.of_set(checksums.listed(listing_of(synthetic).files()))


def evaluate(
    real: Source,
    synthetic: Source | Generated,
    out: str | Path | None = None,
    model: str | Path | None = None,
    held_out: Source | None = None,
    backbone: str = DINO,
    names: Names | None = None,
    split: str = "",
) -> Evaluation:
    """Write `report.html`, `evaluation.json` and `private/` into `out`."""
    folder = refuse_used(Path(out) if out else paths.unused(paths.output_root() / "evaluation"))
    drawn = synthetic.frames if isinstance(synthetic, Generated) else synthetic
    sets = read_comparison(real, drawn, model, held_out, names, split)
    limits, parts = sets.limits, sets.parts
    if min(len(frames) for frames in parts.values() if frames) < FEW_IMAGES:
        limits.append(f"A set has under {FEW_IMAGES} images, so every figure is rough.")
    if reason := why_unavailable(backbone):
        limits.append(f"{reason} {ONLY_THE_AUDIT}")
        backbone = RANDOM_FEATURES
    examples = [
        Examples.of(frames, extract_features(backbone, frames.images, quick=True))
        if frames
        else None
        for frames in parts.values()
    ]
    theirs, ours, unseen = examples
    assert theirs and ours
    copied, matches = copies(sets)
    flagged, is_pretrained = (
        matches.similarity >= copied["copy_threshold"],
        backbone != RANDOM_FEATURES,
    )
    unit = "patient" if sets.has_ids else "block"
    useful, aucs = usefulness(theirs, ours, unseen, limits, is_pretrained, unit)
    figures = {
        **{f"{name}_images": len(frames or ()) for name, frames in parts.items()},
        "checksum": checksum_of(synthetic),
        "date": date.today().isoformat(),
        "size": sets.real.size,
        "backbone": BACKBONE_TITLES[backbone],
        "has_patient_ids": sets.has_ids,
        **useful,
        **likeness(sets, theirs, ours, unseen),
        **copied,
        "classes": {
            label: class_figures(sets, label, flagged)
            | aucs.get(label, {})
            | of_class(label, theirs, ours, unseen)
            for label in sorted({*sets.real.class_counts, *sets.synthetic.class_counts})
        },
        "limits": [*limits, NO_GUARANTEE],
    }
    figures = {"summary": plain_verdict(figures, is_pretrained)} | figures
    # An interval that rests on one patient is NaN, which JSON lacks.
    figures = json.loads(json.dumps(figures), parse_constant=lambda _: None)
    with new_folder(folder) as staging:
        (staging / "evaluation.json").write_text(json.dumps(figures, indent=2) + "\n")
        evaluation_report.write_page(staging, figures, matches.similarity, sets.synthetic, flagged)
        evaluation_report.write_private(
            staging / "private", sets, matches, copied["copy_threshold"]
        )
    return Evaluation(figures, folder, sets.names)
