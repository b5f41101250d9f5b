"""The one reader: class folders, an archive, a table or pictures in memory in, `Frames` out."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from tide.data import decode, dicom, in_memory, layouts, patients
from tide.data.bulk import decode_all, stacked
from tide.data.frames import Frames, take_in_place
from tide.data.in_memory import InMemory
from tide.data.left_out import Skipped, lines_for
from tide.data.listing import Entry, Wanted
from tide.data.sources import listing_of
from tide.data.white import White
from tide.errors import DataError
from tide.machine import refuse_too_many

SIZE, SMALLEST = 96, 32
Source = str | Path | InMemory | Frames


def read_frames(
    source: str | Path | InMemory, size: int = SIZE, only: Wanted | None = None
) -> Frames:
    """Read labelled frames. What cannot be used is named in `skipped`.

    In memory, they are a uint8 array [n, height, width, 3] or [n, height, width], a sequence of
    arrays or PIL images, or a mapping from each class to one of those.
    `only` picks files from a folder or an archive, by their paths.
    """
    if isinstance(source, str | Path):
        listing = listing_of(source, only=only)
        layout, skipped, is_kid = listing.layout, listing.skipped, listing.layout == layouts.KID
        refuse_too_many(len(listing), size)
        decoded = decode_all(listing.files(), size, skipped, White(listing.files), is_kid)
        paths, images = stacked(decoded, size)
        entries, origin, notes = listing.entries(paths), str(source), listing.notes
    else:
        layout, skipped, origin, notes = in_memory.LAYOUT, [], "What was given", ()
        entries, images = read_given(source, size, skipped)
    entries = settled(entries, [hash(image.tobytes()) for image in images], skipped, origin)
    return with_one_id_each(replace(assemble(entries, images, layout, skipped), notes=notes))


def read_given(
    source: InMemory, size: int, skipped: list[Skipped]
) -> tuple[list[Entry], np.ndarray]:
    given, entries = in_memory.by_name(source), []
    images = np.empty((len(given), size, size, 3), np.uint8)
    for row, (name, (label, picture)) in enumerate(given.items()):
        images[row] = decode.resized(in_memory.square_of(picture), size)
        if layouts.is_missing(label):
            skipped.append(Skipped(name, "it has no class"))
        else:
            entries.append(Entry(name, label, "", row))
    return entries, images


def as_frames(source: Source, size: int | None = None) -> Frames:
    """Without a size, `Frames` and square arrays keep their own."""
    if isinstance(source, str | Path):
        return read_frames(source, size or SIZE)
    if not isinstance(source, Frames):
        return read_frames(source, size or in_memory.own_side(source) or SIZE)
    if size not in (None, source.size):
        raise DataError(f"Expected frames of {size} px, got {source.size}.")
    return with_one_id_each(source)


def shrunk(frames: Frames, size: int) -> Frames:
    """Frames that are no larger stay as they are."""
    if frames.size <= size:
        return frames
    images = [decode.resized(Image.fromarray(image), size) for image in frames.images]
    return replace(frames, images=np.array(images, np.uint8).reshape(-1, size, size, 3))


def with_one_id_each(frames: Frames, twins_in: Callable | None = None) -> Frames:
    twins_in = twins_in or partial(patients.twins, frames.images)
    ids, notes = patients.one_id_each(frames.patients, frames.names, twins_in)
    return replace(frames, patients=np.array(ids), notes=(*frames.notes, *notes))


def native_sides(source: Source) -> list[int]:
    """The shorter side of each image in a set; of files, from their headers."""
    if isinstance(source, Frames):
        return [source.size]
    if not isinstance(source, str | Path):
        given = in_memory.by_name(source).values()
        return [in_memory.square_of(one.picture).width for one in given] or [SIZE]
    sides = []
    for file in listing_of(source).files():
        # What cannot be opened is named when the frames are read.
        if dicom.is_named_so(file.path) and (header := dicom.header_of(file)):
            sides.append(min(header.get(side, SIZE) for side in ("Rows", "Columns")))
        with suppress(OSError, Image.DecompressionBombError), file.open() as stream:
            sides.append(min(Image.open(stream, formats=decode.FORMATS).size))
    return sides or [SIZE]


def usual_side(source: Source) -> int:
    return max(SMALLEST, int(np.median(native_sides(source))))


def assemble(
    entries: Iterable[Entry], images: np.ndarray, layout: str, skipped: Iterable[Skipped] = ()
) -> Frames:
    """Frames in an order that depends on neither the container nor the rows' order.

    They are sorted within `images`, which cannot be used after.
    """
    ordered = sorted(entries, key=lambda e: (e.label.casefold(), e.name.casefold(), e.name))
    names, labels, ids, rows = (np.array(column) for column in zip(*ordered, strict=True))
    return Frames(take_in_place(images, rows), labels, ids, names, layout, tuple(sorted(skipped)))


def gist(text: str) -> str:
    """A name without the differences that typing and file systems bring."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())


def spellings(values: Sequence[str], known: Sequence[str] = ()) -> dict[str, str]:
    """`Ulcer` and `ulcer` are one class, under the commoner spelling."""
    counts = Counter(values)
    best = {gist(v): v for v in [*sorted(counts, key=lambda v: (counts[v], v)), *set(known)]}
    return {value: best[gist(value)] for value in counts}


def settled(
    entries: Sequence[Entry], contents: Sequence[Hashable], skipped: list[Skipped], origin: str
) -> list[Entry]:
    """Each class under one spelling, and each item once. `contents` tells equal pixels, by row.

    What is filed under two labels, or listed twice, is named in `skipped`.
    """
    spelling, copies = spellings([entry.label for entry in entries]), defaultdict(list)
    for entry in entries:
        copies[contents[entry.row]].append(entry._replace(label=spelling[entry.label]))
    kept: list[Entry] = []
    for same in copies.values():
        labels = sorted({entry.label for entry in same})
        distinct = {entry.name: entry for entry in same}
        if len(labels) > 1:
            reason = f"the same pixels are under the labels {' and '.join(labels)}"
            skipped.extend(Skipped(name, reason) for name in distinct)
            continue
        kept.extend(distinct.values())
        repeats = Counter(entry.name for entry in same)
        skipped.extend(Skipped(n, "listed again; read once") for n, k in repeats.items() if k > 1)
    if not kept:
        raise DataError("\n".join([f"{origin} holds no usable image.", *lines_for(skipped)]))
    return kept
