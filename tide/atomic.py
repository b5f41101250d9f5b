"""Writing that survives a kill, and reading what was written."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tide.errors import DataError, TideError

UNFINISHED = ".tide-unfinished"
WATCHER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """A file to write. At `path`, readers find the old one or the whole new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        yield partial
        with partial.open("rb+") as stream:
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:  # a full disk names no file
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    with new_file(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def refuse_used(folder: Path) -> Path:
    folder = folder.expanduser()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise DataError(f"{folder} has files in it. Name a new or empty folder.")
    return folder.resolve()


def refuse_inside(out: Path, source: Path) -> None:
    """For output that could not be told from frames when the source is next read."""
    if out.expanduser().resolve().is_relative_to(source.expanduser().resolve()):
        raise DataError(f"{out} is inside {source}, and would be read as frames. Put it elsewhere.")


def new_png(out: str | Path, source: str | Path) -> Path:
    if (out := Path(out).expanduser()).exists() or out.suffix.lower() != ".png":
        raise TideError(f"Expected a new file that ends in .png, got {out}.")
    refuse_inside(out, Path(source))
    return out


@contextmanager
def removed_after(folder: Path) -> Iterator[Path]:
    """A watcher removes the folder when its pipe closes, even if this process was killed."""
    command = [sys.executable, "-I", "-S", "-c", WATCHER, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield folder


@contextmanager
def staging_for(out: Path) -> Iterator[Path]:
    """An empty folder beside `out`, for one writer at a time."""
    outer = out.with_name(out.name + UNFINISHED)
    outer.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(outer / ".lock").acquire(blocking=False)
    except Timeout:
        raise DataError(f"Another run is writing {out}. Wait for it to end.") from None
    with removed_after(outer), lock:
        shutil.rmtree(outer / "files", ignore_errors=True)  # left by a power cut
        (outer / "files").mkdir()
        yield outer / "files"


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """A folder to fill, whose files reach `out` only if all of them were written."""
    out = refuse_used(out)
    with staging_for(out) as staging:
        yield staging
        refuse_used(out).mkdir(exist_ok=True)  # again, since it may have been filled meanwhile
        for child in list(staging.iterdir()):
            child.replace(out / child.name)


def read_versioned(
    path: Path, newest: int, upgraded: Callable[[dict[str, Any], int], dict[str, Any]] | None = None
) -> dict[str, Any]:
    """A JSON object, less its `format_version`. An older one passes through `upgraded`."""
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        version = int(content.pop("format_version"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise TideError(f"{path} is damaged, or was not written by tide.") from error
    if version > newest:
        raise TideError(f"{path} was written by a newer tide. Upgrade to read it.")
    return upgraded(content, version) if upgraded and version < newest else content
