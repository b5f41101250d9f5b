"""`tide generate`: write a synthetic set with its datasheet, or add to one."""

import itertools
import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from tide import __version__
from tide.atomic import read_versioned, refuse_used, staging_for, write_atomically
from tide.audit import NO_GUARANTEE
from tide.data.decode import encode_png, resized
from tide.data.files import on_disk
from tide.data.frames import Frames
from tide.data.reader import SMALLEST
from tide.errors import TideError
from tide.outputs import kind_shown_by
from tide.revisions import REVISIONS
from tide.sharing import checksums
from tide.sharing.classes import Names, mapping_lines
from tide.sharing.model import Model, open_model
from tide.sharing.stream import COPY, TEXT, Stream
from tide.templates import render
from tide.text import folder_name, spreadsheet

MOST_IMAGES, SHOWN = 1_000_000, 8
FORMAT_VERSION, LOG = 1, "draws.json"
ABOUT = {
    "source": "Source of the frames",
    "licence": "Licence of this set",
    "approval": "Approval",
    "contact": "Contact",
}
FOR_MORE = "For more, name the same folder again. In another, this seed gives the same images."


@dataclass
class Draws:
    """What a set holds, and how far each seed's stream has been read."""

    source: list[object]  # the weights, the shared names and the audit's revision
    images: list[tuple[str, int]] = field(default_factory=list)  # each one's class and seed
    tried: dict[str, dict[str, int]] = field(default_factory=dict)  # by seed, then class
    dropped: dict[str, dict[str, int]] = field(default_factory=dict)  # by fault, then class
    about: dict[str, str] = field(default_factory=dict)  # what the user states, by ABOUT's keys
    size: int = 0  # 0 is the model's own

    def save(self, folder: Path) -> None:
        content = {"format_version": FORMAT_VERSION, **asdict(self)}
        write_atomically(folder / LOG, json.dumps(content) + "\n")


def draws_in(folder: Path, stream: Stream) -> Draws:
    source = [stream.model.fingerprint, list(stream.filed), REVISIONS["audit"]]
    if (folder / LOG).is_file():
        draws = Draws(**read_versioned(folder / LOG, FORMAT_VERSION))
        if draws.source == source:
            return draws
    if kind_shown_by({path.name for path in folder.glob("*")}) == "synthetic set":
        raise TideError(
            f"{folder} holds a set from another model, other class names or another version of "
            "tide. Name a new folder; for other images of the same model, give another --seed."
        )
    refuse_used(folder)
    return Draws(source)


def class_folders(classes: Sequence[str]) -> dict[str, str]:
    folders: dict[str, str] = {}
    for label in classes:
        name = folder_name(label)
        while name.casefold() in map(str.casefold, folders.values()):
            name += "+"
        folders[label] = name
    return folders


@dataclass(frozen=True, eq=False)
class Generated:
    """The images of one call, in the order that they were drawn."""

    summary: str
    datasheet: str
    files: list[Path]
    labels: list[str]
    checksum: str  # of the whole set, which may hold earlier images too
    is_whole_set: bool

    @cached_property
    def images(self) -> np.ndarray:
        """uint8 [count, size, size, 3]."""
        return np.stack([np.asarray(Image.open(file)) for file in self.files])

    @property
    def frames(self) -> Frames:
        names = np.array([f"{file.parent.name}/{file.name}" for file in self.files])
        return Frames(self.images, np.array(self.labels), np.full(len(names), ""), names)

    def __repr__(self) -> str:
        return self.summary

    def _repr_png_(self) -> bytes:
        return encode_png(np.hstack(list(self.images[:SHOWN])))


