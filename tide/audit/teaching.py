"""Train the describer that ships, on SEE-AI's training blocks: `python -m tide.audit.teaching`."""

import math
from collections.abc import Iterable, Iterator

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor

from tide.audit.describer import ASKED_WINDOWS, SITES, WEIGHTS, Describer
from tide.audit.light import SIDE, blurred, light_of, places
from tide.data import see_ai
from tide.models.allocator import keep_freed_memory
from tide.models.base import Batch, Trainable, Update
from tide.models.muon import Muon
from tide.models.trainer import fit_network
from tide.schedule import Schedule

SCHEDULE = Schedule(128, 6e-3, steps=3000, betas=(0.9, 0.99), patience=None)
TEMPERATURE = 0.06
SITE_SPREAD = 0.075  # of half the side: how near a site must lie to count as the same place


def uniform(count: int, low: float, high: float, chance: float = 1.0) -> Tensor:
    """[count, 1, 1, 1], each 0 unless drawn with `chance`."""
    return torch.empty(count, 1, 1, 1).uniform_(low, high) * (torch.rand(count, 1, 1, 1) < chance)


def random_grid(count: int) -> Tensor:
    """Where each pixel of a copy comes from: zoomed, squashed, turned, flipped, moved, warped."""
    at = torch.view_as_complex(places(2 * SIDE))[None, None]
    at = at * (1j * uniform(count, 0, 2 * math.pi, 0.5)).exp()
    stretch = uniform(count, -0.3, 0.3, 0.35).exp()
    at = torch.complex(at.real * stretch, at.imag / stretch * uniform(count, -1, 1).sign())
    zoom = uniform(count, -0.5, 0.35, 0.7).exp()
    shift = torch.complex(uniform(count, -1, 1), uniform(count, -1, 1))
    at = at * zoom * (1j * uniform(count, 0, 2 * math.pi)).exp()
    at = at + shift * ((1 - zoom).relu() + uniform(count, 0, 0.3, 0.6))
    bends = torch.randn(count, 2, 4, 4) * uniform(count, 0, 0.06, 0.4)
    warp = F.interpolate(bends, 2 * SIDE, mode="bilinear", align_corners=True)
    return torch.view_as_real(at[:, 0]) + warp.permute(0, 2, 3, 1)


def degraded(images: Tensor) -> Tensor:
    count = len(images)
    parts = zip(images.tensor_split(6), (0.1, 0.1, 0.1, 0.8, 1.5, 2.5), strict=True)
    soft = torch.cat([blurred(part, sigma) for part, sigma in parts])
    errors = torch.randn(count, 1, 12, 12) * uniform(count, 0, 0.05, 0.4)  # as a VAE makes
    gain = uniform(count, -0.3, 0.3) + F.interpolate(errors, 2 * SIDE, mode="bilinear")
    grain = torch.randn(count, 1, *images.shape[2:]) * uniform(count, 0, 0.02, 0.3)
    return (soft * gain.exp() + grain).clamp(0, 1)


def copies_of(images: Tensor) -> tuple[Tensor, Tensor]:
    """Disguised copies, and where each of their sites came from: far away if from nowhere."""
    count, grid = len(images), random_grid(len(images))
    facing = (1j * uniform(count, 0, 2 * math.pi)).exp()
    across = (torch.view_as_complex(places(2 * SIDE)) * facing).real
    pasted = (across > uniform(count, -0.1, 0.4)) & (torch.rand(count, 1, 1, 1) < 0.25)
    moved = F.grid_sample(images, grid, align_corners=False)
    copies = torch.where(pasted, images.roll(count // 2, 0), moved)
    origins = grid.permute(0, 3, 1, 2) + 9 * pasted
    at_sites = F.grid_sample(origins, SITES.expand(count, 1, -1, -1), align_corners=False)
    return degraded(copies), at_sites[:, :, 0].mT


class Lessons(Trainable):
    def __init__(self) -> None:
        super().__init__()
        self.describer = Describer()

    def optimiser(self, weights: Iterable[Tensor], betas: tuple[float, float]) -> Muon:
        return Muon(weights, betas)

    def updates(self, batch: Batch) -> Iterator[Update]:
        frames = batch.images.contiguous()
        copies, origins = copies_of(frames)
        rings, seen = self.describer.rings(torch.cat([light_of(copies), light_of(frames)]))
        poses = self.describer.poses(rings)
        with torch.autocast("cpu", torch.bfloat16):
            gists, sites = self.describer.describe(poses, seen)
        (asked, known), count = gists.chunk(2), len(frames)
        pairs = torch.einsum("iad,fwd->ifaw", asked[:, :ASKED_WINDOWS], known) / TEMPERATURE
        scores, right = pairs.flatten(2).logsumexp(2), torch.arange(count)
        whole = (F.cross_entropy(scores, right) + F.cross_entropy(scores.T, right)) / 2

        few = slice(None, None, 5)  # sites are many, and learned sooner
        (asked, known), (in_copy, in_frame) = (
            [half[few] for half in both.chunk(2)] for both in (sites, seen)
        )
        nearness = (-(torch.cdist(origins[few], SITES[None]) / SITE_SPREAD).square()).exp()
        nearness = nearness * in_copy * in_frame.mT
        matched = nearness.sum(2, keepdim=True)
        rivals = torch.cat([known, known.roll(1, 0)], dim=1)
        chances = (asked @ rivals.mT / TEMPERATURE).log_softmax(2)[:, :, : len(SITES)]
        errors = -(chances * nearness / (matched + 1e-6)).sum(2, keepdim=True)
        local = errors[matched > 0.2].mean()
        yield Update("all", whole + local, {"loss": whole + local, "whole": whole, "local": local})


def teach() -> None:
    keep_freed_memory()
    images = see_ai.read_parts(2 * SIDE)["training"].images
    lessons, history = fit_network(Lessons, images, SCHEDULE)
    weights = lessons.describer.state_dict()
    save_file({name: value.contiguous().half() for name, value in weights.items()}, WEIGHTS)
    print(history[-1])


if __name__ == "__main__":
    teach()
