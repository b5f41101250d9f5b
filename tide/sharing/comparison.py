"""What `tide evaluate` compares: the frames a generator saw, frames it did not, and its images."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tide.data import layouts
from tide.data.frames import CLASSES, Frames
from tide.data.reader import as_frames, gist
from tide.errors import DataError, TideError
from tide.sharing.classes import with_safe_classes
from tide.sharing.model import open_model
from tide.text import folder_name

Source = str | Path | Frames
LEAST_IMAGES = 2


@dataclass(frozen=True)
class Comparison:
    real: Frames
    synthetic: Frames
    unseen: Frames | None
    limits: list[str]


def pictures_of(frames: Frames, mask: np.ndarray | None = None) -> np.ndarray:
    shown = 1 if mask is None else ~mask[:, :, None]
    return np.array([hash((image * shown).tobytes()) for image in frames.images])


def spelled_as(frames: Frames, classes: list[str]) -> Frames:
    spelling = {gist(form): label for label in classes for form in (folder_name(label), label)}
    if len(classes) == len(frames.class_counts) == 1:  # a lone class is only a folder's name
        return replace(frames, labels=np.full(len(frames), classes[0]))
    return replace(frames, labels=np.array([spelling.get(gist(x), x) for x in frames.labels]))


def in_two_classes(frames: Frames) -> Frames:
    """Findings as `abnormal`. Frames that are neither keep their class, and stay in the audit."""
    try:
        relabelled = layouts.normal_and_abnormal(frames)
    except DataError:
        return frames
    labels = dict(zip(relabelled.names, relabelled.labels, strict=True))
    pairs = zip(frames.names, frames.labels, strict=True)
    return replace(frames, labels=np.array([labels.get(*pair) for pair in pairs]))


def with_shared_classes(real: Frames, synthetic: Frames) -> tuple[Frames, Frames]:
    if set(map(gist, synthetic.class_counts)) == set(CLASSES) != set(map(gist, real.class_counts)):
        real = in_two_classes(real)
    return real, spelled_as(synthetic, list(real.class_counts))


def from_model(real: Source, folder: str | Path) -> tuple[Frames, Frames | None]:
    model = open_model(folder)
    split = model.read_split()
    given = pictures_of(as_frames(real, model.card.size), split.mask)
    # The model's own copy has its class names and its patients, and nothing that it never saw.
    unseen = split.frames[split.held_out]
    seen = split.shrink_to_training()
    if not np.isin(pictures_of(seen), given).all():
        raise DataError(
            f"The real frames lack some that {model.folder} was trained on, so copies of those "
            "would go unnoticed. Name the same data as for `tide train`."
        )
    return seen, unseen if len(unseen) >= LEAST_IMAGES else None


def read_comparison(
    real: Source, synthetic: Source, model: str | Path | None, held_out: Source | None
) -> Comparison:
    if model and held_out is not None:
        raise TideError("Name either the model or the held-out frames, not both.")
    limits = []
    if model:
        seen, unseen = from_model(real, model)
    else:
        seen = with_safe_classes(as_frames(real))
        unseen = None if held_out is None else as_frames(held_out, seen.size)
    drawn = as_frames(synthetic, seen.size)
    for name, frames in (("real", seen), ("synthetic", drawn), ("held-out", unseen)):
        if frames is not None and len(frames) < LEAST_IMAGES:
            raise DataError(f"Expected at least {LEAST_IMAGES} {name} images, got {len(frames)}.")
        if frames is not None and frames.skipped:
            limits.append(
                f"{len(frames.skipped)} {name} files were left out; `tide inspect` names them."
            )
    seen, drawn = with_shared_classes(seen, drawn)
    if unseen and set(CLASSES) <= set(seen.class_counts):
        unseen = in_two_classes(unseen)
    classes = list(seen.class_counts)
    if unseen is None:
        limits.append(
            "No frames were held out, so everything is measured on frames that the generator may "
            "have seen. A generator that copies would score well: nothing follows about new "
            "patients, and membership cannot be tested. Pass --model or --held-out."
        )
    else:
        unseen = spelled_as(unseen, classes)
        if held_out is not None and (
            shared := np.isin(pictures_of(unseen), pictures_of(seen)).sum()
        ):
            raise DataError(
                f"{shared} held-out frames are also among the real ones. Keep each in one."
            )
        if seen.has_patients and (both := set(seen.patients) & set(unseen.patients)):
            limits.append(
                f"{len(both)} patients have frames on both sides of the split, so the held-out "
                "frames are not those of unseen patients, and the AUCs are too high."
            )
    if not seen.has_patients:
        limits.append(
            "Patient ids are missing, or there is one patient, so blocks of file names stand in "
            "for patients. One patient may be on both sides of a split: the AUCs may be too high "
            "and their intervals too narrow. The copy threshold is the preset one."
        )
    return Comparison(seen, drawn, unseen, limits)
