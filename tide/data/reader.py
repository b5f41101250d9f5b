"""The one reader: class folders, archives or a table in, `Frames` out."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from PIL import Image

from tide.data import decode, files, layouts, patients, tables, video
from tide.data.bulk import decode_all, stacked
from tide.data.files import File
from tide.data.frames import Frames, Skipped, take_in_place
from tide.data.white import White
from tide.errors import DataError
from tide.outputs import outputs_among

NOTE_SUFFIXES = {".md", ".json", ".pdf", ".yml", ".yaml", ""} | tables.SUFFIXES
SIZE = 96
Source = str | Path | Frames


class Entry(NamedTuple):
    name: str
    label: str
    patient: str
    row: int  # of its picture, among those decoded


def read_frames(source: str | Path, size: int = SIZE) -> Frames:
    """Read labelled frames. Files that cannot be used are named in `skipped`."""
    source = Path(source).expanduser()
    if not source.exists():
        raise DataError(f"{source} does not exist.")
    skipped: list[Skipped] = []
    if source.is_dir() or files.is_archive(source.name):
        entries, images, layout = read_tree(source, size, skipped)
    elif source.suffix.lower() in tables.SUFFIXES:
        entries, images, layout = *read_listed(source, size, skipped), "table"
    else:
        raise DataError(f"Expected a folder, a zip or tar archive, a CSV or an XLSX, got {source}.")
    entries = without_conflicts(one_spelling(entries), images, skipped)
    if not entries:
        reasons = "".join(f"\n  {entry.path}: {entry.reason}" for entry in skipped[:10])
        raise DataError(f"{source} holds no usable image.{reasons}")
    return with_one_id_each(assemble(entries, images, layout, skipped))


def as_frames(source: Source, size: int | None = None) -> Frames:
    if not isinstance(source, Frames):
        return read_frames(source, size or SIZE)
    if size not in (None, source.size):
        raise DataError(f"Expected frames of {size} px, got {source.size}.")
    return with_one_id_each(source)


def with_one_id_each(frames: Frames) -> Frames:
    ids, notes = patients.one_id_each(frames.patients, frames.names, frames.images)
    return replace(frames, patients=np.array(ids), notes=(*frames.notes, *notes))


def files_in(source: Path) -> Iterable[File]:
    """Each under the name that its frame has."""
    source = source.expanduser()
    if source.suffix.lower() in tables.SUFFIXES and source.is_file():
        listed = dict.fromkeys(row.path for row in tables.read_table(source))
        return (files.on_disk(source.parent / path, path) for path in listed)
    return files.walk(source) if source.is_dir() or files.is_archive(source.name) else ()


def native_side(source: Path) -> int:
    """The shortest side of any image in a set, from the files' headers."""
    found = files_in(source)
    if source.suffix.lower() not in tables.SUFFIXES and source.expanduser().exists():
        wanted = set(paths_in(source.expanduser(), []))
        found = (file for file in found if file.path in wanted)
    sides = []
    for file in found:
        # What cannot be opened is named when the frames are read.
        with suppress(OSError, Image.DecompressionBombError), file.open() as stream:
            sides.append(min(Image.open(stream, formats=decode.FORMATS).size))
    return min(sides, default=SIZE)


def assemble(
    entries: Iterable[Entry], images: np.ndarray, layout: str, skipped: Iterable[Skipped] = ()
) -> Frames:
    """Frames in an order that depends on neither the container nor the rows' order.

    They are sorted within `images`, which cannot be used after.
    """
    ordered = sorted(entries, key=lambda e: (e.label.casefold(), e.name.casefold(), e.name))
    names, labels, ids, rows = (np.array(column) for column in zip(*ordered, strict=True))
    return Frames(take_in_place(images, rows), labels, ids, names, layout, tuple(sorted(skipped)))


def paths_in(source: Path, skipped: list[Skipped]) -> list[PurePosixPath]:
    """Every file but those of tide's own output, unless that is all there is to read."""
    paths = [file.path for file in files.walk(source)]
    outputs = outputs_among(paths)
    others = [p for p in paths if outputs.keys().isdisjoint(p.parents)] if outputs else paths
    if not any(path.suffix.lower() in decode.SUFFIXES | video.SUFFIXES for path in others):
        return paths
    skipped += (
        Skipped(str(folder), f"tide's own output: {kind}") for folder, kind in outputs.items()
    )
    return others


