"""A model's endless images, less those that copy a frame or show text."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tide.data.lettering import SUSPICION, text_in
from tide.data.reader import gist
from tide.errors import TideError
from tide.sharing.classes import Names
from tide.sharing.model import Model

BATCH = 16  # always whole, since rounding depends on a batch's size
TRIAL, LEAST_PASSING = 160, 0.03
COPY, TEXT = "a copy", "text"
REMEDIES = {
    COPY: "match a training frame. The model has learned its frames by heart, or they are too "
    "alike to tell from new images. Train on more patients, or for fewer minutes.",
    TEXT: "show text. The model has learned it from its frames. Train a new one, without "
    "--keep-overlays.",
}


def class_order(weights: Mapping[str, int], before: Mapping[str, int]) -> Iterator[str]:
    """Every class once, then in proportion, wherever the sequence is cut or taken up again."""
    given = {label: before.get(label, 0) for label in weights}
    while True:
        label = min(weights, key=lambda name: (given[name] / weights[name], -weights[name]))
        given[label] += 1
        yield label


class Stream:
    """Classes go by their shared names here, so that nothing downstream can leak the others."""

    def __init__(
        self, model: Model, seed: int, classes: Sequence[str] = (), names: Names | None = None
    ) -> None:
        if seed < 0:
            raise TideError(f"Expected a seed of 0 or more, got {seed}.")
        self.model, self.seed = model, seed
        self.filed = {name: label for label, name in model.names(names).items()}
        self.support = {n: model.support[c] for n, c in self.filed.items() if c in model.support}
        known = {gist(label): name for name, label in self.filed.items()}
        known |= {gist(name): name for name in self.filed}
        if unknown := sorted(name for name in classes if gist(name) not in known):
            raise TideError(f"No class is called {unknown}. The classes are {list(self.filed)}.")
        thin = {name: support.thin for name, support in self.support.items() if support.thin}
        self.withheld = {} if classes else thin
        chosen = {known[gist(name)] for name in classes} or self.filed.keys() - thin.keys()
        if not chosen:
            raise TideError("\n".join(["There is no class to draw.", *self.reasons()]))
        self.weights = {n: model.card.classes[c] for n, c in self.filed.items() if n in chosen}
        self.tried: Counter[str] = Counter()  # each class goes on from this candidate
        self.dropped: dict[str, Counter[str]] = {COPY: Counter(), TEXT: Counter()}
        self.kept: dict[str, list[int]] = {name: [] for name in self.filed}  # candidates' numbers

    def reasons(self) -> list[str]:
        return [
            f"Not written: {name}, since {why}, so its images would show that patient. "
            f"To have it anyway: --class '{name}'"
            for name, why in self.withheld.items()
        ]

    def noise(self, name: str, candidate: int) -> np.ndarray:
        rng = np.random.default_rng([self.seed, list(self.filed).index(name), candidate])
        return rng.standard_normal(self.model.generators[self.filed[name]].noise_size, np.float32)

    def screened(self, name: str, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The images of `noise`, and for each why it must be dropped, or ""."""
        images, audit = self.model.draw(self.filed[name], noise), self.model.audit
        copies = audit.flags(images) if audit else np.zeros(len(images), bool)
        written = np.array([len(boxes) > 0 for boxes in text_in(images, SUSPICION)])
        return images, np.select([copies, written], [COPY, TEXT], "")

    def of_class(self, name: str) -> Iterator[np.ndarray]:
        first, faults = self.tried[name], Counter[str]()
        for start in itertools.count(first - first % BATCH, BATCH):
            noise = np.stack([self.noise(name, start + index) for index in range(BATCH)])
            batch = zip(*self.screened(name, noise), strict=True)
            for image, fault in itertools.islice(batch, self.tried[name] - start, None):
                self.tried[name] += 1
                if fault:
                    faults[fault] += 1
                    self.dropped[fault][name] += 1
                else:
                    self.kept[name].append(self.tried[name] - 1)
                    yield image
            drawn = self.tried[name] - first
            if drawn >= TRIAL and drawn - faults.total() < LEAST_PASSING * drawn:
                ((fault, count),) = faults.most_common(1)
                raise TideError(
                    f"Stopped, and nothing was written: {count} of {drawn} images of the class "
                    f"{name!r} {REMEDIES[fault]}"
                )

    def images(
        self, before: Mapping[str, int] | None = None, balanced: bool = False
    ) -> Iterator[tuple[str, np.ndarray]]:
        """`before` counts the images that a set has already."""
        weights = dict.fromkeys(self.weights, 1) if balanced else self.weights
        sources = {name: self.of_class(name) for name in weights}
        return ((name, next(sources[name])) for name in class_order(weights, before or {}))
