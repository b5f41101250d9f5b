"""A model folder: weights, with the frames, split and audit index that they came from."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tide.atomic import read_versioned, write_atomically
from tide.audit.index import Audit, Descriptions
from tide.data import fixed_marks
from tide.data.frames import TEXT_COLUMNS, Frames
from tide.data.overlays import painted_over
from tide.data.reader import with_one_id_each
from tide.errors import TideError
from tide.experiments.generation import restore
from tide.experiments.store import Result, Slot
from tide.models.base import Generator
from tide.profiles import MEMORISER, TITLES, Recipe
from tide.revisions import REVISIONS
from tide.schedule import Schedule
from tide.sharing.classes import Names, checked, mapping_table, shared_names
from tide.sharing.support import Support, support_of

FORMAT_VERSION = 3
DRAWS = 32  # images in which a generator's fixed pixels are looked for
SHIPPED = Path(__file__).with_name("shipped")
FRAMES, INHERITED, START = "frames", "inherited", "start"  # the last two come from a parent


@dataclass(frozen=True)
class Card:
    """`model.json`. Its classes are as they were filed, so they may name a patient."""

    method: str
    recipe: Recipe
    size: int
    classes: dict[str, int]  # the training frames of each
    patients: int
    held_out: int
    masked: float  # the share of each frame that was blacked out
    minutes: float | None = None
    release: dict[str, Any] | None = None  # only of weights that come without an audit index
    with_text: int | None = None  # frames with text painted over; None if none was looked for
    names: dict[str, str] = field(default_factory=dict)  # settled for sharing, by class
    ancestors: list[dict[str, Any]] = field(default_factory=list)  # the earliest first

    @property
    def title(self) -> str:
        return TITLES[MEMORISER if self.recipe.network == MEMORISER else self.method]


def upgraded(content: dict[str, Any], version: int) -> dict[str, Any]:
    """Up to format 2, both compact VAEs were the network that is now the memoriser."""
    recipe = content["recipe"]
    if version <= 2 and recipe["network"] in ("compact-tide", "compact-endovae"):
        options = recipe["options"] | {"plain": recipe["network"] == "compact-endovae"}
        return content | {"recipe": recipe | {"network": MEMORISER, "options": options}}
    return content


@dataclass(frozen=True, eq=False)
class Split:
    frames: Frames
    held_out: np.ndarray  # True for each frame that the generator never sees
    mask: np.ndarray  # what is black in every one of `frames`
    originals: np.ndarray  # their fingerprints under that mask, before any text was painted over

    def shrink_to_training(self) -> Frames:
        """The held-out frames are overwritten."""
        return self.frames.shrink_to(~self.held_out)

    def has(self, frames: Frames) -> np.ndarray:
        return np.isin(frames.fingerprints(self.mask), self.originals)

    def is_among(self, frames: Frames) -> np.ndarray:
        return np.isin(self.originals, frames.fingerprints(self.mask))


@dataclass(frozen=True)
class Model:
    folder: Path
    fixed: dict[str, np.ndarray] = field(default_factory=dict, compare=False)  # by class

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
        content = read_versioned(self.folder / "model.json", FORMAT_VERSION, upgraded)
        recipe = content.pop("recipe")
        schedule = Schedule(**recipe["schedule"] | {"betas": tuple(recipe["schedule"]["betas"])})
        return Card(recipe=Recipe(**recipe | {"schedule": schedule}), **content)

    def save_card(self, card: Card) -> None:
        content = {"format_version": FORMAT_VERSION, **asdict(card)}
        write_atomically(self.folder / "model.json", json.dumps(content, indent=1) + "\n")

    def read_split(self, name: str = FRAMES) -> Split:
        """Read anew each time, so that the caller may shrink or drop it."""
        saved = self.read(name)
        labels, patients, names = (np.array(saved.facts[column]) for column in TEXT_COLUMNS)
        frames = Frames(saved.arrays["images"], labels, patients, names)
        originals = saved.arrays.get("originals")
        if originals is None:  # format 1 changed no pixel outside the mask
            originals = frames.fingerprints()
        return Split(frames, saved.arrays["held_out"], saved.arrays["mask"], originals)

    def save_split(self, split: Split, name: str = FRAMES) -> None:
        arrays = {part: getattr(split, part) for part in ("held_out", "mask", "originals")}
        texts = {column: getattr(split.frames, column).tolist() for column in TEXT_COLUMNS}
        self.slot(name).save(Result(arrays | {"images": split.frames.images}, texts))

    def names(self, given: Names | None = None) -> dict[str, str]:
        """What each class is called in anything that is shared; `classes.csv` keeps the list."""
        classes = self.card.classes
        names = shared_names(classes, self.card.names | checked(given, classes))
        if any(label != name for label, name in names.items()) and self.folder != SHIPPED:
            with suppress(OSError):  # a model may lie in a read-only folder
                write_atomically(self.folder / "classes.csv", mapping_table(names))
        return names

    @cached_property
    def index(self) -> Result:
        """What the filters need of the frames. It is built again if it is lost or outdated."""
        slot, revision = self.slot("index"), REVISIONS["audit"]
        if (saved := slot.load()) and saved.facts["revision"] == revision:
            return saved
        split = self.read_split()
        parts = [split, self.read_split(INHERITED)] if self.card.ancestors else [split]
        described = [
            Descriptions.of_frames(part.frames.images) for part in parts
        ]  # held out or not
        seen = with_one_id_each(split.shrink_to_training())
        support = {label: support_of(seen, label) for label in self.card.classes}
        built = Result(
            Descriptions.joined(described).arrays(), {"revision": revision, "support": support}
        )
        with suppress(OSError):
            slot.save(built)
        return built

    @cached_property
    def audit(self) -> Audit | None:
        """None only for the shipped weights, which come without their frames."""
        return None if self.folder == SHIPPED else Audit(Descriptions.of_arrays(self.index.arrays))

    @cached_property
    def support(self) -> dict[str, Support]:
        found = {} if self.folder == SHIPPED else self.index.facts["support"]
        return {label: Support(*values) for label, values in found.items()}

    @property
    def weight_names(self) -> list[str]:
        count = 1 if self.card.recipe.conditional else len(self.card.classes)
        return [f"weights-{index}" for index in range(count)]

    @cached_property
    def weights(self) -> list[Result]:
        return list(map(self.read, self.weight_names))

    @property
    def steps(self) -> int:
        """Those that its training took. Shipped weights come without their history."""
        taken = [part.facts["history"][-1]["step"] for part in self.weights if part.facts]
        return max(taken, default=self.card.recipe.schedule.steps)

    @property
    def fingerprint(self) -> str:
        arrays = (part.arrays[name] for part in self.weights for name in sorted(part.arrays))
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]

    @cached_property
    def generators(self) -> dict[str, Generator]:
        card = self.card
        crops = self.read_split().shrink_to_training() if card.recipe.network == "tsgan" else None
        return restore(card.recipe, card.size, self.weights, list(card.classes), crops)

    def draw(self, label: str, noise: np.ndarray) -> np.ndarray:
        """Images, not yet audited, with whatever is the same in all of them painted over.

        Some generators add the mean frame back, and any can learn a mark that never moves. Finding
        such pixels in the images serves every network, stored ones too.
        """
        if label not in self.fixed:
            self.fixed[label] = fixed_marks.in_generated(self.generators[label].sample(DRAWS, 0))
        images = self.generators[label].images_from(noise)
        return np.stack([painted_over(image, self.fixed[label]) for image in images])


def open_model(folder: str | Path | None = None) -> Model:
    """By default, the Swell that ships with the package."""
    return Model(Path(folder).expanduser().resolve() if folder else SHIPPED)