class SetFolder:
    def __init__(self, folder: Path, stream: Stream, size: int | None) -> None:
        self.folder, self.stream, self.draws = folder, stream, draws_in(folder, stream)
        before = self.draws.size or stream.model.card.size
        if self.draws.images and size not in (None, before):
            raise TideError(f"{folder} holds images of {before} px, not {size}. Name a new folder.")
        self.draws.size = size or before
        self.subfolders = class_folders(list(stream.filed))

    def path(self, name: str, index: int) -> str:
        return f"{self.subfolders[name]}/{index:06}.png"

    def rows(self) -> list[dict[str, object]]:
        """Of the images that are there: the user may have taken some out."""
        return [
            {"path": self.path(name, index), "label": name, "index": index, "seed": seed}
            for index, (name, seed) in enumerate(self.draws.images)
            if (self.folder / self.path(name, index)).exists()
        ]

    def add(self, count: int, balanced: bool, staging: Path) -> tuple[list[Path], str, str]:
        """Returns the new files, the datasheet and the set's checksum."""
        stream, draws, seed = self.stream, self.draws, str(self.stream.seed)
        stream.tried.update(draws.tried.get(seed, {}))
        before = Counter(str(row["label"]) for row in self.rows())
        drawn, new = itertools.islice(stream.images(before, balanced), count), []
        for name, image in tqdm(drawn, "Drawing", count, unit=" images", delay=2):
            new.append(self.path(name, len(draws.images)))
            (staging / new[-1]).parent.mkdir(exist_ok=True)
            (staging / new[-1]).write_bytes(encode_png(resized(Image.fromarray(image), draws.size)))
            draws.images.append((name, stream.seed))
        draws.tried[seed] = dict(stream.tried)
        for fault, counts in stream.dropped.items():
            draws.dropped[fault] = dict(counts + Counter(draws.dropped.get(fault)))
        # First, so that a kill can lose new images but can never let one be drawn twice.
        draws.save(self.folder)
        for path in new:
            (self.folder / path).parent.mkdir(exist_ok=True)
            (staging / path).replace(self.folder / path)
        rows = self.rows()
        write_atomically(self.folder / "manifest.csv", spreadsheet(rows))
        paths = [str(row["path"]) for row in rows]
        listing = checksums.listed(on_disk(self.folder / path, path) for path in paths)
        write_atomically(self.folder / checksums.CHECKSUMS, listing.encode())
        checksum = checksums.of_set(listing)
        datasheet = self.datasheet(Counter(str(row["label"]) for row in rows), checksum)
        write_atomically(self.folder / "datasheet.md", datasheet)
        return [self.folder / path for path in new], datasheet, checksum

    def datasheet(self, counts: Counter[str], checksum: str) -> str:
        stream, card = self.stream, self.stream.model.card
        return render(
            "tide.sharing",
            "datasheet.md",
            card=card,
            title=card.title,
            size=self.draws.size,
            steps=stream.model.steps,
            audit=stream.model.audit,
            counts=counts,
            frames={name: card.classes[label] for name, label in stream.filed.items()},
            support=stream.support,
            seeds=list(self.draws.tried),
            drawn=sum(n for tried in self.draws.tried.values() for n in tried.values()),
            copies=Counter(self.draws.dropped[COPY]),
            written=Counter(self.draws.dropped[TEXT]),
            version=__version__,
            date=date.today(),
            checksum=checksum,
            about={title: self.draws.about.get(key) for key, title in ABOUT.items()},
            no_guarantee=NO_GUARANTEE,
        )


def summary_of(stream: Stream, done: str) -> list[str]:
    dropped = {fault: counts.total() for fault, counts in stream.dropped.items()}
    copies = (
        f"Copies dropped and redrawn: {dropped[COPY]:,}."
        if stream.model.audit
        else "The shipped model has no audit index, so no copy filter ran; see the datasheet."
    )
    return [
        *mapping_lines({label: name for name, label in stream.filed.items()}),
        *stream.reasons(),
        f"{done} {copies} Dropped for text: {dropped[TEXT]:,}.",
    ]


def generate(
    model: str | Path | Model | None = None,
    *,
    count: int,
    out: str | Path | None = None,
    seed: int = 0,
    classes: Sequence[str] = (),
    balanced: bool = False,
    names: Names | None = None,
    source: str = "",
    licence: str = "",
    approval: str = "",
    contact: str = "",
    size: int | None = None,
) -> Generated:
    """Draw `count` images. With `out`, write them there as a set, or add them to the set there.

    `source`, `licence`, `approval` and `contact` go in the datasheet, and stay with the set.
    """
    stated = zip(ABOUT, (source, licence, approval, contact), strict=True)
    if not 0 < count <= MOST_IMAGES:
        raise TideError(f"Expected a count from 1 to {MOST_IMAGES:,}, got {count:,}.")
    stream = Stream(model if isinstance(model, Model) else open_model(model), seed, classes, names)
    if size is not None and size not in range(SMALLEST, (own := stream.model.card.size) + 1):
        raise TideError(f"Expected a size from {SMALLEST} to the model's {own} px, got {size}.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(out or Path(scratch, "set")).expanduser().resolve()
        with staging_for(folder) as staging:
            written = SetFolder(folder, stream, size)
            verb = "Added" if written.draws.images else "Wrote"
            written.draws.about |= {key: " ".join(x.split()) for key, x in stated if x.strip()}
            files, datasheet, checksum = written.add(count, balanced, staging)
        if out:
            lines = [*summary_of(stream, f"{verb} {count:,} images to {out}."), FOR_MORE]
        else:
            lines = summary_of(stream, f"Drew {count:,} images.")
        labels = [name for name, _ in written.draws.images[-count:]]
        generated = Generated("\n".join(lines), datasheet, files, labels, checksum, verb == "Wrote")
        if not out:
            _ = generated.images  # read now, since their files are about to go
    return generated
