"""Frames from a video file, or from a TIFF or DICOM file that holds several."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from tqdm import tqdm

from tide.data import decode, dicom
from tide.data.decode import MAX_PIXELS, UnreadableImageError, resized
from tide.data.depth import deep_video_values, to_eight_bits
from tide.data.files import File
from tide.data.square import Box, middle_of, square_in
from tide.errors import DataError

if TYPE_CHECKING:
    import av

SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"}
STACK_SUFFIXES = {".tif", ".tiff"}
Filter = tuple[str, str | None]


class UnreadableVideoError(DataError):
    """Among many cases, this one is left out and named."""


def is_film(file: File) -> bool:
    """A video, or a file of several pictures."""
    suffix = file.path.suffix.lower()
    if suffix in STACK_SUFFIXES:
        with suppress(OSError, Image.DecompressionBombError), file.open() as stream:
            return getattr(Image.open(stream, formats=["TIFF"]), "is_animated", False)
    if dicom.is_named_so(file.path) and (header := dicom.header_of(file)):
        return dicom.frame_count(header) > 1
    return suffix in SUFFIXES


def corrections(first: "av.VideoFrame", pixel_shape: float) -> list[Filter]:
    """The filters with which a player would show this video."""
    filters: list[Filter] = [("bwdif", "mode=send_frame")] if first.interlaced_frame else []
    if pixel_shape != 1:
        wider, taller = max(1, pixel_shape), max(1, 1 / pixel_shape)
        filters.append(("scale", f"{round(wider * first.width)}:{round(taller * first.height)}"))
    if (matrix := first.side_data.get("DISPLAYMATRIX")) is not None:
        across, a_turn, _, b_turn, down = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(a_turn) > abs(across):
            filters.append(("transpose", "cclock_flip"))
            across, down = b_turn, a_turn
        filters += [(flip, None) for flip, x in (("hflip", across), ("vflip", down)) if x < 0]
    return filters


def as_shown(frames: Iterator["av.VideoFrame"], pixel_shape: float) -> Iterator["av.VideoFrame"]:
    import av

    if (first := next(frames, None)) is None:
        return
    if not (filters := corrections(first, pixel_shape)):
        yield from chain([first], frames)
        return
    from av.filter import Graph

    graph = Graph()
    source = graph.add_buffer(None, first.width, first.height, first.format, None, first.time_base)
    graph.link_nodes(source, *(graph.add(*x) for x in filters), graph.add("buffersink")).configure()
    for frame in chain([first], frames, [None]):
        graph.vpush(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()


def video_frames(video: File, most: int | None = None) -> Iterator["av.VideoFrame"]:
    import av  # `tide compute` runs without it

    path = video.path
    try:
        with video.open() as file, av.open(file, "r") as container:
            if not container.streams.video:
                raise UnreadableVideoError(f"{path} has no video in it.")
            stream = container.streams.video[0]
            shape = float(stream.sample_aspect_ratio or 1)
            if stream.cctx.width * stream.cctx.height * max(shape, 1 / shape) > MAX_PIXELS:
                raise DataError(f"{path} is past the limit of {MAX_PIXELS:,} pixels a frame.")
            if most and stream.frames > most:
                raise DataError(f"{path} is past the limit of {most:,} frames a case. Cut it.")
            stream.cctx.thread_type = "AUTO"
            total = stream.frames or None
            frames = as_shown(container.decode(stream), shape)
            yield from tqdm(frames, "Reading", total, False, unit=" frames", delay=3)
    except av.FFmpegError as error:
        raise UnreadableVideoError(
            f"{path} cannot be read as a video, and may be cut short: {error.strerror}"
        ) from error
    except OSError as error:
        raise UnreadableVideoError(f"{path} is unreadable: {error.strerror or error}") from error


def in_rgb(frame: "av.VideoFrame", white: Callable[[], int]) -> Image.Image:
    values = deep_video_values(frame)
    image = frame.to_image() if values is None else Image.fromarray(to_eight_bits(values, white()))
    return image.convert("RGB")


def stacked_pictures(film: File, white: Callable[[], int]) -> Iterator[Image.Image]:
    try:
        with decode.reading(str(film.path)):
            yield from (page.copy() for page in decode.pages(film.read(), white))
    except UnreadableImageError as error:
        raise UnreadableVideoError(f"{film.path} is {error}") from error


def pictures(
    film: File, white: Callable[[], int], most: int | None = None
) -> Iterator[Image.Image]:
    found = (
        (in_rgb(frame, white) for frame in video_frames(film, most))
        if film.path.suffix.lower() in SUFFIXES
        else stacked_pictures(film, white)
    )
    for index, picture in enumerate(found):
        if index == most:  # not every container says beforehand
            raise DataError(f"{film.path} is past the limit of {most:,} frames a case. Cut it.")
        yield picture


def squares(film: File, size: int, most: int, white: Callable[[], int]) -> Iterator[np.ndarray]:
    """Each frame as the reader would give it. The square stays where it is first found."""
    box: Box | None = None
    for picture in pictures(film, white, most):
        box = box or square_in(picture)
        yield resized(picture.crop(box or middle_of(picture)), size)


def thumbnails(film: File, size: int, white: Callable[[], int]) -> np.ndarray:
    if film.path.suffix.lower() not in SUFFIXES:
        return np.stack([resized(picture, size) for picture in pictures(film, white)])
    from av.video.reformatter import VideoReformatter

    scaler = VideoReformatter()
    small = [
        scaler.reformat(frame, size, size, "rgb24", interpolation="AREA").to_ndarray().copy()
        if deep_video_values(frame) is None
        else resized(in_rgb(frame, white), size)
        for frame in video_frames(film)
    ]
    if not small:
        raise DataError(f"{film.path} has no frames.")
    return np.stack(small)


def picked(film: File, places: set[int], white: Callable[[], int]) -> Iterator[Image.Image]:
    """Only these frames are converted, in their order."""
    if film.path.suffix.lower() not in SUFFIXES:
        return (x for place, x in enumerate(pictures(film, white)) if place in places)
    return (in_rgb(x, white) for place, x in enumerate(video_frames(film)) if place in places)
