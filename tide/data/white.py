"""The value that is white in a set. Cameras put 10 or 12 bits in a file of 16, unannounced."""

import io
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import numpy as np
from PIL import Image, ImageSequence

from tide.data import depth, video
from tide.data.decode import MAX_PIXELS
from tide.data.depth import FULL
from tide.data.files import File
from tide.errors import DataError

WHITES = [2**bits - 1 for bits in (8, 10, 12, 14, 16)]
DEEP_SUFFIXES = {".png", ".tif", ".tiff"}


def deep_frames(file: File) -> Iterator[np.ndarray]:
    if file.path.suffix.lower() in video.SUFFIXES:
        for frame in video.video_frames(file):
            if (values := depth.deep_video_values(frame)) is None:
                return
            yield values
    elif file.path.suffix.lower() in DEEP_SUFFIXES:
        with Image.open(io.BytesIO(content := file.read()), formats=("PNG", "TIFF")) as opened:
            for page in ImageSequence.Iterator(opened):
                is_allowed = page.width * page.height <= MAX_PIXELS
                if not is_allowed or (values := depth.deep_values(page, content)) is None:
                    return
                yield values


class White:
    """The value that is white in a set, so that its dark frames stay darker than its light ones.

    The files are searched when the first deep one is met, so that other sets pay nothing.
    """

    def __init__(self, files: Callable[[], Iterable[File]]) -> None:
        self.files, self.level, self.lock = files, 0, threading.Lock()

    def __call__(self) -> int:
        with self.lock:
            self.level = self.level or self.search()
        return self.level

    def search(self) -> int:
        highest = 0
        for file in self.files():
            # What cannot be opened is named when the frames are read.
            with suppress(
                OSError, ValueError, SyntaxError, DataError, Image.DecompressionBombError
            ):
                for values in deep_frames(file):
                    # Burned-in text and opaque alpha are often full white, whatever the camera.
                    highest = max(highest, int(values.max(where=values < FULL, initial=0)))
        return next(white for white in WHITES if white >= highest)
