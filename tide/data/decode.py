"""One image file to one square RGB frame."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np
from PIL import Image, ImageOps

from tide.data import dicom
from tide.data.depth import deep_values, float_values, to_eight_bits
from tide.data.square import middle_of, squared
from tide.errors import DataError

SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif"}
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF")
MAX_PIXELS = 40_000_000
DRAFT_MARGIN = 1.5  # the resize still does the last of the shrinking, with antialiasing
KID_SIDE, KID_CROP = 360, 320

# MAX_PIXELS is stricter than the limit that Pillow warns at, and gives an error instead.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadableImageError(Exception):
    """The file is left out and named; the rest of the set is still read."""


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise DataError(
            f"{name} is past the limit of {MAX_PIXELS:,} pixels an image. Shrink or remove it."
        ) from None
    except Image.UnidentifiedImageError:
        raise UnreadableImageError("unreadable: not an image in a known format") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise UnreadableImageError(f"unreadable: {error}") from error


def pages(content: bytes, white: Callable[[], int], draft: int = 0) -> Iterator[Image.Image]:
    """Each picture of a file, upright and in RGB. A JPEG may be shrunk, but not below `draft`."""
    if dicom.is_dicom(content):
        yield from map(to_rgb, dicom.pictures(content, MAX_PIXELS))
        return
    try:
        opened = Image.open(io.BytesIO(content), formats=FORMATS)
    except Image.UnidentifiedImageError:
        if (floats := float_values(content, MAX_PIXELS)) is None:
            raise
        yield to_rgb(Image.fromarray(to_eight_bits(floats, 1)))
        return
    with opened:
        for number in range(1 if opened.format == "MPO" else getattr(opened, "n_frames", 1)):
            opened.seek(number)
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if draft:  # a JPEG can be decoded at a half, a quarter or an eighth of its size
                opened.draft(None, (draft, draft))
            image: Image.Image = opened
            if (values := deep_values(opened, content)) is not None:
                image = Image.fromarray(to_eight_bits(values, white()))
                image.info = {k: v for k, v in opened.info.items() if k == "exif"}
            ImageOps.exif_transpose(image, in_place=True)  # which also decodes it
            yield to_rgb(image)


def picture(content: bytes, name: str, white: Callable[[], int], draft: int = 0) -> Image.Image:
    with reading(name):
        first, *others = islice(pages(content, white, draft), 2)
        if others:
            raise ValueError("it holds several pictures; `tide select` saves each as a file")
    return first


def decode(
    content: bytes, name: str, size: int, white: Callable[[], int], kid_crop: bool = False
) -> Image.Image:
    """The square that is kept, with enough pixels to be resized to `size`."""
    image = picture(content, name, white, 0 if kid_crop else round(DRAFT_MARGIN * size))
    is_kid = kid_crop and image.size == (KID_SIDE, KID_SIDE)
    return image.crop(middle_of(image, KID_CROP)) if is_kid else squared(image)


def resized(square: Image.Image, size: int) -> np.ndarray:
    """With antialiasing, to uint8 [size, size, 3]."""
    return np.asarray(square.resize((size, size), Image.Resampling.BICUBIC))


def encode_png(image: np.ndarray, compress_level: int = 6) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(image).save(stream, "PNG", compress_level=compress_level)
    return stream.getvalue()


def encode_jpeg(image: np.ndarray, quality: int = 92) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(image).save(stream, "JPEG", quality=quality, subsampling=0)
    return stream.getvalue()


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F":  # Pillow would take 255 for white
        image = Image.fromarray(to_eight_bits(np.asarray(image), 1))
    if image.has_transparency_data:
        # What is transparent was never seen, so it becomes black like the rim of a frame.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
