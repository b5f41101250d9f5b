"""All that the audit sees of a picture: its log-brightness, small, wherever it is not border."""

from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

SIDE = 48  # every length in the audit is in pixels of a picture this wide
BLACK = 0.045
DISC = 1.02  # of half the side; a camera's corners are alike in all its frames
FLAT = 0.004  # less contrast than this is rounding


def light_of(images: Tensor) -> Tensor:
    """From [n, 3, h, w] in [0, 1] to [n, 2, SIDE, SIDE]: the light, and 1 where it is seen."""
    if images.shape[2] != 2 * SIDE:
        images = F.interpolate(images, 2 * SIDE, mode="bilinear", antialias=True)
    red, green, blue = (images + 0.05).contiguous().unbind(1)
    light = (red * green * blue).log()[:, None] / 3
    black = (red.maximum(green).maximum(blue) < 0.05 + BLACK).float()[:, None]
    # Resampling darkens the pixels next to a black border, so those go too.
    clear = blurred(F.avg_pool2d(black, 2), 0.8) < 0.04
    return torch.cat([F.avg_pool2d(light, 2), clear & (places(SIDE).norm(dim=2) < DISC)], dim=1)


@cache
def places(side: int) -> Tensor:
    """[side, side, 2]: each pixel's x and y, between -1 and 1."""
    return F.affine_grid(torch.eye(2, 3)[None], [1, 1, side, side], align_corners=False)[0]


@cache
def blur_matrix(side: int, sigma: float) -> Tensor:
    identity = np.eye(side, dtype=np.float32)
    matrix = ndimage.gaussian_filter1d(identity, sigma, axis=0, mode="constant")
    return torch.from_numpy(matrix)


def blurred(planes: Tensor, sigma: float) -> Tensor:
    matrix = blur_matrix(planes.shape[-1], sigma)
    return ((planes @ matrix).mT @ matrix).mT


def local_mean(planes: Tensor, seen: Tensor, sigma: float) -> Tensor:
    return blurred(planes * seen, sigma) / (blurred(seen, sigma) + 1e-4)


def pattern(light: Tensor, seen: Tensor, fine: float, coarse: float) -> Tensor:
    """A band of detail at even contrast, so that one dark lumen does not outweigh the rest."""
    band = local_mean(light, seen, fine) - local_mean(light, seen, coarse)
    return seen * band / (local_mean(band.square(), seen, 2 * coarse) + FLAT**2).sqrt()
