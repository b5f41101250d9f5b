"""A video's frames with all of their field of view, where a case keeps only a square of it."""

from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tide.atlas.cases import MOST_FRAMES, files_at, refuse_length
from tide.data import decode, files, layouts, video
from tide.data.listing import existing
from tide.data.square import field_in
from tide.data.white import White
from tide.errors import DataError

MOST_PROPORTION = 8


class WholeFrames:
    def __init__(self, source: str | Path) -> None:
        """A video, an image, or a folder of frames."""
        self.source, self.name = existing(source), files.legible(Path(source).name)
        self.white = White(lambda: files_at(self.source))
        shown = next((x for x in self.pictures() if field_in(x)), None) or next(
            self.pictures(), None
        )
        if shown is None:
            raise DataError(f"{self.name} has no frames.")
        self.size, self.field = shown.size, field_in(shown)
        sides = shown.crop(self.field).size
        self.proportions = [side / min(sides) for side in sides]
        if max(self.proportions) > MOST_PROPORTION:
            raise DataError(
                f"{self.name} is past the limit of {MOST_PROPORTION} to 1 for a frame's sides."
            )

    def pictures(self) -> Iterator[Image.Image]:
        found = sorted(files_at(self.source), key=lambda file: layouts.natural_order(file.path))
        if self.source.is_file() and video.is_film(found[0]):
            yield from video.pictures(found[0], self.white, MOST_FRAMES)
            return
        refuse_length(len(found), self.name)
        for file in found:
            try:
                yield decode.picture(file.read(), str(file.path), self.white)
            except decode.UnreadableImageError as error:
                raise DataError(f"{file.path} is {error}.") from error

    def sized(
        self, width: int, height: int, wanted: Container[int] = range(MOST_FRAMES)
    ) -> Iterator[tuple[int, np.ndarray]]:
        """The wanted frames, each with its place."""
        for index, picture in enumerate(self.pictures()):
            if index in wanted:
                field = picture.crop(self.field if picture.size == self.size else field_in(picture))
                yield index, np.asarray(ImageOps.fit(field, (width, height)))
