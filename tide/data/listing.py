"""What a folder, an archive or a table holds: the files to read, and how each is filed.

An item has a class and a patient. It is an image or, for the atlas, a video or a folder of frames.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tide.data import decode, dicom, files, layouts, patients, tables, video
from tide.data.files import File
from tide.data.left_out import Skipped
from tide.errors import DataError
from tide.outputs import outputs_among

NOTE_SUFFIXES = {".md", ".json", ".pdf", ".yml", ".yaml"} | tables.SUFFIXES
LABEL_SUFFIXES = tables.SUFFIXES - {".txt"}
Wanted = Callable[[PurePosixPath], bool]


class Entry(NamedTuple):
    name: str
    label: str
    patient: str
    row: int  # of its item, among those decoded


def is_image(path: Path | PurePosixPath) -> bool:
    return path.suffix.lower() in decode.SUFFIXES or dicom.is_named_so(path)


def is_video(path: Path | PurePosixPath) -> bool:
    return path.suffix.lower() in video.SUFFIXES


def is_note(path: PurePosixPath) -> bool:
    """Such as `README.md`, or `LICENSE` at the top."""
    if dicom.is_named_so(path):
        return False
    is_index = len(path.parts) == 1 or path.name == "DICOMDIR"
    return path.suffix.lower() in NOTE_SUFFIXES if path.suffix else is_index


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


class Listing:
    layout: str
    skipped: list[Skipped]
    wanted: Collection[PurePosixPath]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.wanted)

    def files(self) -> Iterator[File]:
        raise NotImplementedError

    def items_of(self, path: PurePosixPath) -> list[PurePosixPath]:
        raise NotImplementedError

    def filed(self, items: Sequence[PurePosixPath]) -> Iterator[Entry]:
        raise NotImplementedError

    def entries(self, items: Sequence[PurePosixPath]) -> list[Entry]:
        """A DICOM file names its own patient, which joins any ids that it was filed under."""
        entries = list(self.filed(items))
        if not any(map(dicom.is_named_so, self.wanted)):
            return entries
        named = (file for file in self.files() if dicom.is_named_so(file.path))
        tagged = {
            str(x): dicom.patient_of(file) for file in named for x in self.items_of(file.path)
        }
        codes = [tagged.get(entry.name, "") for entry in entries]
        ids = [entry.patient or code for entry, code in zip(entries, codes, strict=True)]
        ids = patients.joined(ids, patients.sharing(codes, ids))
        return [entry._replace(patient=x) for entry, x in zip(entries, ids, strict=True)]


class Tree(Listing):
    """Class folders, packed or not. Names come first, so a bad archive is refused undecoded."""

    def __init__(self, source: Path, videos: bool, clips: bool, only: Wanted | None) -> None:
        self.source, self.clips, self.skipped = source, clips, list[Skipped]()
        wanted, self.tables = set(), []
        for path in filter(only, paths_in(source, self.skipped)):
            if is_note(path):
                self.tables += [path] * (path.suffix.lower() in LABEL_SUFFIXES)
            elif not (is_image(path) or (videos and is_video(path))):
                self.skipped.append(Skipped(str(path), "not a supported file type"))
            elif layouts.is_annotation(path):
                self.skipped.append(Skipped(str(path), "in a folder of annotations"))
            else:
                wanted.add(path)
        self.wanted = wanted
        self.layout = layouts.recognise([self.items_of(path)[0] for path in self.wanted])

    def placed(self, items: Sequence[PurePosixPath]) -> list[tuple[str, str]]:
        lone_class = files.legible(self.source.resolve().name.split(".")[0])
        return layouts.classes_and_patients(items, self.layout, lone_class)

    def files(self) -> Iterator[File]:
        return (file for file in files.walk(self.source) if file.path in self.wanted)

    def items_of(self, path: PurePosixPath) -> list[PurePosixPath]:
        return [path.parent if self.clips and is_image(path) else path]

    def filed(self, items: Sequence[PurePosixPath]) -> Iterator[Entry]:
        for row, (path, (label, patient)) in enumerate(zip(items, self.placed(items), strict=True)):
            if label:
                yield Entry(str(path), label, patient, row)
            else:
                self.skipped.append(Skipped(str(path), "not in a class folder"))
