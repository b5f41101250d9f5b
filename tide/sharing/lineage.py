"""A model that starts from another's weights, and so may remember that one's frames too."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tide.data.folds import apart
from tide.data.frames import Frames
from tide.data.reader import gist
from tide.errors import TideError
from tide.experiments import generation
from tide.experiments.checkpoints import as_arrays, as_tensors
from tide.experiments.store import Result
from tide.models.swell import Swell
from tide.profiles import SWELL
from tide.sharing.model import INHERITED, START, Model, Split, open_model

SCRATCH = "scratch"


@dataclass(frozen=True)
class Parent:
    model: Model

    @cached_property
    def split(self) -> Split:
        """Its own frames, and those of every model before it."""
        own = self.model.read_split()
        if not self.model.card.ancestors:
            return own
        earlier = self.model.read_split(INHERITED)
        held, originals = np.r_[earlier.held_out, own.held_out], (earlier.originals, own.originals)
        return Split(earlier.frames.followed_by(own.frames), held, own.mask, np.hstack(originals))

    @property
    def ancestors(self) -> list[dict[str, Any]]:
        """As its child's card lists them."""
        card = self.model.card
        own = {"frames": sum(card.classes.values()), "searched": card.with_text is not None}
        return [*card.ancestors, own | {"weights": self.model.fingerprint}]

    def may_know(self, frames: Frames) -> np.ndarray:
        return apart(self.split.frames[~self.split.held_out], frames)[2]

    def class_mixing(self, classes: list[str]) -> np.ndarray:
        """A class starts as its namesake, or else as the mean class; never as a thin one."""
        drawable = np.array([not self.model.support[c].thin for c in self.model.card.classes])
        theirs = np.array([gist(label) for label in self.model.card.classes])
        namesakes = [drawable & (theirs == gist(label)) for label in classes]
        rows = np.stack([row if row.any() else drawable for row in namesakes])
        return rows / rows.sum(1, keepdims=True)

    def hand_down(self, child: Model, frames: Frames) -> None:
        classes = list(frames.class_counts)
        network = generation.build(self.model.card.recipe, frames.size, len(classes))
        assert isinstance(network, Swell)
        network.prepare(frames.images, frames.indices(classes))
        mixing = torch.tensor(self.class_mixing(classes), dtype=torch.float32)
        network.adopt(as_tensors(self.model.weights[0]), mixing)
        child.slot(START).save(Result(as_arrays(network.state_dict())))
        child.save_split(self.split, INHERITED)


def parent_named(source: str | Path | None, method: str | None, size: int | None) -> Parent | None:
    if source in (None, SCRATCH):
        return None
    model = open_model(source)
    if {model.card.method, method or SWELL} != {SWELL}:
        raise TideError("Only Swell can start from another model, and that must be a Swell too.")
    if size not in (None, model.card.size):
        raise TideError(
            f"{model.folder} draws at {model.card.size} px, so the size cannot be {size}."
        )
    _ = model.weights  # an unfinished model is refused before any frame is read
    if all(support.thin for support in model.support.values()):
        raise TideError(
            f"Every class of {model.folder} rests on one or two patients or scenes, and a model "
            "that starts from it could show them. Train from scratch."
        )
    return Parent(model)


def refuse_other_start(model: Model, source: str | Path | None) -> None:
    before = model.card.ancestors[-1]["weights"] if model.card.ancestors else SCRATCH
    if source and before != (source if source == SCRATCH else open_model(source).fingerprint):
        raise TideError(
            f"{model.folder} was not started from {source}. Resume it without --from, or name a "
            "new folder."
        )
