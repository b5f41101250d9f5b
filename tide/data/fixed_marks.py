"""Marks that stay in one place while the tissue changes. They need not be readable to be found."""

import numpy as np
from scipy import ndimage

DARK = 20  # grey levels, as all are here
STILL, UNLIKE_BORDER = 0.15, 40  # the first is a share of the tissue's usual spread
FAINT, FAINT_ON_BORDER, PLAIN = 6, 2, 30
OVER_TEXTURE = 3.5
MOST_FRAMES, LEAST_SCENES, SAME_SCENE, RETURNS = 64, 6, 0.7, 0.85
LEAST_INK, LEAST_PIXELS = 0.0015, 6  # a resting capsule's highlights stay put too, but are small


def strokes(picture: np.ndarray) -> np.ndarray:
    """How far each pixel stands out as part of something thin."""
    width = len(picture) // 32 * 2 + 1
    padded, window = np.pad(picture, ((width, width), (width, width), (0, 0))), (width, width, 1)
    depth = np.maximum(ndimage.white_tophat(padded, window), ndimage.black_tophat(padded, window))
    return depth[width:-width, width:-width].max(2)


def border_and_tissue(typical: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rim between them is neither: resampling leaves a thin line there in every frame."""
    side = len(typical)
    is_dark = (typical.max(2) < DARK).astype(np.float32)
    dark, rim = ndimage.uniform_filter(is_dark, side // 32 * 2 + 1) > 0.5, side // 64 * 2 + 3
    near_dark = ndimage.maximum_filter(dark, rim, mode="constant", cval=True)
    return ndimage.minimum_filter(dark, rim), ~near_dark


def middle_of(plane: np.ndarray) -> float:
    rim = len(plane) // 5
    return float(np.median(plane[rim:-rim, rim:-rim]))


def merged(marks: np.ndarray, least_ink: float) -> np.ndarray:
    """Wide enough that letters run together, or the gaps would still spell them. Specks go."""
    reach = len(marks) // 32 * 2 + 1
    pieces = ndimage.label(ndimage.grey_closing(ndimage.maximum_filter(marks, reach), reach))[0]
    ink = np.bincount(pieces.ravel(), marks.ravel())
    return ink[pieces] >= max(LEAST_PIXELS, least_ink * marks.size)


def in_generated(images: np.ndarray) -> np.ndarray:
    """[h, w]: solid marks, and the ghost of one that only some of the generator's frames had."""
    typical = np.median(images, axis=0).astype(np.float32)
    spread = np.median(abs(images - typical), axis=0).max(2)
    border = np.median(typical[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)
    solid = (spread < STILL * middle_of(spread)) & (abs(typical - border).max(2) > UNLIKE_BORDER)
    depth = strokes(typical)
    faint = max(FAINT, OVER_TEXTURE * middle_of(depth))
    least = np.select(border_and_tissue(typical), [FAINT_ON_BORDER, faint], 2 * PLAIN)
    return merged(solid | (depth > least), LEAST_INK)


def unlike(images: np.ndarray) -> np.ndarray:
    """One frame of each scene, judged by medians of blocks, which thin strokes do not move."""
    block = images.shape[1] // 12
    blocks = images[:, : 12 * block, : 12 * block, 1].reshape(-1, 12, block, 12, block)
    looks = np.median(blocks, axis=(2, 4))[:, 2:-2, 2:-2].reshape(len(images), -1)
    looks -= looks.mean(1, keepdims=True)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-6
    kept = [0]
    for index in range(1, len(images)):
        if (looks[kept] @ looks[index]).max() < SAME_SCENE:
            kept.append(index)
    return images[kept]


def in_frames(images: np.ndarray) -> np.ndarray:
    """[h, w]: only plain marks that nearly every scene has, since tissue is at stake."""
    marks = np.zeros(images.shape[1:3], bool)
    if len(images) >= LEAST_SCENES:
        scenes = unlike(images[:: -(-len(images) // MOST_FRAMES)])
        if len(scenes) >= LEAST_SCENES:
            depth = strokes(typical := np.median(scenes, axis=0))
            # A probe's fibre pattern stays put too, and is everywhere.
            marks = depth > max(PLAIN, OVER_TEXTURE * middle_of(depth))
            marks &= np.any(border_and_tissue(typical), axis=0)
        if marks.any():
            marks &= np.mean([strokes(scene) > PLAIN for scene in scenes], axis=0) >= RETURNS
    return merged(marks, 2 * LEAST_INK)
