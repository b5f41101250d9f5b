"""SEE-AI's fixed split. Frames are numbered by examination, so blocks stand in for patients."""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from tide import paper
from tide.data import files
from tide.data.frames import Frames
from tide.data.kvasir import cache_folder, fingerprint
from tide.data.layouts import normal_and_abnormal
from tide.data.reader import read_frames
from tide.errors import UnavailableError

BLOCK, MARGIN = 250, 15  # an examination can straddle two blocks, so their ends are not tested
NUMBERED = re.compile(r"SEE-AI/image\d+\.jpg$")
INFLAMMATORY = ("Erosion", "Erythema")
# Of the classes and names of its files in Capsule Vision 2024.
FINGERPRINT = "48124d91c19eb8ab7432bbf972ec6f24c343731f5a94fa1880669692ae457046"


def folder() -> Path:
    return cache_folder().with_name("capsule-vision")


def part_of(numbers: np.ndarray) -> np.ndarray:
    """`training`, `validation` or `test` for each frame's number; "" where it is not used."""
    blocks, places = np.divmod(numbers, BLOCK)
    parts = np.select([blocks % 4 == 1, blocks % 8 == 6], ["test", "validation"], "training")
    at_an_end = (places < MARGIN) | (places >= BLOCK - MARGIN)
    return np.where(at_an_end & (parts != "training"), "", parts)


def read_parts(size: int) -> dict[str, Frames]:
    """From Capsule Vision 2024, unpacked in the cache."""
    if not folder().is_dir():
        raise UnavailableError(f"Capsule Vision 2024 is not unpacked in {folder()}.")
    return parts_in(folder(), size)


def parts_in(source: Path, size: int) -> dict[str, Frames]:
    """The download's own split leaks, and is ignored. So are its frames from other projects."""
    frames = read_frames(source, size, only=is_numbered)
    numbers = np.array([number_of(name) for name in frames.names])
    listing = pd.DataFrame({"number": numbers, "label": frames.labels})
    undisputed = listing.groupby("number")["label"].transform("nunique") == 1
    kept = (undisputed & ~listing["number"].duplicated()).to_numpy()
    frames = replace(frames, patients=np.char.mod("block %02d", numbers // BLOCK), skipped=())
    parts = part_of(numbers)
    return {part: frames[kept & (parts == part)] for part in ("training", "validation", "test")}


def is_whole(source: Path) -> bool:
    """Is this the whole download? Only its names are read."""
    if not (source.is_dir() or (source.is_file() and files.is_archive(source.name))):
        return False
    numbered = (file.path for file in files.walk(source) if is_numbered(file.path))
    return fingerprint(path.parent.parent / path.name for path in numbered) == FINGERPRINT


def two_classes(frames: Frames) -> Frames:
    """Normal against inflammatory, as in the TIDE paper, each in the order of its numbers."""
    frames = normal_and_abnormal(frames, INFLAMMATORY)
    numbers = np.array([number_of(name) for name in frames.names])
    return frames[np.lexsort((numbers, frames.labels))]


def as_many_as_the_papers(frames: Frames) -> Frames:
    """Evenly spaced through each class."""
    rows = [
        own[np.linspace(0, len(own) - 1, count).astype(int)]
        for label, count in sorted(paper.FRAME_COUNTS.items())
        for own in [np.flatnonzero(frames.labels == label)]
    ]
    return frames[np.concatenate(rows)]


def is_numbered(path: PurePosixPath) -> bool:
    return NUMBERED.search(str(path)) is not None


def number_of(name: str) -> int:
    return int(PurePosixPath(name).stem.removeprefix("image"))
