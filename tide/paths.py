"""Where the project keeps things."""

import itertools
import os
from pathlib import Path

from tide.atomic import write_atomically
from tide.errors import TideError

BUNDLED = Path(__file__).resolve().parent / "bundled"  # where a wheel keeps notebooks and records
INSTALLED = BUNDLED.is_dir()
ROOT = BUNDLED if INSTALLED else BUNDLED.parent.parent
NOTEBOOKS = ROOT / "notebooks"
FIGURES = ROOT / "figures"
IGNORE_ALL = "# Written by tide: this folder may hold patients' frames.\n*\n"


def output_root() -> Path:
    default = Path("tide-output") if INSTALLED else ROOT / "output"
    return Path(os.environ.get("TIDE_OUT") or default).expanduser().resolve()


def require_checkout() -> None:
    if INSTALLED:
        raise TideError("This command changes the project's committed files. Run it in a clone.")


def unused(folder: Path) -> Path:
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(1))
    return next(path for path in numbered if not path.exists())


def claim_output(folder: Path) -> Path:
    """Make `folder` a git-ignored output folder, unless it holds somebody else's files."""
    marker = folder / ".gitignore"
    if marker.is_file() and marker.read_text() == IGNORE_ALL:
        return folder
    if folder.exists() and (
        folder.is_file() or any(not p.name.startswith(".") or p == marker for p in folder.iterdir())
    ):
        raise TideError(f"{folder} has files that tide did not write. Name a new or empty folder.")
    write_atomically(marker, IGNORE_ALL)
    return folder
