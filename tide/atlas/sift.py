"""Oriented SIFT on a dense grid of disks.

Gradients are pooled once for the whole image. A disk then only reads 16 turned points of that, so
turning it costs no more than an upright descriptor does.
"""

from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage

from tide.atlas.filters import smooth

SCALES = (1, 2)
CELL, STEP = 5, 7  # with SCALES: radii of 30 and 60 px on a 21 px grid, in a 576 px frame
BINS, TURNS, POOLING = 8, 64, 2
FLAT = 0.25  # of the image's mean gradient; flatter disks shrink to zero, and are not blown up

ANGLES = torch.arange(TURNS) * 2 * torch.pi / TURNS
OFFSETS = torch.view_as_complex(CELL * (torch.cartesian_prod(*[torch.arange(4.0)] * 2) - 1.5))
WINDOW = torch.exp(-(OFFSETS.abs() ** 2) / (2 * (2 * CELL) ** 2))[:, None]
TURNED_OFFSETS = torch.view_as_real(OFFSETS * torch.polar(torch.ones(TURNS), ANGLES)[:, None])
BIN_ANGLES = ANGLES[:: TURNS // BINS]
PEAKING = sum(torch.cos(k * (BIN_ANGLES[:, None] - ANGLES)) / k**0.5 for k in (1, 2, 3))
# [turn, from bin, to bin]: linear interpolation between orientation bins.
GAPS = (BIN_ANGLES[:, None] - BIN_ANGLES - ANGLES[:, None, None] + torch.pi) % (2 * torch.pi)
REBINNING = (1 - (GAPS - torch.pi).abs() * BINS / (2 * torch.pi)).clamp(min=0)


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
    down, across = (torch.from_numpy(smooth(grey, 0.7 * scale, scale, o)) for o in ((1, 0), (0, 1)))
    strength, place = torch.hypot(down, across), torch.atan2(down, across) * (BINS / 2 / torch.pi)
    lower = place.floor()
    upper_share, bins = strength * (place - lower), lower.long()[None] & (BINS - 1)
    planes = torch.zeros(BINS, *strength.shape).scatter_(0, bins, (strength - upper_share)[None])
    return smooth(
        planes.scatter_(0, (bins + 1) & (BINS - 1), upper_share[None]).numpy(), 0.42 * CELL, POOLING
    )


def read(planes: np.ndarray, points: torch.Tensor) -> torch.Tensor:
    """[n, m, bins] at [n, m, (x, y)]."""
    places = points * (2 / POOLING) / (torch.tensor(planes.shape[:0:-1]) - 1) - 1
    sampled = F.grid_sample(torch.from_numpy(planes)[None], places[None], align_corners=True)
    return sampled[0].permute(1, 2, 0)


def sift(grey: np.ndarray, centres: np.ndarray, scale: int) -> np.ndarray:
    """uint8 [n, 128], square-rooted. An affine change of brightness leaves them as they are."""
    if not len(centres):
        return np.zeros((0, 16 * BINS), np.uint8)
    planes = orientation_planes(grey - grey.mean(), scale)
    points = torch.tensor(centres[:, None, ::-1] / scale, dtype=torch.float32)
    turns = (read(smooth(planes, CELL / POOLING), points)[:, 0] @ PEAKING).argmax(1)
    cells = (read(planes, points + TURNED_OFFSETS[turns]) @ REBINNING[turns] * WINDOW).flatten(1)
    totals = cells.sum(1, keepdim=True)
    roots = (cells / (totals + FLAT * totals.mean() + 1e-4)).sqrt()
    return (640 * roots).clamp(max=255).byte().numpy()
