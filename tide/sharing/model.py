"""A model folder: weights, with the frames, split and audit index that they came from."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tide.atomic import read_versioned, write_atomically
from tide.data.frames import TEXT_COLUMNS, Frames
from tide.errors import TideError
from tide.experiments.generation import restore
from tide.experiments.store import Result, Slot
from tide.metrics.audit import Audit
from tide.metrics.copies import CopyIndex
from tide.models.base import Generator
from tide.profiles import Recipe
from tide.schedule import Schedule

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("shipped")


@dataclass(frozen=True)
class Card:
    """`model.json`. It names no file and no patient, so a datasheet may quote all of it."""

    method: str
    recipe: Recipe
    size: int
    classes: dict[str, int]  # the training frames of each
    patients: int
    held_out: int
    masked: float  # the share of each frame that was blacked out
    minutes: float | None = None
    release: dict[str, Any] | None = None  # only of weights that come without an audit index


@dataclass(frozen=True, eq=False)
class Split:
    frames: Frames
    held_out: np.ndarray  # True for each frame that the generator never sees
    mask: np.ndarray  # the overlays, already black in `frames`

    def shrink_to_training(self) -> Frames:
        """The held-out frames are overwritten."""
        return self.frames.shrink_to(~self.held_out)


@dataclass(frozen=True)
class Model:
    folder: Path

    def slot(self, name: str) -> Slot:
        return Slot(self.folder / f"{name}.safetensors")

    def read(self, name: str) -> Result:
        if (result := self.slot(name).load()) is None:
            raise TideError(
                f"{self.slot(name).path} is missing or damaged. If training was interrupted, run "
                "the same `tide train` again."
            )
        return result

    @property
    def exists(self) -> bool:
        return (self.folder / "model.json").is_file()

    @cached_property
    def card(self) -> Card:
        if not self.exists:
            raise TideError(f"{self.folder} is not a model: expected a folder from `tide train`.")
        content = read_versioned(self.folder / "model.json", FORMAT_VERSION)
        recipe = content.pop("recipe")
        schedule = Schedule(**recipe["schedule"] | {"betas": tuple(recipe["schedule"]["betas"])})
        return Card(recipe=Recipe(**recipe | {"schedule": schedule}), **content)

    def save_card(self, card: Card) -> None:
        content = {"format_version": FORMAT_VERSION, **asdict(card)}
        write_atomically(self.folder / "model.json", json.dumps(content, indent=1) + "\n")

    def read_split(self) -> Split:
        """Read anew each time, so that the caller may shrink or drop it."""
        saved = self.read("frames")
        labels, patients, names = (np.array(saved.facts[column]) for column in TEXT_COLUMNS)
        frames = Frames(saved.arrays["images"], labels, patients, names)
        return Split(frames, saved.arrays["held_out"], saved.arrays["mask"])

    def save_split(self, split: Split) -> None:
        arrays = {"images": split.frames.images, "held_out": split.held_out, "mask": split.mask}
        texts = {column: getattr(split.frames, column).tolist() for column in TEXT_COLUMNS}
        self.slot("frames").save(Result(arrays, texts))

    @cached_property
    def audit(self) -> Audit | None:
        """None only for the shipped weights: any other model without its index draws nothing."""
        if self.folder == SHIPPED:
            return None
        saved = self.read("audit")
        views = saved.arrays["views"].view(np.complex64)
        return Audit(CopyIndex(saved.arrays["whitening"], views), **saved.facts)

    def save_audit(self, audit: Audit) -> None:
        arrays = {"whitening": audit.index.whitening, "views": audit.index.views.view(np.float32)}
        facts = {"threshold": audit.threshold, "calibrated": audit.calibrated}
        self.slot("audit").save(Result(arrays, facts))

    @cached_property
    def generators(self) -> dict[str, Generator]:
        card = self.card
        count = 1 if card.recipe.conditional else len(card.classes)
        trained = [self.read(f"weights-{index}") for index in range(count)]
        crops = self.read_split().shrink_to_training() if card.recipe.network == "tsgan" else None
        return restore(card.recipe, card.size, trained, list(card.classes), crops)


def open_model(folder: str | Path | None = None) -> Model:
    """By default, the Swell that ships with the package."""
    return Model(Path(folder).expanduser().resolve() if folder else SHIPPED)
