"""A procedural stand-in for endomicroscopy: crypts seen through a moving fibre bundle."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, spatial

SIDE, CANVAS = 192, 400
# Each class's crypts: their spacing, how far they are stretched, and how irregular.
TISSUES = {"normal": (34, 1.0, 0.1), "adenoma": (26, 2.6, 0.25), "carcinoma": (15, 1.2, 0.6)}
SPEED, NOISE = 8.0, 0.03


class FibreVideo(NamedTuple):
    frames: np.ndarray  # uint8 [time, side, side, 3]
    positions: np.ndarray  # each frame's true corner, as (row, column)


def tissue(label: str, rng: np.random.Generator) -> np.ndarray:
    usual, stretch, disorder = TISSUES[label]
    spacing = usual * rng.uniform(0.85, 1.15)
    rows, columns = np.mgrid[-24:24, -24:24].reshape(2, -1)
    crypts = np.c_[0.87 * rows, columns + rows % 2 / 2] + rng.normal(0, disorder, (len(rows), 2))
    y, x = np.indices((CANVAS // 2,) * 2) * 2 - CANVAS / 2
    turned = (x + 1j * y) * np.exp(2j * np.pi * rng.random()) / spacing
    first, second = (
        spatial.KDTree(crypts).query(np.dstack([turned.imag, turned.real / stretch]), 2)[0].T
    )
    walls = ndimage.zoom(np.exp(-(((second - first) / 0.2) ** 2)), 2, order=1)
    cells, glow = (ndimage.gaussian_filter(rng.normal(size=walls.shape), s) for s in (1.5, 6))
    return 0.3 + 0.4 * walls + 0.06 * cells / cells.std() + 0.06 * glow / glow.std()


def fibre_video(label: str, length: int, seed: int) -> FibreVideo:
    """With a real recorder's traps: a fixed fibre pattern, a blemish and a logo."""
    rng = np.random.default_rng([list(TISSUES).index(label), seed])
    scene, pixel = tissue(label, rng), np.indices((SIDE, SIDE))
    headings = 2 * np.pi * rng.random() + np.cumsum(rng.normal(0.25, 0.1, length))
    path = np.cumsum(SPEED * np.c_[np.sin(headings), np.cos(headings)], axis=0)
    positions = path - path.mean(0) + (CANVAS - SIDE) / 2
    y, x = pixel - (SIDE - 1) / 2
    fibres = 1 + 0.04 * sum(np.cos(2.2 * (x * np.cos(a) + y * np.sin(a))) for a in (0, 1.05, 2.1))
    probe = (
        fibres * (1 - 0.7 * np.exp(-((x + 55) ** 2 + (y - 40) ** 2) / 20)) * (np.hypot(x, y) < 94)
    )
    seen = [
        ndimage.map_coordinates(scene, pixel + p[:, None, None], order=1, mode="reflect")
        for p in positions
    ]
    frames = probe * (np.stack(seen) + rng.normal(0, NOISE, (length, SIDE, SIDE)))
    frames[:, 4:10, 4:24:3] = 1
    return FibreVideo((255 * frames.clip(0, 1)).astype(np.uint8)[..., None].repeat(3, 3), positions)
