"""Flow matching on the quarter circle x(t) = cos(t) data + sin(t) noise, for t from 0 to pi/2.

For data that is already white noise the velocity is zero, so whitened codes need few steps.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

# From a noisy code and its angles to two velocities: the network's, and that of its first half.
Velocity = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
LOG_NOISE_MEAN, LOG_NOISE_SPREAD = -0.3, 1.2
EARLY_WEIGHT = 0.25


def flow_loss(velocity: Velocity, data: Tensor) -> Tensor:
    count = len(data)
    strata = (torch.randperm(count) + torch.rand(count)) / count  # a batch covers every level
    levels = LOG_NOISE_MEAN + LOG_NOISE_SPREAD * torch.special.ndtri(strata.clamp(1e-4, 1 - 1e-4))
    angles, noise = levels.exp().atan().to(data.device), torch.randn_like(data)
    cos, sin = angles.cos().view(-1, 1, 1, 1), angles.sin().view(-1, 1, 1, 1)
    target = cos * noise - sin * data
    full, early = velocity(cos * data + sin * noise, angles)
    return (full - target).square().mean() + EARLY_WEIGHT * (early - target).square().mean()


@dataclass(frozen=True)
class Sampler:
    """Second-order Adams-Bashforth, at noise levels tan(t) spaced geometrically."""

    steps: int
    most_noise: float
    least_noise: float
    guidance: float  # over 1 pushes away from the early velocity, and so from its mistakes
    temperature: float = 1.0

    def __call__(self, velocity: Velocity, noise: Tensor) -> Tensor:
        levels = np.geomspace(self.most_noise, self.least_noise, self.steps)[1:]
        x, last = self.temperature * noise, None
        for now, then in pairwise(np.arctan([100, *levels, 0]).tolist()):
            full, early = velocity(x, x.new_full((len(x),), now))
            slope = current = early.lerp(full, self.guidance)
            if last:
                slope = current + (current - last[1]) * (then - now) / (2 * (now - last[0]))
            x, last = x + (then - now) * slope, (now, current)
        return x
