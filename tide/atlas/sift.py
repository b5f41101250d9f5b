"""Oriented SIFT on a dense grid of disks.

Gradients are pooled once for the whole image. A disk then only reads 16 turned points of that, so
turning it costs no more than an upright descriptor does. It is in NumPy, since PyTorch takes longer
to start than a whole query does.
"""

from functools import lru_cache

import numpy as np
from scipy import ndimage

from tide.atlas.filters import smooth

SCALES = (1, 2)
CELL, STEP = 5, 7  # with SCALES: radii of 30 and 60 px on a 21 px grid, in a 576 px frame
BINS, TURNS, POOLING = 8, 64, 2
FLAT = 0.25  # of the image's mean gradient; flatter disks shrink to zero, and are not blown up

ANGLES = np.arange(TURNS, dtype=np.float32) * np.float32(2 * np.pi / TURNS)
STEPS = CELL * (np.arange(4, dtype=np.float32) - 1.5)
OFFSETS = np.add.outer(STEPS, 1j * STEPS).ravel()  # each cell's place, as x + iy
WINDOW = np.exp(-(abs(OFFSETS) ** 2) / (2 * (2 * CELL) ** 2))[:, None]
TURNED_OFFSETS = OFFSETS * np.exp(1j * ANGLES)[:, None]
BIN_ANGLES = ANGLES[:: TURNS // BINS]
PEAKING = np.sum([np.cos(k * (BIN_ANGLES[:, None] - ANGLES)) / k**0.5 for k in (1, 2, 3)], axis=0)
# [turn, from bin, to bin]: linear interpolation between orientation bins.
GAPS = (BIN_ANGLES[:, None] - BIN_ANGLES - ANGLES[:, None, None] + np.pi) % (2 * np.pi)
REBINNING = (1 - abs(GAPS - np.pi) * BINS / (2 * np.pi)).clip(0)


def radius(scale: int) -> int:
    return 2 * CELL * scale


@lru_cache(4)
def packed_depth(packed: bytes, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.frombuffer(packed, bool).reshape(shape)
    return ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1].astype(np.float32)


def depth(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the edge of the field of view."""
    return packed_depth(mask.tobytes(), mask.shape)


def grid(mask: np.ndarray, scale: int) -> np.ndarray:
    """[n, (row, column)]: the centres of the disks that lie wholly in view."""
    return STEP * np.argwhere(depth(mask)[::STEP, ::STEP] >= radius(scale))


def orientation_planes(grey: np.ndarray, scale: int) -> np.ndarray:
    down, across = (smooth(grey, 0.7 * scale, scale, orders) for orders in ((1, 0), (0, 1)))
    strength = np.sqrt(down * down + across * across).ravel()
    place = np.arctan2(down, across).ravel() * (BINS / 2 / np.pi)
    lower, pixels = np.floor(place), np.arange(down.size)
    upper_share, bins = strength * (place - lower), lower.astype(np.intp)
    planes = np.zeros(BINS * down.size, np.float32)
    for offset, share in enumerate((strength - upper_share, upper_share)):
        planes[((bins + offset) & (BINS - 1)) * down.size + pixels] = share
    return smooth(planes.reshape(BINS, *down.shape), 0.42 * CELL, POOLING)


def read(planes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """[..., bins] at points x + iy, bilinearly; zero outside."""
    table = np.pad(planes.transpose(1, 2, 0), ((1, 2), (1, 2), (0, 0)))
    height, width = table.shape[:2]
    y, x = (
        (part / POOLING + 1).clip(0, n - 2)
        for part, n in ((points.imag, height), (points.real, width))
    )
    top, left = np.floor(y), np.floor(x)
    down, across = y - top, x - left
    corners = (top * width + left).astype(np.intp)[..., None] + (0, 1, width, width + 1)
    weights = [(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across]
    return (np.stack(weights, -1)[..., None, :] @ table.reshape(-1, BINS).take(corners, 0))[
        ..., 0, :
    ]


def sift(grey: np.ndarray, centres: np.ndarray, scale: int) -> np.ndarray:
    """uint8 [n, 128], square-rooted. An affine change of brightness leaves them as they are."""
    if not len(centres):
        return np.zeros((0, 16 * BINS), np.uint8)
    planes = orientation_planes(grey - grey.mean(), scale)
    points = (centres @ (1j, 1) / scale).astype(np.complex64)
    turns = (read(smooth(planes, CELL / POOLING), points) @ PEAKING).argmax(1)
    cells = read(planes, points[:, None] + TURNED_OFFSETS[turns]) @ REBINNING[turns] * WINDOW
    totals = cells.sum((1, 2), keepdims=True)
    roots = np.sqrt(cells / (totals + FLAT * totals.mean() + 1e-4))
    return (640 * roots).clip(max=255).astype(np.uint8).reshape(len(centres), -1)
