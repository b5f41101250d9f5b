"""One image file to one square RGB frame."""

import io
import warnings
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageOps

from tide.data.depth import deep_values, to_eight_bits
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


def decode(
    content: bytes, name: str, size: int, white: Callable[[], int], kid_crop: bool = False
) -> Image.Image:
    """The upright central square, with enough pixels to be resized to `size`."""
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if opened.format != "MPO" and getattr(opened, "is_animated", False):
                raise ValueError("it holds several pictures; save each as a file of its own")
            if not kid_crop:  # a JPEG can be decoded at a half, a quarter or an eighth of its size
                opened.draft(None, (round(DRAFT_MARGIN * size),) * 2)
            image: Image.Image = opened
            if (values := deep_values(opened, content)) is not None:
                image = Image.fromarray(to_eight_bits(values, white()))
                image.info = {k: v for k, v in opened.info.items() if k == "exif"}
            ImageOps.exif_transpose(image, in_place=True)  # which also decodes it
            image = to_rgb(image)
    except Image.DecompressionBombError:
        raise DataError(
            f"{name} is past the limit of {MAX_PIXELS:,} pixels an image. Shrink or remove it."
        ) from None
    except Image.UnidentifiedImageError:
        raise UnreadableImageError("unreadable: not an image in a known format") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise UnreadableImageError(f"unreadable: {error}") from error
    return central_square(image, KID_CROP if kid_crop and image.size == (KID_SIDE,) * 2 else 0)


def central_square(image: Image.Image, side: int = 0) -> Image.Image:
    side = side or min(image.size)
    left, top = (image.width - side) // 2, (image.height - side) // 2
    return image if image.size == (side, side) else image.crop((left, top, left + side, top + side))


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
