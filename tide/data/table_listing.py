"""The files that a table lists, and where each one is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from tide.data import files, label_tables, layouts, patients
from tide.data.files import File
from tide.data.left_out import Skipped
from tide.data.listing import Entry, Listing, images_in, is_image, is_video
from tide.errors import DataError
from tide.outputs import outputs_among

FIRST_ROWS = 100  # of a table: if none of their files is there, the rest is not read


class Table(Listing):
    """Rows of path, label and patient. Among videos, a listed folder is one video's frames."""

    layout = "table"

    def __init__(self, table: Path, videos: bool) -> None:
        self.table, self.videos, self.skipped = table, videos, list[Skipped]()
        self.is_by_name = False
        self.rows = self.wanted = defaultdict[PurePosixPath, list[label_tables.Row]](list)
        self.find(label_tables.read_table(table, FIRST_ROWS))
        for row in label_tables.read_table(table):
            if row.path and row.label:
                self.rows[PurePosixPath(row.path)].append(row)
            else:
                reason = f"line {row.line} has no {'label' if row.path else 'path'}"
                self.skipped.append(Skipped(row.path or table.name, reason))
        for path, listed in self.rows.items():
            if len({patients.spelling_of(row.patient) for row in listed}) > 1:
                lines = " and ".join(str(row.line) for row in listed)
                raise DataError(f"{table.name}, lines {lines}: {path} is given different patients.")

    def find(self, first: list[label_tables.Row]) -> None:
        """Paths start at the table. If they do not, files are looked for below it, by name."""
        paths = [PurePosixPath(row.path) for row in first if row.path]
        self.is_by_name = not any(self.location(path).exists() for path in paths)
        if paths and not any(self.location(path).exists() for path in paths):
            raise DataError(
                f"None of the first {len(paths)} files of {self.table.name} is there, such as "
                f"{paths[0]}. Put the table in a folder that holds them, or correct its paths."
            )

    @cached_property
    def below(self) -> dict[str, list[Path]]:
        found, folder = defaultdict(list), self.table.parent.resolve()
        paths = [file.path for file in files.folder_files(folder, PurePosixPath())]
        outputs = outputs_among(paths)
        for path in paths:
            is_ours = not outputs.keys().isdisjoint(path.parents)
            if (is_image(path) or is_video(path)) and not (is_ours or layouts.is_annotation(path)):
                found[path.name].append(folder / path)
        return found

    def location(self, path: PurePosixPath) -> Path:
        named = self.below.get(path.name, []) if self.is_by_name else []
        found = [file for file in named if file.parts[-len(path.parts) :] == path.parts]
        if len(found) > 1:
            raise DataError(
                f"{self.table.name} lists {path}, which could be {found[0]} or {found[1]}. "
                "Give the paths their folders."
            )
        return found[0] if found else self.table.parent / path

    def files(self) -> Iterator[File]:
        for path in self.rows:
            location = self.location(path)
            if self.videos and location.is_dir() and any(images_in(location, path)):
                yield from images_in(location, path)
            else:
                yield files.on_disk(location, str(path))

    def items_of(self, path: PurePosixPath) -> list[PurePosixPath]:
        return [item for item in (path, *path.parents) if item in self.rows]

    def filed(self, items: Sequence[PurePosixPath]) -> Iterator[Entry]:
        for place, path in enumerate(items):
            for row in self.rows[path]:
                yield Entry(str(path), row.label, row.patient, place)
