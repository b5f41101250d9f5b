"""Pixels of more than 8 bits."""

import io
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, SAMPLEFORMAT, ImageFileDirectory_v2

if TYPE_CHECKING:
    import av

FULL = 2**16 - 1
FLOAT = 3  # among TIFF's sample formats


def deep_values(opened: Image.Image, content: bytes) -> np.ndarray | None:
    """An image's whole numbers, if they have more than 8 bits. It must not be loaded yet."""
    if opened.mode.startswith("I"):
        return np.asarray(opened)
    if opened.format not in ("PNG", "TIFF") or ";16" not in str(opened.tile[0].args):  # type: ignore[attr-defined]
        return None
    return by_opencv(content, opened.tell())  # Pillow keeps only the high byte of 16-bit colour


def by_opencv(content: bytes, page: int) -> np.ndarray:
    import cv2

    encoded = np.frombuffer(content, np.uint8)
    found = cv2.imdecodemulti(encoded, cv2.IMREAD_UNCHANGED, None, (page, page + 1))[1]
    if not len(found):
        raise ValueError("its pixels of more than 8 bits cannot be decoded")
    values = found[0]
    return values[..., [2, 1, 0, 3][: values.shape[2]]] if values.ndim == 3 else values


def float_values(content: bytes, most_pixels: int) -> np.ndarray | None:
    """Of a TIFF of floating-point colours, which Pillow does not open. Other files have none."""
    if content[:4] not in (b"II*\0", b"MM\0*"):
        return None
    tags, stream = ImageFileDirectory_v2(content[:8]), io.BytesIO(content)
    stream.seek(tags.next)
    tags.load(stream)
    if FLOAT not in tags.get(SAMPLEFORMAT, ()):
        return None
    if tags[IMAGEWIDTH] * tags[IMAGELENGTH] > most_pixels:
        raise Image.DecompressionBombError
    if tags.next:
        raise ValueError("it is a stack of floating-point colours; save it with 8 or 16 bits")
    return by_opencv(content, 0)


def deep_video_values(frame: "av.VideoFrame") -> np.ndarray | None:
    """The same for a video's frame. A format that states its 10 or 12 bits needs no help."""
    if frame.format.components[0].bits != 16 or frame.format.name.startswith("yuv"):
        return None
    return frame.to_ndarray(format="rgb48le" if len(frame.format.components) > 2 else "gray16le")


def to_eight_bits(values: np.ndarray, white: int) -> np.ndarray:
    most = 1 if values.dtype.kind == "f" else FULL
    if not 0 <= values.min() <= values.max() <= most:
        raise ValueError(f"its values are outside 0 to {most}")
    return np.round(values.clip(max=white) * (255 / white)).astype(np.uint8)
