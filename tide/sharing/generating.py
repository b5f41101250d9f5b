"""`tide generate`: draw images, drop the copies, and describe what is left."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from tide import __version__
from tide.atomic import new_folder
from tide.data.decode import encode_png
from tide.data.reader import gist
from tide.errors import TideError
from tide.metrics.audit import NO_GUARANTEE
from tide.profiles import TITLES
from tide.sharing.model import Model, open_model
from tide.templates import render
from tide.text import folder_name, spreadsheet

BATCH = 16  # always whole, since rounding depends on a batch's size
TRIAL, LEAST_PASSING = 160, 0.1
MOST_IMAGES = 1_000_000


def class_order(weights: dict[str, int]) -> Iterator[str]:
    """Every class once, then in the frames' proportions, wherever the sequence is cut."""
    given = dict.fromkeys(weights, 0)
    while True:
        label = min(weights, key=lambda name: (given[name] / weights[name], -weights[name]))
        given[label] += 1
        yield label


class Stream:
    """A model's endless images for one seed, without the copies."""

    def __init__(self, model: Model, seed: int, classes: Sequence[str] = ()) -> None:
        if seed < 0:
            raise TideError(f"Expected a seed of 0 or more, got {seed}.")
        known, asked = model.card.classes, set(map(gist, classes))
        if unknown := asked - set(map(gist, known)):
            raise TideError(f"No class is called {sorted(unknown)}. The classes are {list(known)}.")
        self.model, self.seed = model, seed
        self.weights = {label: n for label, n in known.items() if not asked or gist(label) in asked}
        self.drawn: Counter[str] = Counter()
        self.dropped: Counter[str] = Counter()
        self.kept: dict[str, list[int]] = {label: [] for label in known}  # candidates' numbers

    def noise(self, label: str, candidate: int) -> np.ndarray:
        rng = np.random.default_rng(
            [self.seed, list(self.model.card.classes).index(label), candidate]
        )
        return rng.standard_normal(self.model.generators[label].noise_size, np.float32)

    def screened(self, label: str, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The images of `noise`, and which of them are copies."""
        images, audit = self.model.generators[label].images_from(noise), self.model.audit
        return images, audit.flags(images) if audit else np.zeros(len(images), bool)

    def of_class(self, label: str) -> Iterator[np.ndarray]:
        for start in itertools.count(0, BATCH):
            noise = np.stack([self.noise(label, start + index) for index in range(BATCH)])
            for image, is_copy in zip(*self.screened(label, noise), strict=True):
                self.drawn[label] += 1
                self.dropped[label] += int(is_copy)
                if not is_copy:
                    self.kept[label].append(self.drawn[label] - 1)
                    yield image
            drawn, dropped = self.drawn[label], self.dropped[label]
            if drawn >= TRIAL and drawn - dropped < LEAST_PASSING * drawn:
                raise TideError(
                    f"Stopped, and nothing was written: {dropped} of {drawn} images of the class "
                    f"{label!r} match a training frame. The model has learned its frames by heart, "
                    "or they are too alike to tell from new images. Train on more patients, with "
                    "their ids, or for fewer minutes."
                )

    def __iter__(self) -> Iterator[tuple[str, np.ndarray]]:
        sources = {label: self.of_class(label) for label in self.weights}
        return ((label, next(sources[label])) for label in class_order(self.weights))


def class_folders(classes: Sequence[str]) -> dict[str, str]:
    folders: dict[str, str] = {}
    for label in classes:
        name = folder_name(label)
        while name.casefold() in map(str.casefold, folders.values()):
            name += "+"
        folders[label] = name
    return folders


def datasheet(stream: Stream, counts: Counter[str]) -> str:
    card = stream.model.card
    return render(
        "tide.sharing",
        "datasheet.md",
        card=card,
        title=TITLES[card.method],
        audit=stream.model.audit,
        stream=stream,
        counts=counts,
        version=__version__,
        no_guarantee=NO_GUARANTEE,
    )


def generate(
    model: str | Path | Model | None = None,
    *,
    count: int,
    out: str | Path,
    seed: int = 0,
    classes: Sequence[str] = (),
) -> str:
    """Write `count` images into `out`, which appears only when complete; returns a summary."""
    if not 0 < count <= MOST_IMAGES:
        raise TideError(f"Expected a count from 1 to {MOST_IMAGES:,}, got {count:,}.")
    stream = Stream(model if isinstance(model, Model) else open_model(model), seed, classes)
    folders, rows = class_folders(list(stream.model.card.classes)), []
    with new_folder(Path(out)) as staging:
        images = tqdm(itertools.islice(stream, count), "Drawing", count, unit=" images", delay=2)
        for index, (label, image) in enumerate(images):
            path = f"{folders[label]}/{index:06}.png"
            (staging / folders[label]).mkdir(exist_ok=True)
            (staging / path).write_bytes(encode_png(image))
            rows.append({"path": path, "label": label, "index": index, "seed": seed})
        counts = Counter(str(row["label"]) for row in rows)
        (staging / "manifest.csv").write_text(spreadsheet(rows), encoding="utf-8")
        (staging / "datasheet.md").write_text(datasheet(stream, counts), encoding="utf-8")
    dropped = f"Copies dropped and redrawn: {stream.dropped.total():,}."
    unfiltered = "The shipped model has no audit index, so no filter ran; see datasheet.md."
    return f"Wrote {count:,} images to {out}. {dropped if stream.model.audit else unfiltered}"
