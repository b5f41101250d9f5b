"""An index of frames, and how closely each image matches any of them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tide.audit.alignment import poses, similarities
from tide.audit.describer import shipped_describer
from tide.audit.in_place import InPlace
from tide.audit.light import light_of
from tide.audit.shortlist import Shortlist
from tide.data import fixed_marks
from tide.models.base import to_floats
from tide.models.trainer import on_every_core

# A copy scores this far over a usual chance match; chosen on SEE-AI's validation blocks.
OVER_CHANCE, LEAST_THRESHOLD, MOST_THRESHOLD = 0.2, 0.55, 0.8
PROBES, TWIN = 128, 0.93
SHORTLISTED, ALIGNED = 16, 3
WORTH_ALIGNING = 16  # sites that agree; with fewer, only the best frame is aligned
DESCRIBED_AT_ONCE, SEARCHED_AT_ONCE, ALIGNED_AT_ONCE = 8, 128, 16
SITE_SCALE = 127


class Matches(NamedTuple):
    nearest: np.ndarray  # for each image, the frame that it is most like
    similarity: np.ndarray  # and how much, from 0 to 1


@dataclass(frozen=True, eq=False)
class Descriptions:
    """Kept at low precision, since they are nearly as large as the frames."""

    light: Tensor
    gists: Tensor
    sites: Tensor

    @classmethod
    def of_frames(cls, frames: np.ndarray) -> "Descriptions":
        """Without any mark that they all carry, which would make each match all the rest."""
        return cls.of(frames, fixed_marks.in_frames(frames))

    @classmethod
    def of(cls, images: np.ndarray, hidden: np.ndarray | None = None) -> "Descriptions":
        network = shipped_describer()

        def describe(few: np.ndarray) -> tuple[Tensor, ...]:
            few = few if hidden is None else few * ~hidden[..., None]
            gists, sites = network(light := light_of(to_floats(few)))
            return light.half(), gists.half(), (SITE_SCALE * sites).round().char()

        def fill(start: int) -> None:
            rows = slice(start, start + DESCRIBED_AT_ONCE)
            for column, found in zip(columns, describe(images[rows]), strict=True):
                column[rows] = found

        columns = [x.new_empty(len(images), *x.shape[1:]) for x in describe(images[:1])]
        on_every_core(fill, range(0, len(images), DESCRIBED_AT_ONCE))
        return cls(*columns)

    @classmethod
    def joined(cls, parts: Sequence["Descriptions"]) -> "Descriptions":
        return cls(*map(torch.cat, zip(*(part.columns() for part in parts), strict=True)))

    @classmethod
    def of_arrays(cls, arrays: dict[str, np.ndarray]) -> "Descriptions":
        return cls(**{name: torch.from_numpy(array) for name, array in arrays.items()})

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name).numpy() for field in fields(self)}

    def columns(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.light, self.gists, self.sites

    def __len__(self) -> int:
        return len(self.light)

    def __getitem__(self, rows: slice) -> "Descriptions":
        return Descriptions(*(column[rows] for column in self.columns()))


@dataclass(frozen=True, eq=False)
class Audit:
    frames: Descriptions

    @classmethod
    def of(cls, frames: np.ndarray) -> "Audit":
        return cls(Descriptions.of_frames(frames))

    @cached_property
    def shortlist(self) -> Shortlist:
        return Shortlist(self.frames.gists)

    @cached_property
    def in_place(self) -> InPlace:
        return InPlace(self.frames.light)

    @cached_property
    def chance(self) -> float:
        """What a frame usually scores against the others' mirror images.

        A camera never sees a scene mirrored, so these matches are chance. No patient id is used,
        so no wrong id, and no frame filed twice, can raise it.
        """
        probes = self.frames[:: -(-len(self.frames) // PROBES)]
        scores = self.closest(probes, only_mirrored=True)[1].max(1)
        was_flipped = (scores > TWIN).mean() > 0.1  # by whoever enlarged the set
        return 0.0 if was_flipped else float(np.median(scores))

    @property
    def threshold(self) -> float:
        return round(min(max(self.chance + OVER_CHANCE, LEAST_THRESHOLD), MOST_THRESHOLD), 2)

    def aligned(
        self, asked: Descriptions, listed: Tensor, count: int, only_mirrored: bool
    ) -> tuple[Tensor, Tensor]:
        """Of each image's listed frames, those whose sites agree best; and their similarity."""
        fits = [
            poses(own, self.frames.sites[row]) for own, row in zip(asked.sites, listed, strict=True)
        ]
        pose, support = map(torch.stack, zip(*fits, strict=True))
        if only_mirrored:
            support = support * (pose[:, :, :2].det() < 0)
        best = support.argsort(dim=1, descending=True, stable=True)[:, :count]
        pose, frames = pose[torch.arange(len(best))[:, None], best], listed.gather(1, best)
        support, found = support.gather(1, best), torch.zeros(best.shape)
        tried = support >= WORTH_ALIGNING
        tried[:, 0] = True
        images = asked.light[tried.nonzero()[:, 0]].float()
        found[tried] = similarities(images, self.frames.light[frames[tried]].float(), pose[tried])
        return frames, found * (support > 0)

    def closest(
        self, asked: Descriptions, count: int = ALIGNED, only_mirrored: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """[images, count]: each image's likeliest frames, and its similarity to each."""
        shortlist = self.shortlist
        share = min(SEARCHED_AT_ONCE, -(-len(asked) // torch.get_num_threads()))

        def search(start: int) -> list[tuple[Tensor, Tensor]]:
            own = asked[start : start + share]
            listed = shortlist.nearest(own.gists, SHORTLISTED)
            parts = (slice(i, i + ALIGNED_AT_ONCE) for i in range(0, len(own), ALIGNED_AT_ONCE))
            return [self.aligned(own[rows], listed[rows], count, only_mirrored) for rows in parts]

        found = [
            pair for part in on_every_core(search, range(0, len(asked), share)) for pair in part
        ]
        frames, scores = (torch.cat(column).numpy() for column in zip(*found, strict=True))
        return frames, scores

    def match(self, images: np.ndarray | Descriptions) -> Matches:
        asked = images if isinstance(images, Descriptions) else Descriptions.of(images)
        found = self.closest(asked), self.in_place.closest(asked.light)
        frames, scores = (np.column_stack(parts) for parts in zip(*found, strict=True))
        return Matches(frames[np.arange(len(frames)), scores.argmax(1)], scores.max(1))

    def flags(self, images: np.ndarray | Descriptions) -> np.ndarray:
        return self.match(images).similarity >= self.threshold
