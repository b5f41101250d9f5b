"""Pixels of more than 8 bits."""

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    import av

FULL = 2**16 - 1


def deep_values(opened: Image.Image, content: bytes) -> np.ndarray | None:
    """An image's whole numbers, if they have more than 8 bits. It must not be loaded yet."""
    if opened.mode.startswith("I"):
        return np.asarray(opened)
    if opened.format not in ("PNG", "TIFF") or ";16" not in str(opened.tile[0].args):  # type: ignore[attr-defined]
        return None
    import cv2  # Pillow keeps only the high byte of 16-bit colour

    values = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("its 16-bit pixels cannot be decoded")
    return values[..., [2, 1, 0, 3][: values.shape[2]]] if values.ndim == 3 else values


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
