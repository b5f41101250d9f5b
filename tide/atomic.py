"""Writing that survives a kill, and reading what was written."""

import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tide.errors import DataError, TideError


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


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """A folder to fill, whose files reach `out` only if all of them were written."""
    out = refuse_used(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".tide-", dir=out.parent) as scratch:
        yield Path(scratch)
        refuse_used(out).mkdir(exist_ok=True)  # again, since another run may have filled it
        for child in list(Path(scratch).iterdir()):
            child.replace(out / child.name)


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A JSON object, less its `format_version`."""
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        version = int(content.pop("format_version"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise TideError(f"{path} is damaged, or was not written by tide.") from error
    if version > newest:
        raise TideError(f"{path} was written by a newer tide. Upgrade to read it.")
    return content
