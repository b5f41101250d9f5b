"""The folders that tide writes. Each holds one kind of output, and is never read as frames."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from tide.atomic import UNFINISHED, write_atomically
from tide.errors import TideError

IGNORE_ALL = "# Written by tide: this folder may hold patients' frames.\n*\n"
KIND_LINE = "# Kind: "
# Names that mark each kind when they stand side by side, on disk or in an archive.
SIGNS = (
    ("study", {"key.json", "kits"}),
    ("model", {"README.txt", "overlays.png"}),
    ("model", {"README.txt", "split.csv", "frames.safetensors"}),
    ("atlas", {"atlas.json"}),
    ("synthetic set", {"manifest.csv", "datasheet.md"}),
    ("report", {"report.html", "evaluation.json"}),
    ("report", {"report.html", "answers.csv"}),
    ("report", {"nearest.csv", "closest_pairs.png"}),
    ("run", {"records", "notebooks"}),
    ("run", {"report.html", "figures"}),
    ("list", {"left-out.csv"}),
    ("lab", {"00_index.ipynb"}),
)


def kind_shown_by(names: set[str]) -> str | None:
    return next((kind for kind, signs in SIGNS if signs <= names), None)


def outputs_among(files: Iterable[PurePosixPath]) -> dict[PurePosixPath, str]:
    """The outermost folders below the top that tide wrote, each with its kind."""
    listings = defaultdict(set)
    for parts in (file.parts for file in files):
        for depth in range(1, len(parts)):
            listings[parts[:depth]].add(parts[depth])
    found: dict[PurePosixPath, str] = {}
    for parts, names in sorted(listings.items()):
        folder = PurePosixPath(*parts)
        kind = "unfinished" if parts[-1].endswith(UNFINISHED) else kind_shown_by(names)
        if kind and found.keys().isdisjoint(folder.parents):
            found[folder] = kind
    return found


def refuse_other(folder: Path, kind: str) -> None:
    marker = folder / ".gitignore"
    marked = marker.read_text() if marker.is_file() else ""
    names = {path.name for path in folder.glob("[!.]*")}
    if not marked.endswith(IGNORE_ALL) and (names or marked or folder.is_file()):
        raise TideError(f"{folder} has files that tide did not write. Name a new or empty folder.")
    # Version 0.1 did not write the kind down.
    held = (
        marked.removesuffix(IGNORE_ALL).removeprefix(KIND_LINE).strip()
        or kind_shown_by(names)
        or "run"
    )
    if names and held != kind:
        raise TideError(f"{folder} holds tide's {held}, not its {kind}. Name another folder.")


def claim_output(folder: Path, kind: str) -> Path:
    """Make `folder` a git-ignored output folder, unless it holds files of another kind."""
    refuse_other(folder, kind)
    if not any(folder.glob("[!.]*")):
        write_atomically(folder / ".gitignore", f"{KIND_LINE}{kind}\n{IGNORE_ALL}")
    return folder
