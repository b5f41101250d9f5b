"""What a folder, an archive or a table holds: the files to read, and how each is filed.

An item has a class and a patient. It is an image or, for the atlas, a video or a folder of frames.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tide.data import decode, files, layouts, patients, tables, video
from tide.data.files import File
from tide.data.frames import Skipped
from tide.errors import DataError
from tide.outputs import outputs_among

NOTE_SUFFIXES = {".md", ".json", ".pdf", ".yml", ".yaml"} | tables.SUFFIXES
Wanted = Callable[[PurePosixPath], bool]


class Entry(NamedTuple):
    name: str
    label: str
    patient: str
    row: int  # of its item, among those decoded


def is_image(path: Path | PurePosixPath) -> bool:
    return path.suffix.lower() in decode.SUFFIXES


def is_video(path: Path | PurePosixPath) -> bool:
    return path.suffix.lower() in video.SUFFIXES


def is_note(path: PurePosixPath) -> bool:
    """Such as `README.md`, or `LICENSE` at the top."""
    return path.suffix.lower() in NOTE_SUFFIXES if path.suffix else len(path.parts) == 1


def existing(source: str | Path) -> Path:
    if not (path := Path(source).expanduser()).exists():
        raise DataError(f"{path} does not exist.")
    return path


def images_in(folder: Path, shown_as: PurePosixPath) -> Iterator[File]:
    found = (file for file in files.walk(folder) if is_image(file.path))
    return (file._replace(path=shown_as / file.path) for file in found)


def paths_in(source: Path, skipped: list[Skipped]) -> list[PurePosixPath]:
    """Every file but those of tide's own output, unless that is all there is to read."""
    paths = [file.path for file in files.walk(source)]
    outputs = outputs_among(paths)
    others = [p for p in paths if outputs.keys().isdisjoint(p.parents)] if outputs else paths
    if not any(is_image(path) or is_video(path) for path in others):
        return paths
    skipped += (
        Skipped(str(folder), f"tide's own output: {kind}") for folder, kind in outputs.items()
    )
    return others


class Tree:
    """Class folders, packed or not. Names come first, so a bad archive is refused undecoded."""

    def __init__(self, source: Path, videos: bool, clips: bool, only: Wanted | None) -> None:
        self.source, self.clips, self.skipped = source, clips, list[Skipped]()
        self.wanted = set()
        for path in filter(only, paths_in(source, self.skipped)):
            if is_note(path):
                continue
            if not (is_image(path) or (videos and is_video(path))):
                self.skipped.append(Skipped(str(path), "not a supported file type"))
            elif layouts.is_annotation(path):
                self.skipped.append(Skipped(str(path), "in a folder of annotations"))
            else:
                self.wanted.add(path)
        self.layout = layouts.recognise([self.items_of(path)[0] for path in self.wanted])

    def files(self) -> Iterator[File]:
        return (file for file in files.walk(self.source) if file.path in self.wanted)

    def items_of(self, path: PurePosixPath) -> list[PurePosixPath]:
        return [path.parent if self.clips and is_image(path) else path]

    def entries(self, items: Sequence[PurePosixPath]) -> Iterator[Entry]:
        lone_class = self.source.resolve().name.split(".")[0]
        placed = layouts.classes_and_patients(items, self.layout, lone_class)
        for row, (path, (label, patient)) in enumerate(zip(items, placed, strict=True)):
            if label:
                yield Entry(str(path), label, patient, row)
            else:
                self.skipped.append(Skipped(str(path), "not in a class folder"))


class Table:
    """Rows of path, label and patient. Among videos, a listed folder is one video's frames."""

    layout = "table"

    def __init__(self, table: Path, videos: bool) -> None:
        self.folder, self.videos, self.skipped = table.parent, videos, list[Skipped]()
        self.rows = defaultdict(list)
        for row in tables.read_table(table):
            if row.path and row.label:
                self.rows[PurePosixPath(row.path)].append(row)
            else:
                reason = f"line {row.line} has no {'label' if row.path else 'path'}"
                self.skipped.append(Skipped(row.path or table.name, reason))
        for path, listed in self.rows.items():
            if len({patients.spelling_of(row.patient) for row in listed}) > 1:
                lines = " and ".join(str(row.line) for row in listed)
                raise DataError(f"{table.name}, lines {lines}: {path} is given different patients.")

    def files(self) -> Iterator[File]:
        for path in self.rows:
            location = self.folder / path
            if self.videos and location.is_dir() and any(images_in(location, path)):
                yield from images_in(location, path)
            else:
                yield files.on_disk(location, str(path))

    def items_of(self, path: PurePosixPath) -> list[PurePosixPath]:
        return [item for item in (path, *path.parents) if item in self.rows]

    def entries(self, items: Sequence[PurePosixPath]) -> Iterator[Entry]:
        for place, path in enumerate(items):
            for row in self.rows[path]:
                yield Entry(str(path), row.label, row.patient, place)


def listing_of(
    source: str | Path, videos: bool = False, clips: bool = False, only: Wanted | None = None
) -> Tree | Table:
    """With `clips`, the images of each innermost folder are one video."""
    source = existing(source)
    if source.is_dir() or files.is_archive(source.name):
        return Tree(source, videos, clips, only)
    if source.suffix.lower() in tables.SUFFIXES:
        return Table(source, videos)
    raise DataError(f"Expected a folder, a zip or tar archive, a CSV or an XLSX, got {source}.")
