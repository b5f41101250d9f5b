"""A model that starts from another's weights, and so may remember that one's frames too."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tide.data.folds import apart
from tide.data.frames import Frames
from tide.data.reader import Source, gist, usual_side
from tide.errors import TideError
from tide.experiments import generation
from tide.experiments.checkpoints import as_arrays, as_tensors
from tide.experiments.store import Result
from tide.models.codec import SIZE
from tide.models.swell import ConditionalFlow
from tide.names import BASE
from tide.profiles import ADAPTING, LAPTOP, LATENT_SWELL, SWELL, Recipe
from tide.sharing.model import INHERITED, SHIPPED, START, Model, Split, open_model

SCRATCH = "scratch"


@dataclass(frozen=True)
class Parent:
    model: Model

    @cached_property
    def split(self) -> Split | None:
        """Its own frames, and those of every model before it."""
        if self.model.is_shipped:
            return None
        own = self.model.read_split()
        if not self.model.card.inherits_frames:
            return own
        earlier = self.model.read_split(INHERITED)
        held, originals = np.r_[earlier.held_out, own.held_out], (earlier.originals, own.originals)
        return Split(earlier.frames.followed_by(own.frames), held, own.mask, np.hstack(originals))

    @property
    def ancestors(self) -> list[dict[str, Any]]:
        """As its child's card lists them."""
        card = self.model.card
        own = {"frames": sum(card.classes.values()), "searched": card.with_text is not None}
        released = {"release": card.release} if card.release else {}
        return [*card.ancestors, own | {"weights": self.model.fingerprint} | released]

    @property
    def recipe(self) -> Recipe:
        """Its child's."""
        own = self.model.card.recipe
        usual = ADAPTING if own.network == LATENT_SWELL else LAPTOP.generators[SWELL]
        return replace(usual, options=own.options)

    def may_know(self, frames: Frames) -> np.ndarray:
        if not self.split:
            return np.zeros(len(frames), bool)
        return apart(self.split.frames[~self.split.held_out], frames)[2]

    def class_mixing(self, classes: list[str]) -> np.ndarray:
        """A class starts as its namesake, or else as the mean class; never as a thin one."""
        thin = [label for label, support in self.model.support.items() if support.thin]
        drawable = np.array([label not in thin for label in self.model.card.classes])
        theirs = np.array([gist(label) for label in self.model.card.classes])
        namesakes = [drawable & (theirs == gist(label)) for label in classes]
        rows = np.stack([row if row.any() else drawable for row in namesakes])
        return rows / rows.sum(1, keepdims=True)

    def first_weights(self, frames: Frames, classes: Sequence[str]) -> Result:
        network = generation.build(self.recipe, frames.size, len(classes))
        assert isinstance(network, ConditionalFlow)
        mixing = torch.tensor(self.class_mixing(list(classes)), dtype=torch.float32)
        earlier = as_tensors(self.model.weights[0])
        network.adopt(earlier, mixing, frames.images, frames.indices(classes))
        return Result(as_arrays(network.state_dict()))

    def hand_down(self, child: Model, frames: Frames) -> None:
        child.slot(START).save(self.first_weights(frames, list(frames.class_counts)))
        if self.split:
            child.save_split(self.split, INHERITED)

    def size_for(self, data: Source, asked: int | None) -> int:
        """Shipped weights serve any size up to their own. Another model's frames fix the size."""
        own = self.model.card.size
        if asked and (asked > own if self.model.is_shipped else asked != own):
            raise TideError(
                f"{self.model.folder} draws at {own} px, so the size cannot be {asked}."
            )
        return asked or (min(own, usual_side(data)) if self.model.is_shipped else own)


def parent_named(source: str | Path | None, method: str | None, size: int | None) -> Parent | None:
    """By default the base, wherever it can serve."""
    can_use_base = method in (None, SWELL) and (size or 0) <= SIZE
    if source == SCRATCH or not (source or can_use_base):
        return None
    model = open_model(source) if source else Model(SHIPPED / BASE)
    if {model.card.method, method or SWELL} != {SWELL}:
        raise TideError("Only Swell can start from another model, and that must be a Swell too.")
    _ = model.weights  # an unfinished model is refused before any frame is read
    if model.support and all(support.thin for support in model.support.values()):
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
