"""Pictures that are given as arrays or PIL images, and not as files."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from tide.data.decode import to_rgb
from tide.data.square import squared
from tide.errors import DataError

Picture = np.ndarray | Image.Image
Pictures = Picture | Sequence[Picture]
InMemory = Pictures | Mapping[str, Pictures]
LAYOUT, LONE_CLASS = "in memory", "frames"
MOST_CHANNELS = 4  # a last axis this short is one of colours, not a width


class Labelled(NamedTuple):
    label: str
    picture: Picture


def checked(picture: object) -> Picture:
    if isinstance(picture, Image.Image):
        if picture.mode.startswith(("I", "F")):
            raise DataError(f"Expected an image of 8 bits, got the mode {picture.mode}.")
    elif not isinstance(picture, np.ndarray):
        raise DataError(f"Expected an array or a PIL image, got {type(picture).__name__}.")
    elif picture.dtype != np.uint8:
        raise DataError(f"Expected pixels of uint8, from 0 to 255, got {picture.dtype}.")
    elif picture.ndim < 2 or picture.shape[2:] not in ((), (3,)) or not picture.size:
        raise DataError(
            f"Expected each image as [height, width, 3] or [height, width], got {picture.shape}."
        )
    return picture


def is_stack(given: Pictures) -> bool:
    if isinstance(given, np.ndarray):
        return given.ndim > 3 or (given.ndim == 3 and given.shape[2] > MOST_CHANNELS)
    return isinstance(given, Sequence) and not isinstance(given, str)


def each_of(given: Pictures) -> list[Picture]:
    """One picture, a sequence of them, or an array that stacks them."""
    return [checked(x) for x in (given if is_stack(given) else [given])]  # type: ignore[union-attr]


def by_name(given: InMemory) -> dict[str, Labelled]:
    """Each picture under the name that its frame gets, which keeps the order within a class."""
    classes = given if isinstance(given, Mapping) else {LONE_CLASS: given}
    return {
        f"{label}/{index:06}": Labelled(str(label), picture)
        for label, pictures in classes.items()
        for index, picture in enumerate(each_of(pictures))
    }


def square_of(picture: Picture) -> Image.Image:
    """The upright square, as of a file."""
    image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    return squared(to_rgb(ImageOps.exif_transpose(image)))


def own_side(given: InMemory) -> int | None:
    """The side of square arrays, if they are all of one size."""
    shapes = {getattr(one.picture, "shape", ())[:2] for one in by_name(given).values()}
    sides = {side for shape in shapes for side in shape}
    return sides.pop() if len(shapes) == len(sides) == 1 else None
