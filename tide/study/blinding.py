"""Real and synthetic images, brought to one size, one mask and one encoding."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from tide.data.decode import encode_png
from tide.data.frames import Frames
from tide.data.lettering import mask_of, text_in, text_of
from tide.data.overlays import Overlays
from tide.data.reader import Source, native_sides
from tide.metrics.vendi import pixel_vectors
from tide.models.field_of_view import tissue_mask
from tide.study.kit import Masked, data_uri

LARGEST = 256
LOOK_ALIKE = 0.98
LEAST_FOR_A_BORDER = 8  # images; with fewer, dark tissue passes for the border


def common_size(*sources: Source) -> int:
    """The smaller set's size: enlarging it would blur one kind of image only."""
    return min(LARGEST, *(min(native_sides(source)) for source in sources))


def outside_either(real: Frames, synthetic: Frames) -> np.ndarray:
    hidden = np.zeros((real.size,) * 2, bool)
    for frames in (real, synthetic):
        if len(frames) >= LEAST_FOR_A_BORDER:
            hidden |= ~tissue_mask(
                frames.images[:: -(-len(frames) // 256)].transpose(0, 3, 1, 2) / 255
            )
    # A little wider, and always the outermost pixels: generators and resizing differ at edges.
    return ndimage.maximum_filter(hidden, real.size // 96 * 2 + 3, mode="constant", cval=True)


def blinded(
    sets: Sequence[Frames], sources: Sequence[Source], outside: np.ndarray
) -> tuple[list[Frames], Masked]:
    """Real and synthetic images in pairs, each pair under one mask, so that no mask tells."""
    found = [
        Overlays.of(part, text_of(part, source)) for part, source in zip(sets, sources, strict=True)
    ]
    text = np.any([[one.text(i) for i in range(len(one.boxes))] for one in found], axis=0)
    outside = outside | np.any([one.marks for one in found], axis=0)
    for part in sets:  # a second look, at what a reader would see
        left = text_in(part.images * ~(text | outside)[..., None])
        text |= [mask_of(boxes, part.size) for boxes in left]
    hidden = [replace(part, images=part.images * ~(text | outside)[..., None]) for part in sets]
    before, after = (
        np.stack([p.images for p in parts], 1).reshape(-1, *outside.shape, 3)
        for parts in (sets, hidden)
    )
    return hidden, Masked(before, text.repeat(len(sets), axis=0), after)


def shuffled_without_twins(
    frames: Frames, label: str, needed: int, rng: np.random.Generator
) -> np.ndarray:
    """Look-alikes go last: only real videos have neighbouring frames, and a reader would notice."""
    drawn = rng.permutation(np.flatnonzero(frames.labels == label))[: 4 * needed]
    looks = pixel_vectors(frames.images[drawn]).astype(np.float32)
    looks -= looks.mean(0)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-6
    return drawn[np.argsort((np.tril(looks @ looks.T, -1) > LOOK_ALIKE).any(1), kind="stable")]


def uniform_picture(image: np.ndarray) -> dict[str, str]:
    """Uncompressed, because smooth synthetic images would make the shorter files."""
    return {"picture": data_uri(encode_png(image, compress_level=0), "png")}
