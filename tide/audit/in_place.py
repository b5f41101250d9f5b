"""Faint copies. A generator that remembers a frame draws it where it was, though under noise.

Aligning tries so many poses that a weak match means nothing. Unmoved, a weak one is telling.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tide.audit.alignment import COMPARING_BAND, whitened
from tide.audit.light import DISC, SIDE, pattern, places
from tide.models.trainer import on_every_core

INSIDE = places(SIDE // 2).norm(dim=2) < DISC
WEIGHT = 1.28  # a correlation of 0.45 in place counts as one of 0.55 after aligning
AT_ONCE = 128


def details(lights: Tensor) -> Tensor:
    """[n, places]: each picture's pattern, with every scale of detail counting alike."""

    def of(few: Tensor) -> Tensor:
        light, seen = few.float().split(1, dim=1)
        return F.avg_pool2d(whitened(pattern(light, seen, *COMPARING_BAND), seen), 2)[:, 0, INSIDE]

    return F.normalize(torch.cat(on_every_core(of, lights.split(AT_ONCE))), dim=1)


class InPlace:
    def __init__(self, lights: Tensor) -> None:
        frames = details(lights)
        self.camera = F.normalize(frames.mean(0), dim=0)  # what all its frames have, such as a rim
        self.frames = self.own(frames)

    def own(self, found: Tensor) -> Tensor:
        rest = found - (found @ self.camera)[:, None] * self.camera
        return F.normalize(rest, dim=1, eps=0.1)  # what is all camera matches nothing

    def closest(self, lights: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """Each picture's likeliest frame, and its similarity to it."""
        best = [(few @ self.frames.T).max(1) for few in self.own(details(lights)).split(AT_ONCE)]
        correlations, frames = map(torch.cat, zip(*best, strict=True))
        return frames.numpy(), (WEIGHT * correlations.clamp(0, 0.999).atanh()).tanh().numpy()