def read_tree(
    source: Path, size: int, skipped: list[Skipped]
) -> tuple[list[Entry], np.ndarray, str]:
    # Names first: a bad archive is refused before any decoding, and the layout sets the crop.
    wanted = set()
    for path in paths_in(source, skipped):
        suffix = path.suffix.lower()
        if suffix not in decode.SUFFIXES:
            if suffix not in NOTE_SUFFIXES or (not suffix and len(path.parts) > 1):
                skipped.append(Skipped(str(path), "not a supported image type"))
        elif layouts.is_annotation(path):
            skipped.append(Skipped(str(path), "in a folder of annotations"))
        else:
            wanted.add(path)
    layout = layouts.recognise(list(wanted))

    def found() -> Iterator[File]:
        return (file for file in files.walk(source) if file.path in wanted)

    decoded = decode_all(found(), size, skipped, White(found), layout == layouts.KID)
    paths, images = stacked(decoded, size)
    lone_class = source.resolve().name.split(".")[0]
    placed = layouts.classes_and_patients(paths, layout, lone_class)
    entries = []
    for row, (path, (label, patient)) in enumerate(zip(paths, placed, strict=True)):
        if label:
            entries.append(Entry(str(path), label, patient, row))
        else:
            skipped.append(Skipped(str(path), "not in a class folder"))
    return entries, images, layout


def read_listed(table: Path, size: int, skipped: list[Skipped]) -> tuple[list[Entry], np.ndarray]:
    rows = defaultdict(list)
    for row in tables.read_table(table):
        if row.path and row.label:
            rows[PurePosixPath(row.path)].append(row)
        else:
            missing = "label" if row.path else "path"
            skipped.append(Skipped(row.path or table.name, f"line {row.line} has no {missing}"))
    for path, listed in rows.items():
        if len({patients.spelling_of(row.patient) for row in listed}) > 1:
            lines = " and ".join(str(row.line) for row in listed)
            raise DataError(f"{table.name}, lines {lines}: {path} is given different patients.")

    def found() -> Iterator[File]:
        return (files.on_disk(table.parent / path, str(path)) for path in rows)

    decoded = decode_all(found(), size, skipped, White(found))
    paths, images = stacked(decoded, size)
    entries = [
        Entry(str(path), row.label, row.patient, place)
        for place, path in enumerate(paths)
        for row in rows[path]
    ]
    return entries, images


def gist(text: str) -> str:
    """A name without the differences that typing and file systems bring."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())


def spellings(values: Sequence[str], settled: Sequence[str] = ()) -> dict[str, str]:
    """`Ulcer` and `ulcer` are one class, under the commoner spelling."""
    counts = Counter(values)
    best = {gist(v): v for v in [*sorted(counts, key=lambda v: (counts[v], v)), *set(settled)]}
    return {value: best[gist(value)] for value in counts}


def one_spelling(entries: list[Entry]) -> list[Entry]:
    labels = spellings([entry.label for entry in entries])
    return [entry._replace(label=labels[entry.label]) for entry in entries]


def without_conflicts(
    entries: list[Entry], images: np.ndarray, skipped: list[Skipped]
) -> list[Entry]:
    """Leave out, and name, each picture that is filed under two labels or listed twice."""
    copies = defaultdict(list)
    for entry in entries:
        copies[hash(images[entry.row].tobytes())].append(entry)
    kept: list[Entry] = []
    for same in copies.values():
        labels = sorted({entry.label for entry in same})
        distinct = {entry.name: entry for entry in same}
        if len(labels) > 1:
            reason = f"the same image is under the labels {' and '.join(labels)}"
            skipped.extend(Skipped(name, reason) for name in distinct)
            continue
        kept.extend(distinct.values())
        repeats = Counter(entry.name for entry in same)
        skipped.extend(Skipped(n, "listed again; read once") for n, k in repeats.items() if k > 1)
    return kept
