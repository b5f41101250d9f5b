"""Real and synthetic images, brought to one size, one mask and one encoding."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from tide.data import overlays
from tide.data.decode import encode_png
from tide.data.frames import Frames
from tide.data.reader import native_side
from tide.metrics.audit import Audit
from tide.metrics.vendi import pixel_vectors
from tide.models.field_of_view import tissue_mask
from tide.study.kit import data_uri

LARGEST = 256
LOOK_ALIKE = 0.98
LEAST_FOR_A_BORDER = 8  # images; with fewer, dark tissue passes for the border


def common_size(*sources: str | Path | Frames) -> int:
    """The smaller set's size: enlarging it would blur one kind of image only."""
    return min(
        LARGEST, *(s.size if isinstance(s, Frames) else native_side(Path(s)) for s in sources)
    )


def outside_either(real: Frames, synthetic: Frames) -> np.ndarray:
    hidden = overlays.find_overlays(real) | overlays.find_overlays(synthetic)
    for frames in (real, synthetic):
        if len(frames) >= LEAST_FOR_A_BORDER:
            hidden |= ~tissue_mask(
                frames.images[:: -(-len(frames) // 256)].transpose(0, 3, 1, 2) / 255
            )
    # A little wider, and always the outermost pixels: generators and resizing differ at edges.
    return ndimage.maximum_filter(hidden, real.size // 96 * 2 + 3, mode="constant", cval=True)


def blinded(real: Frames, synthetic: Frames) -> tuple[Frames, Frames, int]:
    """Both sets under one mask, and how many synthetic images were dropped as copies."""
    copies = Audit.of(real.images, real.patients if real.has_patients else None).flags(
        synthetic.images
    )
    mask = outside_either(real, synthetic)
    return overlays.masked(real, mask), overlays.masked(synthetic, mask)[~copies], int(copies.sum())


def shuffled_without_twins(frames: Frames, needed: int, rng: np.random.Generator) -> Frames:
    """Look-alikes go last: only real videos have neighbouring frames, and a reader would notice."""
    drawn = frames[rng.permutation(len(frames))[: 4 * needed]]
    looks = pixel_vectors(drawn.images).astype(np.float32)
    looks -= looks.mean(0)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-6
    return drawn[np.argsort((np.tril(looks @ looks.T, -1) > LOOK_ALIKE).any(1), kind="stable")]


def uniform_picture(image: np.ndarray) -> dict[str, str]:
    """Uncompressed, because smooth synthetic images would make the shorter files."""
    return {"picture": data_uri(encode_png(image, compress_level=0), "png")}
