"""Where the project keeps things."""

import itertools
import os
from pathlib import Path

from tide.errors import TideError

BUNDLED = Path(__file__).resolve().parent / "bundled"  # where a wheel keeps notebooks and records
INSTALLED = BUNDLED.is_dir()
ROOT = BUNDLED if INSTALLED else BUNDLED.parent.parent
NOTEBOOKS = ROOT / "notebooks"
FIGURES = ROOT / "figures"


def output_root() -> Path:
    default = Path("tide-output") if INSTALLED else ROOT / "output"
    return Path(os.environ.get("TIDE_OUT") or default).expanduser().resolve()


def require_checkout() -> None:
    if INSTALLED:
        raise TideError("This command changes the project's committed files. Run it in a clone.")


def unused(folder: Path) -> Path:
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(1))
    return next(path for path in numbered if not path.exists())
