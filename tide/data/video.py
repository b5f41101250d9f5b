"""Frames from a video file."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from tqdm import tqdm

from tide.data.decode import MAX_PIXELS, central_square, resized
from tide.data.depth import deep_video_values, to_eight_bits
from tide.data.files import File, on_disk
from tide.errors import DataError

if TYPE_CHECKING:
    import av

SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"}


class UnreadableVideoError(DataError):
    """Among many cases, this one is left out and named."""


def video_frames(source: Path | File, most: int | None = None) -> Iterator["av.VideoFrame"]:
    import av  # `tide compute` runs without it

    video = on_disk(source, str(source)) if isinstance(source, Path) else source
    path = video.path
    try:
        with video.open() as file, av.open(file, "r") as container:
            if not container.streams.video:
                raise UnreadableVideoError(f"{path} has no video in it.")
            stream = container.streams.video[0]
            if stream.width * stream.height > MAX_PIXELS:
                raise DataError(f"{path} is past the limit of {MAX_PIXELS:,} pixels a frame.")
            if most and stream.frames > most:
                raise DataError(f"{path} is past the limit of {most:,} frames a case. Cut it.")
            stream.thread_type = "AUTO"
            total = stream.frames or None
            yield from tqdm(
                container.decode(stream), "Reading", total, False, unit=" frames", delay=3
            )
    except av.FFmpegError as error:
        raise UnreadableVideoError(
            f"{path} cannot be read as a video, and may be cut short: {error.strerror}"
        ) from error
    except OSError as error:
        raise UnreadableVideoError(f"{path} is unreadable: {error.strerror or error}") from error


def upright(frame: "av.VideoFrame", white: Callable[[], int]) -> Image.Image:
    values = deep_video_values(frame)
    image = frame.to_image() if values is None else Image.fromarray(to_eight_bits(values, white()))
    return image.convert("RGB").rotate(frame.rotation, expand=True)


def squares(video: File, size: int, most: int, white: Callable[[], int]) -> Iterator[np.ndarray]:
    """Each frame as the reader would give it."""
    for index, frame in enumerate(video_frames(video, most)):
        if index >= most:  # not every container says beforehand
            raise DataError(f"{video.path} is past the limit of {most:,} frames a case. Cut it.")
        yield resized(central_square(upright(frame, white)), size)


def thumbnails(path: Path, size: int, white: Callable[[], int]) -> np.ndarray:
    from av.video.reformatter import VideoReformatter

    scaler = VideoReformatter()
    small = [
        scaler.reformat(frame, size, size, "rgb24", interpolation="AREA").to_ndarray().copy()
        if deep_video_values(frame) is None
        else resized(upright(frame, white), size)
        for frame in video_frames(path)
    ]
    if not small:
        raise DataError(f"{path} has no frames.")
    return np.stack(small)
