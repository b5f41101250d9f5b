"""Names, dates and logos that a recorder burned into the frames: find them, and black them out.

Tissue moves and text does not, so text is a row of edges that returns in unlike scenes.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from tide.data.folds import separate_groups
from tide.data.frames import Frames
from tide.errors import DataError

EDGE = 14  # grey levels between neighbouring pixels
OVER_TEXTURE = 4  # or this many times the usual step: a probe's fibre pattern stays put too
MOST_MASKED = 0.4
DARK, MARK = 20, 60  # the border, and anything drawn on it
SAME_SCENE = 0.6  # a correlation; a resting capsule's highlights stay put too
LEAST_SCENES, MOST_SCENES, LEAST_STROKES = 4, 48, 3
RETURNS = 0.75  # the share of a patient's scenes that must have an edge


def scenes(images: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Frames unlike one another, judged by medians of blocks, which thin strokes do not move."""
    images = images[:: -(-len(images) // (2 * MOST_SCENES))]
    block, green = images.shape[1] // 8, images[..., 1] - typical[..., 1]
    blocks = green[:, : 8 * block, : 8 * block].reshape(-1, 8, block, 8, block)
    looks = np.median(blocks, axis=(2, 4))[:, 1:-1, 1:-1].reshape(len(images), -1)
    looks -= looks.mean(1, keepdims=True)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-6
    kept = [0]
    for index in range(1, len(images)):
        if (looks[kept] @ looks[index]).max() < SAME_SCENE:
            kept.append(index)
    return images[kept[:MOST_SCENES]]


def edges(images: np.ndarray) -> np.ndarray:
    """[n, 2, h, w]: where some colour rises from left to right, and where some falls."""
    planes = images.transpose(3, 0, 1, 2).astype(np.int16, order="C")
    steps = np.diff(planes, append=planes[..., -1:])
    rim = images.shape[1] // 4
    edge = max(EDGE, OVER_TEXTURE * np.median(abs(steps[1, :, rim:-rim, rim:-rim])))
    return np.stack([steps.max(0) > edge, steps.min(0) < -edge], axis=1)


def writing(returning: np.ndarray) -> np.ndarray:
    """The edges that lie among several strokes, on two rows at least. The border has only one."""
    window = np.ones(returning.shape[-1] // 5)
    starts = returning & ~np.roll(returning, 1, axis=-1)
    strokes = ndimage.convolve1d(starts.astype(np.int16), window, mode="constant").min(0)
    busy = ndimage.binary_opening(strokes >= LEAST_STROKES, np.ones((2, 1)))
    return ndimage.maximum_filter(busy, (1, len(window))) & returning.any(0)


def lines_of_text(by_patient: list[np.ndarray]) -> np.ndarray:
    """Text may be one patient's, or differ between patients and share only its place."""
    found = [writing(own.mean(0) >= RETURNS) for own in by_patient if len(own) >= LEAST_SCENES]
    everyone = np.concatenate(by_patient)
    counts, side = everyone.sum(0), everyone.shape[-1]
    usual = np.median(counts[:, side // 4 : -side // 4, side // 4 : -side // 4])
    found.append(writing(counts >= LEAST_SCENES + 0.03 * len(everyone) + 2 * usual))
    text = np.any(found, axis=0)
    gap = side // 16
    lines = ndimage.label(ndimage.maximum_filter(text, (1, gap)))[0]
    for rows, columns in ndimage.find_objects(lines):
        # A longer name than the others runs on past the line that they share.
        inked = everyone[:, :, rows].any(1).mean(1) > 0.4
        runs = ndimage.label(ndimage.maximum_filter(inked, (1, gap)), [[0] * 3, [1] * 3, [0] * 3])[
            0
        ]
        crossing = runs[:, columns]
        reached = (np.isin(runs, crossing[crossing > 0]) & inked).sum(0) >= 2 + usual
        span = np.r_[np.flatnonzero(reached), columns.start, columns.stop - 1]
        text[rows, span.min() : span.max() + 1] = True
    return text


def marks_on_the_border(images: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Where frames are black, anything bright is an overlay, even in one frame."""
    side = images.shape[1]
    outer = np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) > side / 2
    border = ndimage.grey_closing(typical.max(2) < DARK, side // 16 + 1, mode="nearest") & outer
    return ndimage.minimum_filter(border, 5, mode="nearest") & (images.max(0).max(2) > MARK)


def find_overlays(frames: Frames) -> np.ndarray:
    """[h, w]: one mask for all frames, so that it cannot stand for a patient or a class."""
    groups = separate_groups(frames)
    typical = np.median(frames.images[:: -(-len(frames) // 128)], axis=0).astype(np.float32)
    seen = [edges(scenes(frames.images[groups == g], typical)) for g in np.unique(groups)]
    marked = lines_of_text(seen) | marks_on_the_border(frames.images, typical)
    mask = ndimage.maximum_filter(marked, frames.size // 48 * 2 + 1)
    if mask.mean() > MOST_MASKED:
        raise DataError(
            f"Overlays seem to cover {mask.mean():.0%} of each frame. Crop them off. If the frames "
            "have none, `tide train` takes --keep-overlays."
        )
    return mask


def masked(frames: Frames, mask: np.ndarray) -> Frames:
    return replace(frames, images=frames.images * ~mask[:, :, None]) if mask.any() else frames


def outlined(frames: Frames, mask: np.ndarray, count: int = 8) -> np.ndarray:
    """Evenly spaced frames with the mask's edge in green, above the same frames masked."""
    shown = frames[np.unique(np.linspace(0, len(frames) - 1, count).astype(int))]
    edged = shown.images.copy()
    edged[:, ndimage.binary_dilation(mask) & ~mask] = (0, 255, 0)
    return np.vstack([np.hstack(list(row)) for row in (edged, masked(shown, mask).images)])
