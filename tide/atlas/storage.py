"""An atlas's folder. No file is ever changed: replacing `atlas.json` is what commits new ones."""

import io
import json
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors
from filelock import FileLock
from PIL import Image

from tide.atlas.cases import Case
from tide.atomic import read_versioned, write_atomically
from tide.data.decode import encode_jpeg
from tide.errors import TideError
from tide.experiments.store import Result, Slot

FORMAT_VERSION = 2
FORMAT_1_SIDE = 112  # at which the backbone saw its cases
MANIFEST = "atlas.json"
FACTS = ("name", "label", "patient", "digest")
STORED = (
    r"\.?(learned|cases|frames)-[0-9a-f]{12}\.safetensors.*|\.tmp\w{6}"  # the last, by safetensors
)


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise TideError(f"{folder} is not an atlas: expected a folder from `tide atlas build`.")
    return {"side": FORMAT_1_SIDE} | read_versioned(folder / MANIFEST, FORMAT_VERSION)


def commit(folder: Path, manifest: dict[str, Any]) -> None:
    content = {"format_version": FORMAT_VERSION, **manifest}
    write_atomically(folder / MANIFEST, json.dumps(content, indent=1) + "\n")


def sweep(folder: Path) -> None:
    """Delete every stored file that the manifest does not name, whole or half written."""
    manifest = read_manifest(folder)
    named = {manifest["learned"], *(name for x in manifest["batches"] for name in x.values())}
    for file in folder.iterdir():
        if re.fullmatch(STORED, file.name) and file.name not in named:
            file.unlink()


@contextmanager
def changing(folder: str | Path) -> Iterator[None]:
    """One writer at a time. What it replaces is deleted, and so is what a killed one left."""
    read_manifest(folder := Path(folder).expanduser())
    with FileLock(folder / ".lock"):
        try:
            yield
        finally:
            sweep(folder)


def save(folder: Path, kind: str, result: Result) -> str:
    name = f"{kind}-{uuid.uuid4().hex[:12]}.safetensors"
    Slot(folder / name).save(result)
    return name


def load(folder: Path, name: str) -> Result:
    if (result := Slot(folder / Path(name).name).load()) is None:
        raise TideError(
            f"{folder / name} is missing or damaged. Restore it, or build the atlas again."
        )
    return result


def save_batch(
    folder: Path, cases: Sequence[Case], arrays: dict[str, np.ndarray]
) -> dict[str, str]:
    rows = pd.DataFrame({key: [getattr(case, key) for case in cases] for key in FACTS})
    return save_encoded(folder, rows, [list(map(encode_jpeg, x.frames)) for x in cases], arrays)


def save_encoded(
    folder: Path, rows: pd.DataFrame, films: list[list[bytes]], arrays: dict[str, np.ndarray]
) -> dict[str, str]:
    """The frames go in a file of their own, as JPEGs, since a query does not need them."""
    encoded = [frame for film in films for frame in film]
    pictures = {
        "bytes": np.frombuffer(b"".join(encoded), np.uint8),
        "frame_starts": np.cumsum([0, *map(len, encoded)]),
        "case_starts": np.cumsum([0, *map(len, films)]),
    }
    facts = {key: rows[key].tolist() for key in FACTS}
    return {
        "cases": save(folder, "cases", Result(arrays, facts)),
        "frames": save(folder, "frames", Result(pictures)),
    }


def load_jpegs(folder: Path, name: str, row: int) -> list[bytes]:
    try:
        with safetensors.safe_open(folder / Path(name).name, "numpy") as file:
            first, last = map(int, file.get_slice("case_starts")[row : row + 2])
            starts = file.get_slice("frame_starts")[first : last + 1]
            content = file.get_slice("bytes")[int(starts[0]) : int(starts[-1])]
    except (FileNotFoundError, safetensors.SafetensorError) as error:
        raise TideError(f"{folder / name} is missing or damaged.") from error
    return [part.tobytes() for part in np.split(content, starts[1:-1] - starts[0])]


def load_frames(folder: Path, name: str, row: int) -> np.ndarray:
    return np.stack([np.asarray(Image.open(io.BytesIO(x))) for x in load_jpegs(folder, name, row)])
