"""`tide select`: mine a video or a set of frames, and write out the picks."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from tide.atomic import new_folder, refuse_inside, refuse_used
from tide.data import decode, dicom, files, mining, video
from tide.data.left_out import Skipped
from tide.data.listing import existing
from tide.data.reader import read_frames
from tide.data.sources import listing_of
from tide.data.table_listing import Table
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
        file = files.on_disk(source, source.name)
        if source.is_file() and video.is_film(file):
            return from_video(file, count, staging)
        return from_frames(source, count, staging)


def from_video(film: files.File, count: int, folder: Path) -> Selection:
    white = White(lambda: [film])
    thumbnails = video.thumbnails(film, mining.THUMBNAIL, white)
    picks = set(mining.mine(thumbnails, count, times=np.arange(len(thumbnails))).tolist())
    for index, picture in zip(sorted(picks), video.picked(film, picks, white), strict=True):
        picture.save(folder / f"{film.path.stem}_{index:06}.png", compress_level=1)
    return Selection(len(thumbnails), ())


def from_frames(source: Path, count: int, folder: Path) -> Selection:
    frames, listing = read_frames(source, mining.THUMBNAIL), listing_of(source)
    picked = frames[mining.mine_frames(frames, count)]
    filed = dict(zip(picked.names, zip(picked.labels, picked.patients, strict=True), strict=True))
    for file in listing.files():
        if not (place := filed.pop(str(file.path), None)):
            continue
        content, path = file.read(), file.path
        if listing.layout == Table.layout or dicom.is_dicom(content):
            # Under `label/patient/`, it reads back as it did with its table or its tags.
            path = PurePosixPath(*(folder_name(text) for text in place if text), path.name)
        if dicom.is_dicom(content):  # no tag leaves with the picture
            picture = decode.picture(content, path.name, White(listing.files))
            content, path = decode.encode_png(np.asarray(picture)), path.with_suffix(".png")
        target = folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        while target.exists():  # a table can list two files of one name
            target = target.with_stem(f"{target.stem}+")
        target.write_bytes(content)
    return Selection(len(frames), frames.skipped)
