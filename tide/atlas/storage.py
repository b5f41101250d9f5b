"""An atlas's folder. Files are only ever added; replacing `atlas.json` is what commits them."""

import io
import json
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from PIL import Image

from tide.atlas.cases import Case
from tide.atomic import read_versioned, write_atomically
from tide.data.decode import encode_jpeg
from tide.errors import TideError
from tide.experiments.store import Result, Slot

FORMAT_VERSION = 1
MANIFEST = "atlas.json"


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise TideError(f"{folder} is not an atlas: expected a folder from `tide atlas build`.")
    return read_versioned(folder / MANIFEST, FORMAT_VERSION)


def commit(folder: Path, manifest: dict[str, Any]) -> None:
    content = {"format_version": FORMAT_VERSION, **manifest}
    write_atomically(folder / MANIFEST, json.dumps(content, indent=1) + "\n")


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
    """The frames go in a file of their own, as JPEGs, since a query does not need them."""
    encoded = [encode_jpeg(frame) for case in cases for frame in case.frames]
    pictures = {
        "bytes": np.frombuffer(b"".join(encoded), np.uint8),
        "frame_starts": np.cumsum([0, *map(len, encoded)]),
        "case_starts": np.cumsum([0, *(len(case.frames) for case in cases)]),
    }
    facts = {
        key: [getattr(case, key) for case in cases]
        for key in ("name", "label", "patient", "digest")
    }
    return {
        "cases": save(folder, "cases", Result(arrays, facts)),
        "frames": save(folder, "frames", Result(pictures)),
    }


def load_frames(folder: Path, name: str, row: int) -> np.ndarray:
    try:
        with safetensors.safe_open(folder / Path(name).name, "numpy") as file:
            first, last = map(int, file.get_slice("case_starts")[row : row + 2])
            starts = file.get_slice("frame_starts")[first : last + 1]
            content = file.get_slice("bytes")[int(starts[0]) : int(starts[-1])]
    except (FileNotFoundError, safetensors.SafetensorError) as error:
        raise TideError(f"{folder / name} is missing or damaged.") from error
    parts = np.split(content, starts[1:-1] - starts[0])
    return np.stack([np.asarray(Image.open(io.BytesIO(part.tobytes()))) for part in parts])
