"""A case is one image or one video, with its class and patient; here they are read."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

import numpy as np
from scipy import ndimage

from tide.data import bulk, decode, files, in_memory, layouts, reader, video
from tide.data.files import File
from tide.data.left_out import Skipped, lines_for
from tide.data.listing import (
    Entry,
    Listing,
    existing,
    images_in,
    is_image,
    is_video,
)
from tide.data.patients import one_id_each, twins
from tide.data.sources import listing_of
from tide.data.white import White
from tide.errors import DataError
from tide.machine import refuse_too_many

SIDE = 192  # a third of a Cellvizio frame; every case is described at this size
MOST_FRAMES = 3000
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    label: str
    patient: str
    frames: np.ndarray  # uint8 [time, height, width, 3]; square, but for a mosaic

    def __repr__(self) -> str:
        return f"Case({self.label}, {len(self.frames)} frames)"

    def grey(self) -> np.ndarray:
        return np.stack([frame @ LUMA for frame in self.frames])

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(np.ascontiguousarray(self.frames).data).hexdigest()[:24]

    @cached_property
    def in_view(self) -> np.ndarray:
        """The field of view: what is left inside a dark border, without the logos on it."""
        light = self.frames[:: -(-len(self.frames) // 16)].mean(0, np.float32) @ LUMA
        (height, width), side = light.shape, min(light.shape)
        everything = np.ones(light.shape, bool)
        border = np.median(light[[0, 0, -1, -1], [0, -1, 0, -1]])
        tissue = np.median(light[height // 4 : -height // 4, width // 4 : -width // 4])
        if border > 0.45 * tissue:
            return everything
        lit = ndimage.binary_fill_holes(light > border + 0.15 * (tissue - border))
        pieces, count = ndimage.label(ndimage.grey_opening(lit, side // 16 + 1))
        largest = pieces == np.bincount(pieces[pieces > 0]).argmax() if count else everything
        return (
            ndimage.minimum_filter(largest, side // 64 + 2) if largest.mean() > 0.2 else everything
        )

    @property
    def is_blank(self) -> bool:
        middle = self.frames[:, SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4, 1]
        if any(np.ptp(frame) > 1 for frame in middle):
            return False
        return all(np.ptp(frame[self.in_view], axis=0).max() <= 1 for frame in self.frames)


def refuse_length(frames: int, name: str) -> None:
    if frames > MOST_FRAMES:
        raise DataError(f"{name} is past the limit of {MOST_FRAMES:,} frames a case. Cut it.")
    if not frames:
        raise DataError(f"{name} has no frames.")


def stack(frames: Sequence[np.ndarray], name: str) -> np.ndarray:
    refuse_length(len(frames), name)
    return np.stack(frames)


def in_time_order(decoded: Iterable[bulk.Decoded]) -> list[bulk.Decoded]:
    return sorted(dict(decoded).items(), key=lambda one: layouts.natural_order(one[0]))


def files_at(source: Path) -> Iterable[File]:
    if source.is_dir():
        return images_in(source, PurePosixPath())
    return [files.on_disk(source, source.name)]


def frames_at(source: Path) -> list[np.ndarray]:
    skipped, white = list[Skipped](), White(partial(files_at, source))
    if source.is_file() and video.is_film(film := files.on_disk(source, source.name)):
        return list(video.squares(film, SIDE, MOST_FRAMES, white))
    decoded = in_time_order(bulk.decode_all(files_at(source), SIDE, skipped, white))
    if skipped:
        raise DataError(f"{skipped[0].path} is {skipped[0].reason}.")
    return [image for _, image in decoded]


def read_case(source: str | Path | in_memory.Pictures, label: str = "", patient: str = "") -> Case:
    """An image, a video, or a folder of one video's frames; or the same as arrays or PIL images."""
    if isinstance(source, str | Path):
        name, frames = files.legible(Path(source).name), frames_at(existing(source))
    else:
        squares = map(in_memory.square_of, in_memory.each_of(source))
        name, frames = "The case", [decode.resized(square, SIDE) for square in squares]
    return Case(name, label, patient, stack(frames, name))


def footage(listing: Listing) -> dict[PurePosixPath, list[np.ndarray]]:
    """The frames of each item that can be read."""
    frames, white = defaultdict(list), White(listing.files)
    films = {file.path for file in listing.files() if video.is_film(file)}
    images = (file for file in listing.files() if file.path not in films)
    for path, image in in_time_order(bulk.decode_all(images, SIDE, listing.skipped, white)):
        for item in listing.items_of(path):
            frames[item].append(image)
    for file in (file for file in listing.files() if file.path in films):
        try:
            frames[file.path] = list(video.squares(file, SIDE, MOST_FRAMES, white))
        except video.UnreadableVideoError as error:
            listing.skipped.append(Skipped(str(file.path), str(error)))
    return frames


def read_cases(
    source: str | Path, clips: bool = False, label: str = "", patient: str = ""
) -> tuple[list[Case], list[Skipped]]:
    """Class folders, an archive or a table; or with `label`, one case.

    With `clips`, the images of each innermost folder are the frames of one video.
    """
    source, skipped = existing(source), list[Skipped]()
    if label and layouts.is_missing(label):
        raise DataError(f"Expected a class, got {label!r}, which stands for none.")
    if label:
        found = [read_case(source, label, patient)]
    elif patient or is_image(source) or is_video(source):
        raise DataError(f"To add {source.name} as one case, give its class with --label.")
    else:
        listing = listing_of(source, videos=True, clips=clips)
        refuse_too_many(len(listing), SIDE)
        frames, skipped = footage(listing), listing.skipped
        entries = listing.entries(items := list(frames))
        stacks = [stack(frames.pop(item), str(item)) for item in items]
        found = [Case(name, label, patient, stacks[row]) for name, label, patient, row in entries]
    blank = {case.name for case in found if case.is_blank}
    skipped += (Skipped(name, "blank") for name in blank)
    cases = settled([case for case in found if case.name not in blank], skipped, str(source))
    return sorted(cases, key=lambda case: case.name), sorted(skipped)


def settled(cases: Sequence[Case], skipped: list[Skipped], origin: str) -> list[Case]:
    """By the rules for frames."""
    entries = [Entry(case.name, case.label, case.patient, row) for row, case in enumerate(cases)]
    kept = reader.settled(entries, [case.digest for case in cases], skipped, origin)
    return [replace(cases[entry.row], label=entry.label) for entry in kept]


def respelled(cases: list[Case], labels: Sequence[str] = ()) -> list[Case]:
    """One spelling for each class: that of `labels`, if it is there."""
    spelling = reader.spellings([case.label for case in cases], labels)
    return [replace(case, label=spelling[case.label]) for case in cases]


def filed_once(cases: Sequence[Case], say: Callable[[str], None]) -> list[Case]:
    """Each case once, and each patient under one id: a twin would be its own nearest neighbour."""
    ids, notes = one_id_each(
        [case.patient for case in cases],
        [case.name for case in cases],
        partial(twins, [case.frames[0] for case in cases]),
    )
    joined = [replace(case, patient=patient) for case, patient in zip(cases, ids, strict=True)]
    skipped, same = list[Skipped](), defaultdict(list)
    for case in settled(joined, skipped, "What was given"):
        same[case.digest].append(case)
    kept = []
    for copies in same.values():
        first, *repeats = sorted(copies, key=lambda case: not case.patient)
        kept.append(first)
        skipped += (Skipped(case.name, f"the same as {first.name}") for case in repeats)
    for note in (*notes, *lines_for(skipped)):
        say(note)
    return kept
