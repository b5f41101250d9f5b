"""A case is one image or one video, with its class and patient; here they are read."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np
from scipy import ndimage

from tide.data import bulk, decode, files, layouts, reader, tables, video
from tide.data.files import File
from tide.data.frames import Skipped
from tide.data.patients import one_id_each
from tide.data.white import White
from tide.errors import DataError

SIDE = 192  # a third of a Cellvizio frame; every case is described at this size
MOST_FRAMES = 3000
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    label: str
    patient: str
    frames: np.ndarray  # uint8 [time, side, side, 3]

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
        side, everything = len(light), np.ones(light.shape, bool)
        border = np.median(light[[0, 0, -1, -1], [0, -1, 0, -1]])
        tissue = np.median(light[side // 4 : -side // 4, side // 4 : -side // 4])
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


def stack(frames: Iterable[np.ndarray], name: str) -> np.ndarray:
    kept = []
    for frame in frames:
        kept.append(frame)
        if len(kept) > MOST_FRAMES:
            raise DataError(f"{name} is past the limit of {MOST_FRAMES:,} frames a case. Cut it.")
    if not kept:
        raise DataError(f"{name} has no frames.")
    return np.stack(kept)


def has_suffix(path: Path | PurePosixPath, *kinds: set[str]) -> bool:
    return any(path.suffix.lower() in kind for kind in kinds)


def in_order(decoded: Iterable[bulk.Decoded]) -> list[bulk.Decoded]:
    return sorted(decoded, key=lambda one: layouts.natural_order(one[0]))


def files_of(source: Path) -> Iterable[File]:
    return files.walk(source) if source.is_dir() else [files.on_disk(source, source.name)]


def read_case(
    source: str | Path,
    side: int = SIDE,
    label: str = "",
    patient: str = "",
    white: White | None = None,
) -> Case:
    """An image, a video, or a folder of one video's frames."""
    source = Path(source).expanduser()
    if not source.exists():
        raise DataError(f"{source} does not exist.")
    skipped: list[Skipped] = []
    frames: Iterable[np.ndarray]
    white = white or White(lambda: files_of(source))
    if source.is_file() and has_suffix(source, video.SUFFIXES):
        frames = video.squares(files.on_disk(source, source.name), side, MOST_FRAMES, white)
    else:
        images = (
            f for f in files_of(source) if source.is_file() or has_suffix(f.path, decode.SUFFIXES)
        )
        frames = [image for _, image in in_order(bulk.decode_all(images, side, skipped, white))]
    if skipped:
        raise DataError(f"{skipped[0].path} is {skipped[0].reason}.")
    return Case(source.name, label, patient, stack(frames, source.name))


def tree_cases(source: Path, clips: bool, skipped: list[Skipped]) -> Iterator[Case]:
    found = {path for path in reader.paths_in(source, skipped) if not layouts.is_annotation(path)}
    images, videos = (
        {p for p in found if has_suffix(p, kind)} for kind in (decode.SUFFIXES, video.SUFFIXES)
    )
    others = (p for p in found - images - videos if not has_suffix(p, reader.NOTE_SUFFIXES))
    skipped += (Skipped(str(path), "not a supported image or video type") for path in others)

    def chosen(wanted: set[PurePosixPath]) -> Iterator[File]:
        return (file for file in files.walk(source) if file.path in wanted)

    frames: dict[PurePosixPath, list[np.ndarray]] = defaultdict(list)
    white = White(lambda: chosen(images | videos))
    for path, image in in_order(bulk.decode_all(chosen(images), SIDE, skipped, white)):
        frames[path.parent if clips else path].append(image)
    for file in chosen(videos):
        try:
            frames[file.path] = list(video.squares(file, SIDE, MOST_FRAMES, white))
        except video.UnreadableVideoError as error:
            skipped.append(Skipped(str(file.path), str(error)))
    paths = list(frames)
    placed = layouts.classes_and_patients(paths, layouts.recognise(paths), source.resolve().name)
    for path, (label, patient) in zip(paths, placed, strict=True):
        if label:
            yield Case(str(path), label, patient, stack(frames.pop(path), str(path)))
        else:
            skipped.append(Skipped(str(path), "not in a class folder"))


def listed_cases(table: Path, skipped: list[Skipped]) -> Iterator[Case]:
    rows = tables.read_table(table)
    white = White(lambda: (f for r in rows if r.path for f in files_of(table.parent / r.path)))
    for row in rows:
        if not row.path or not row.label:
            skipped.append(Skipped(row.path or table.name, f"line {row.line} is incomplete"))
            continue
        try:
            case = read_case(table.parent / row.path, SIDE, row.label, row.patient, white)
            yield replace(case, name=row.path)
        except DataError as error:
            skipped.append(Skipped(row.path, str(error).rstrip(".")))


def read_cases(
    source: str | Path, clips: bool = False, label: str = "", patient: str = ""
) -> tuple[list[Case], list[Skipped]]:
    """Class folders, an archive or a table; or with `label`, one case.

    With `clips`, the images of each innermost folder are the frames of one video.
    """
    source, skipped = Path(source).expanduser(), list[Skipped]()
    if not source.exists():
        raise DataError(f"{source} does not exist.")
    if label and layouts.is_missing(label):
        raise DataError(f"Expected a class, got {label!r}, which stands for none.")
    if label:
        found = [read_case(source, SIDE, label, patient)]
    elif patient or has_suffix(source, decode.SUFFIXES, video.SUFFIXES):
        raise DataError(f"To add {source.name} as one case, give its class with --label.")
    elif source.is_file() and has_suffix(source, tables.SUFFIXES):
        found = list(listed_cases(source, skipped))
    else:
        found = list(tree_cases(source, clips, skipped))
    skipped += (Skipped(case.name, "blank") for case in found if case.is_blank)
    blank = {entry.path for entry in skipped if entry.reason == "blank"}
    if not (usable := [case for case in found if case.name not in blank]):
        raise DataError("\n".join([f"{source} holds no usable case.", *map(str, skipped[:10])]))
    return respelled(sorted(usable, key=lambda case: case.name)), sorted(skipped)


def respelled(cases: list[Case], labels: Sequence[str] = ()) -> list[Case]:
    """One spelling for each class: that of `labels`, if it is there."""
    spelling = reader.spellings([case.label for case in cases], labels)
    return [replace(case, label=spelling[case.label]) for case in cases]


def filed_once(cases: Sequence[Case], say: Callable[[str], None]) -> list[Case]:
    """Each case once, and each patient under one id: a twin would be its own nearest neighbour."""
    ids, notes = one_id_each(
        [case.patient for case in cases],
        [case.name for case in cases],
        [case.frames[0] for case in cases],
    )
    same = defaultdict(list)
    for case, patient in zip(cases, ids, strict=True):
        same[case.digest].append(
            case if patient == case.patient else replace(case, patient=patient)
        )
    kept = []
    for twins in same.values():
        first, *repeats = sorted(twins, key=lambda case: not case.patient)
        if len(labels := sorted({case.label for case in twins})) > 1:
            reason = f"the same case is under the labels {' and '.join(labels)}"
            notes += (str(Skipped(case.name, reason)) for case in twins)
        else:
            kept.append(first)
            notes += (str(Skipped(case.name, f"the same as {first.name}")) for case in repeats)
    for note in notes:
        say(note)
    if not kept:
        raise DataError("Every case is filed under two labels.")
    return kept
