"""`tide select`: mine a video or a set of frames, and write out the picks."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from tide.atomic import new_folder, refuse_inside, refuse_used
from tide.data import files, mining, video
from tide.data.frames import Frames, Skipped
from tide.data.listing import existing, is_video
from tide.data.reader import read_frames
from tide.data.white import White
from tide.text import folder_name


class Selection(NamedTuple):
    total: int
    skipped: tuple[Skipped, ...]


def select(source: Path, count: int, out: Path) -> Selection:
    """Write `count` frames of `source` into `out`, which appears only when it is complete."""
    source = existing(source)
    refuse_inside(refuse_used(out), source)
    with new_folder(out) as staging:
        write = from_video if source.is_file() and is_video(source) else from_frames
        return write(source, count, staging)


def from_video(source: Path, count: int, folder: Path) -> Selection:
    white = White(lambda: [files.on_disk(source, source.name)])
    thumbnails = video.thumbnails(source, mining.THUMBNAIL, white)
    picks = set(mining.mine(thumbnails, count, times=np.arange(len(thumbnails))).tolist())
    for index, frame in enumerate(video.video_frames(source)):
        if index in picks:
            upright = video.upright(frame, white)
            upright.save(folder / f"{source.stem}_{index:06}.png", compress_level=1)
    return Selection(len(thumbnails), ())


def from_frames(source: Path, count: int, folder: Path) -> Selection:
    frames = read_frames(source, mining.THUMBNAIL)
    picked = frames[mining.mine_frames(frames, count)]
    for file in (
        listed_files(source, picked) if frames.layout == "table" else walked_files(source, picked)
    ):
        target = folder / file.path
        target.parent.mkdir(parents=True, exist_ok=True)
        while target.exists():  # a table can list two files of one name
            target = target.with_stem(f"{target.stem}+")
        target.write_bytes(file.read())
    return Selection(len(frames), frames.skipped)


def walked_files(source: Path, picked: Frames) -> Iterator[files.File]:
    wanted = set(picked.names.tolist())
    for file in files.walk(source):
        if str(file.path) in wanted:
            wanted.remove(str(file.path))
            yield file


def listed_files(table: Path, picked: Frames) -> Iterator[files.File]:
    """A table's frames go to `label/patient/`, which reads back as the table did."""
    for name, label, patient in zip(picked.names, picked.labels, picked.patients, strict=True):
        folders = [folder_name(text) for text in (label, patient) if text]
        yield files.on_disk(table.parent / name, "/".join([*folders, PurePosixPath(name).name]))
