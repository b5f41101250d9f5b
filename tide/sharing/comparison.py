"""What `tide evaluate` compares: the frames a generator saw, frames it did not, and its images."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tide.data.folds import apart, of_unknown_patients
from tide.data.frames import Frames
from tide.data.publishers_split import parts_by_path, split_by
from tide.data.reader import Source, as_frames, shrunk, usual_side
from tide.errors import DataError, TideError
from tide.sharing.classes import Names, names_for, with_shared_classes
from tide.sharing.model import INHERITED, Model, open_model

LEAST_IMAGES = 2
LARGEST = 224  # the backbone sees no more


@dataclass(frozen=True)
class Comparison:
    """Every class has its shared name."""

    real: Frames
    synthetic: Frames
    unseen: Frames | None
    others: list[Frames]  # real frames that take part only in the audit
    names: dict[str, str]
    limits: list[str]

    @property
    def parts(self) -> dict[str, Frames | None]:
        return {"real": self.real, "synthetic": self.synthetic, "held_out": self.unseen}

    @property
    def has_ids(self) -> bool:
        return self.real.has_patients and all((self.unseen or self.real).patients)

    @property
    def audited(self) -> list[Frames]:
        return [part for part in (self.real, self.unseen, *self.others) if part]


def from_model(real: Source, model: Model) -> list[Frames]:
    """The model's own copy of its training and held-out frames, then any only to be audited."""
    split, given = model.read_split(), as_frames(real, model.card.size)
    if not split.is_among(given)[~split.held_out].all():
        raise DataError(
            f"The real frames lack some that {model.folder} was trained on. Name the same data as "
            "for `tide train`."
        )
    others, unseen = given[~split.has(given)], split.frames[split.held_out]
    inherited = [model.read_split(INHERITED).frames] if model.card.ancestors else []
    return [split.shrink_to_training(), unseen, others, *inherited]


def common_size(*sources: Source) -> int:
    """The usual size of the images in whichever set has the smaller ones."""
    if sizes := [source.size for source in sources if isinstance(source, Frames)]:
        return sizes[0]
    return min(LARGEST, *map(usual_side, sources))


def read_comparison(
    real: Source,
    synthetic: Source,
    model: str | Path | None,
    held_out: Source | None,
    given: Names | None = None,
    split: str = "",
) -> Comparison:
    if bool(model) + (held_out is not None) + bool(split) > 1:
        raise TideError("Name only one out of the model, the held-out frames and the split column.")
    limits: list[str] = []
    others: list[Frames] = []
    if model:
        opened, size = open_model(model), usual_side(synthetic)
        seen, unseen, *others = (shrunk(frames, size) for frames in from_model(real, opened))
        names = opened.names(given)
    else:
        parts = parts_by_path(real, split) if split else {}
        seen = as_frames(real, common_size(real, synthetic))
        unseen = seen[:0] if held_out is None else as_frames(held_out, seen.size)
        if split:
            seen, unseen, *others = split_by(parts, seen)
        names = names_for(seen, given)
        # A publisher's split is not the user's to mend, so there `apart` sets such frames aside.
        if not split and (shared := np.isin(unseen.fingerprints(), seen.fingerprints()).sum()):
            raise DataError(
                f"{shared} held-out frames are also among the real ones. Keep each in one."
            )
    drawn = as_frames(synthetic, seen.size)
    given_sets = {"real": seen, "synthetic": drawn} | (
        {} if held_out is None else {"held-out": unseen}
    )
    for name, frames in given_sets.items():
        if len(frames) < LEAST_IMAGES:
            raise DataError(f"Expected at least {LEAST_IMAGES} {name} images, got {len(frames)}.")
        if frames.skipped:
            limits.append(
                f"{len(frames.skipped)} {name} files were left out; `tide inspect` names them."
            )
    (seen, drawn, unseen), names = with_shared_classes(names, seen, drawn, unseen)
    seen, unseen, doubtful = apart(seen, unseen)
    if doubtful.any():
        overlap = (
            "are, or may be, those of training patients"
            if any(seen.patients)
            else "repeat training frames"
        )
        limits.append(
            f"{doubtful.sum()} held-out frames {overlap}. They were used only in the audit."
        )
    doubtful |= (~doubtful).sum() < LEAST_IMAGES
    others, unseen = [*others, unseen[doubtful]], unseen[~doubtful]
    if not unseen:
        limits.append(
            "No frames were held out, so everything is measured on frames that the generator may "
            "have seen. A generator that copies would score well: nothing follows about new "
            "frames, and membership cannot be tested. Pass --model, --held-out or --split."
        )
        if (unknown := of_unknown_patients(seen.patients)).any():
            limits.append(f"{unknown.sum()} frames have no patient id, and were only audited.")
            others, seen = [*others, seen[unknown]], seen[~unknown]
    if not seen.has_patients:
        limits.append(
            "Patient ids are missing, or all the same, so blocks of file names are kept apart "
            "instead. One person may be on both sides of a split: the AUCs may be too high and "
            "their intervals too narrow."
        )
    return Comparison(seen, drawn, unseen or None, others, names, limits)
