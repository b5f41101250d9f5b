"""Frames from a video file."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from tqdm import tqdm

from tide.data.decode import MAX_PIXELS
from tide.errors import DataError

SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"}


def video_frames(path: Path) -> Iterator[av.VideoFrame]:
    try:
        with path.open("rb") as file, av.open(file, "r") as container:
            if not container.streams.video:
                raise DataError(f"{path} has no video in it.")
            stream = container.streams.video[0]
            if stream.width * stream.height > MAX_PIXELS:
                raise DataError(f"{path} is past the limit of {MAX_PIXELS:,} pixels a frame.")
            stream.thread_type = "AUTO"
            total = stream.frames or None
            yield from tqdm(
                container.decode(stream), "Reading", total, False, unit=" frames", delay=3
            )
    except av.FFmpegError as error:
        raise DataError(f"{path} cannot be read as a video: {error.strerror}") from error


def thumbnails(path: Path, size: int) -> np.ndarray:
    scaler = av.video.reformatter.VideoReformatter()
    small = [
        scaler.reformat(frame, size, size, "rgb24", interpolation="AREA").to_ndarray().copy()
        for frame in video_frames(path)
    ]
    if not small:
        raise DataError(f"{path} has no frames.")
    return np.stack(small)
