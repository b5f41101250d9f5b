"""From what the user named to normal and abnormal frames, under the name that tables give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tide.data import kvasir, layouts, see_ai
from tide.data.frames import Frames
from tide.data.reader import read_frames
from tide.names import KID, KVASIR, SEE_AI


@dataclass(frozen=True)
class Dataset:
    name: str
    frames: Frames  # labelled normal or abnormal
    found: dict[str, int]  # the classes that they were drawn from
    source: Path | None = None
    unseen: Frames | None = None  # other patients' frames, where the set has a fixed split


def paper_frames(size: int, download: bool) -> Dataset:
    return labelled(KVASIR, kvasir.load(size, download), (), kvasir.cache_folder())


def named_frames(source: Path, size: int, abnormal: Sequence[str] = ()) -> Dataset:
    """A set takes a public name only with its standard frames and classes."""
    if abnormal:
        return labelled(own_name(source), read_frames(source, size), abnormal, source)
    if frames := kvasir.find_in(source, size):
        return labelled(KVASIR, frames, (), source)
    if see_ai.is_whole(source):
        return see_ai_frames(source, size)
    frames = read_frames(source, size)
    return labelled(public_name(frames) or own_name(source), frames, (), source)


def see_ai_frames(source: Path, size: int) -> Dataset:
    parts = see_ai.parts_in(source, size)
    training, test = (see_ai.two_classes(parts[name]) for name in ("training", "test"))
    chosen = see_ai.as_many_as_the_papers(training)
    return Dataset(SEE_AI, chosen, chosen.class_counts, source, test)


def labelled(name: str, frames: Frames, abnormal: Sequence[str], source: Path | None) -> Dataset:
    return Dataset(name, layouts.normal_and_abnormal(frames, abnormal), frames.class_counts, source)


def public_name(frames: Frames) -> str | None:
    entries = zip(frames.labels, frames.names, strict=True)
    fingerprint = kvasir.fingerprint(
        PurePosixPath(label, PurePosixPath(name).name) for label, name in entries
    )
    if fingerprint == kvasir.LIST_FINGERPRINT:
        return KVASIR
    return KID if frames.layout == layouts.KID else None


def own_name(source: Path) -> str:
    """The prefix keeps a folder called `kvasir-capsule` from passing for the reference set."""
    return "Own data: " + re.sub(r"\s+", " ", source.resolve().name)
