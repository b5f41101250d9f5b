"""One camera's frames, made to look like those of others, so that the code serves them too."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def uniform(frames: Tensor, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(len(frames), 1, 1, 1, device=frames.device)


def sometimes(chance: float, changed: Tensor, frames: Tensor) -> Tensor:
    return torch.where(uniform(frames, 0, 1) < chance, changed, frames)


def places(frames: Tensor) -> tuple[Tensor, Tensor]:
    axis = torch.linspace(-1, 1, frames.shape[2], device=frames.device)
    return axis.view(1, 1, 1, -1), axis.view(1, 1, -1, 1)


def flipped(frames: Tensor) -> Tensor:
    for flip in (lambda x: x.flip(2), lambda x: x.flip(3), lambda x: x.mT):
        frames = sometimes(0.5, flip(frames), frames)
    return frames


def zoomed(frames: Tensor, least: float = 0.4, most: float = 1.15) -> Tensor:
    """Turned by any angle. Most views lie inside the field, and so have no border."""
    (x, y), angle = places(frames), uniform(frames, 0, 2 * math.pi)
    zoom = uniform(frames, math.log(least), math.log(most)).exp()
    cos, sin, room = zoom * angle.cos(), zoom * angle.sin(), (0.8 - zoom).relu()
    across, down = (room * uniform(frames, -1, 1) for _ in range(2))
    grid = torch.cat([cos * x - sin * y + across, sin * x + cos * y + down], dim=1)
    return F.grid_sample(frames, grid.permute(0, 2, 3, 1), "bicubic", "reflection", True)


def recoloured(frames: Tensor) -> Tensor:
    grey = frames.mean(1, keepdim=True)
    frames = sometimes(0.15, grey, grey.lerp(frames, uniform(frames, 0.5, 1.4)))
    frames = sometimes(0.1, frames.flip(1), frames)
    gains = torch.cat([uniform(frames, 0.85, 1.15) for _ in range(3)], dim=1)
    frames = (frames * gains * uniform(frames, 0.8, 1.5)).clamp(1e-4, 1)
    return frames ** uniform(frames, 0.6, 1.2)


def bordered(frames: Tensor) -> Tensor:
    """Behind a round or an eight-sided window."""
    x, y = places(frames)
    beyond = sometimes(0.6, (x.abs() + y.abs() - uniform(frames, 1.3, 1.8)) * 0.7, x.hypot(y) - 1)
    return frames * (0.5 - beyond * frames.shape[2] / 2).clamp(0, 1)


def as_from_another_camera(frames: Tensor) -> Tensor:
    frames = recoloured(zoomed(frames))
    soft = F.avg_pool2d(F.pad(frames, (1, 1, 1, 1), "replicate"), 3, 1)
    frames = soft.lerp(frames, uniform(frames, 0.5, 2)).clamp(0, 1)
    return sometimes(0.6, bordered(frames), frames)
