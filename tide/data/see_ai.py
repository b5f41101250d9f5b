"""SEE-AI's fixed split. Frames are numbered by examination, so blocks stand in for patients."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tide.data.frames import Frames
from tide.data.kvasir import cache_folder
from tide.data.reader import read_frames
from tide.errors import UnavailableError

BLOCK, MARGIN = 250, 15  # an examination can straddle two blocks, so their ends are not tested
NUMBERED = re.compile(r"SEE-AI/image(\d+)\.jpg$")


def folder() -> Path:
    return cache_folder().with_name("capsule-vision")


def part_of(numbers: np.ndarray) -> np.ndarray:
    """`training`, `validation` or `test` for each frame's number; "" where it is not used."""
    blocks, places = np.divmod(numbers, BLOCK)
    parts = np.select([blocks % 4 == 1, blocks % 8 == 6], ["test", "validation"], "training")
    at_an_end = (places < MARGIN) | (places >= BLOCK - MARGIN)
    return np.where(at_an_end & (parts != "training"), "", parts)


def read_parts(size: int) -> dict[str, Frames]:
    """From Capsule Vision 2024, unpacked in the cache. Its own split leaks, and is ignored."""
    if not folder().is_dir():
        raise UnavailableError(f"Capsule Vision 2024 is not unpacked in {folder()}.")
    frames = read_frames(folder(), size)
    numbers = np.array([number_of(name) for name in frames.names])
    listing = pd.DataFrame({"number": numbers, "label": frames.labels})
    undisputed = listing.groupby("number")["label"].transform("nunique") == 1
    kept = (undisputed & ~listing["number"].duplicated()).to_numpy() & (numbers >= 0)
    frames = replace(frames, patients=np.char.mod("block %02d", numbers // BLOCK), skipped=())
    parts = part_of(numbers)
    return {part: frames[kept & (parts == part)] for part in ("training", "validation", "test")}


def number_of(name: str) -> int:
    match = NUMBERED.search(name)
    return int(match[1]) if match else -1
