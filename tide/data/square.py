"""Which square of a picture is kept: the middle, unless the field of view lies beside a panel."""

import numpy as np
from PIL import Image
from scipy import ndimage

Box = tuple[int, int, int, int]
NEARLY_SQUARE, NEARLY_CENTRED = 1.15, 0.03
SEEN = 128  # pixels across, at which the field of view is looked for
FLAT_WITHIN, FLAT_SHARE = 6, 0.7  # grey levels, and of a line's pixels: the rest may be text


def field_span(image: Image.Image) -> tuple[float, float] | None:
    """Its ends along the longer side, from 0 to 1. None if the picture shows too little to tell."""
    if max(image.size) < NEARLY_SQUARE * min(image.size):
        return 0, 1
    wide = image if image.width > image.height else image.transpose(Image.Transpose.TRANSPOSE)
    size = (SEEN * wide.width // wide.height, SEEN)
    pixels = np.asarray(wide.resize(size, Image.Resampling.NEAREST), np.int16)
    is_usual = abs(pixels - np.median(pixels, axis=0)).max(2) <= FLAT_WITHIN
    runs, count = ndimage.label(is_usual.mean(0) < FLAT_SHARE)
    if not count:
        return None
    (columns,) = np.nonzero(runs == np.bincount(runs[runs > 0]).argmax())
    return (
        (columns[0] / size[0], (columns[-1] + 1) / size[0]) if len(columns) >= 0.75 * SEEN else None
    )


def between(image: Image.Image, start: int, end: int) -> Box:
    """Along the longer side."""
    is_wide = image.width > image.height
    return (start, 0, end, image.height) if is_wide else (0, start, image.width, end)


def field_in(image: Image.Image) -> Box | None:
    """All of the field of view, whatever its shape, without the panels beside it."""
    span = field_span(image)
    return span and between(image, *(round(end * max(image.size)) for end in span))


def square_in(image: Image.Image) -> Box | None:
    """None where the middle has to do, for want of a field of view."""
    side, length = sorted(image.size)
    if not (span := field_span(image)):
        return None
    centre = sum(span) / 2
    if abs(centre - 0.5) < NEARLY_CENTRED:
        return middle_of(image, side)
    start = int(np.clip(round(centre * length - side / 2), 0, length - side))
    return between(image, start, start + side)


def middle_of(image: Image.Image, side: int = 0) -> Box:
    side = side or min(image.size)
    left, top = (image.width - side) // 2, (image.height - side) // 2
    return left, top, left + side, top + side


def squared(image: Image.Image) -> Image.Image:
    if image.width == image.height:
        return image
    return image.crop(square_in(image) or middle_of(image))
