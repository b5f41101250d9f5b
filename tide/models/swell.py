"""Swell, this project's generator: one class-conditional flow model, from coarse to fine."""

import copy
import math
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tide.models.base import INFERENCE_BATCH, Batch, Generator, Update, float_batches
from tide.models.field_of_view import FieldOfView
from tide.models.flow import Sampler, flow_loss
from tide.models.muon import Muon
from tide.models.patches import PATCH, evenly_spaced
from tide.models.swell_codes import (
    CHANNELS,
    TRAITS,
    CoarseCode,
    DetailCode,
    TraitPrior,
    shrink,
    traits_of,
)
from tide.models.swell_network import VelocityNetwork
from tide.models.trainer import on_every_core

COARSE_SAMPLER = Sampler(steps=12, most_noise=8, least_noise=0.06, guidance=3.0)
DETAIL_SAMPLER = Sampler(steps=6, most_noise=4, least_noise=0.15, guidance=1.5, temperature=0.8)
SHARE = 8  # images that one core draws at a time
CROP = 12  # patches; detail is local, so it is learned on crops
TRAIT_NOISE = 0.2  # or a frame's exact traits would name it, and the flow would learn it by heart
MOST_ZOOM, MOST_SHIFT = 0.15, 0.08
OF_THE_FRAMES = ("field.", "prior.shares", "prior.centres", "prior.spreads")  # never adopted


def shrink_at_random_pose(tissue: Tensor) -> Tensor:
    """Each frame is flipped, turned by any angle, and slightly zoomed and shifted."""
    turn, zoom, flip, right, down = torch.rand(5, len(tissue), device=tissue.device)
    cos, sin = (
        (1 - MOST_ZOOM * zoom) * wave(2 * math.pi * turn) for wave in (torch.cos, torch.sin)
    )
    sign, x, y = (flip - 0.5).sign(), MOST_SHIFT * (2 * right - 1), MOST_SHIFT * (2 * down - 1)
    poses = torch.stack([sign * cos, -sin, x, sign * sin, cos, y], dim=1).view(-1, 2, 3)
    half = F.avg_pool2d(tissue, 2)
    grid = F.affine_grid(poses, list(half.shape), align_corners=False)
    return F.avg_pool2d(F.grid_sample(half, grid, "bicubic", "reflection", align_corners=False), 2)


def random_crop(*planes: Tensor) -> list[Tensor]:
    """The same crop of each; those at the border are favoured, or its pixels would be rare."""
    room = max(0, planes[0].shape[2] - CROP)
    top, left = torch.randint(-3, room + 4, (2,)).clamp(0, room).tolist()
    return [plane[:, :, top : top + CROP, left : left + CROP] for plane in planes]


class Swell(Generator):
    def __init__(
        self, size: int = 96, classes: int = 1, width: int = 40, inner: int = 4, detail: int = 32
    ) -> None:
        super().__init__()
        self.side, self.label = size // PATCH, 0
        self.noise_parts = [1 + TRAITS, CHANNELS * (self.side // 2) ** 2, CHANNELS * self.side**2]
        self.noise_size = sum(self.noise_parts)
        self.field, self.prior = FieldOfView(size), TraitPrior(classes)
        self.coarse_code, self.detail_code = CoarseCode(self.side), DetailCode()
        self.coarse = VelocityNetwork(CHANNELS, 0, classes, width, inner)
        self.detail = VelocityNetwork(CHANNELS, 6, classes, detail, 0)

    def of_class(self, label: int) -> "Swell":
        view = copy.copy(self)  # shares the weights
        view.label = label
        return view

    def prepare(self, images: np.ndarray, labels: np.ndarray) -> None:
        frames = evenly_spaced(images)
        self.field.fit(frames)
        tissue = self.field.fill(frames)
        self.coarse_code.fit(shrink(tissue), traits_of(tissue))
        self.detail_code.fit(tissue, traits_of(tissue))
        traits = torch.empty(len(images), TRAITS)
        for rows, batch in zip(traits.split(INFERENCE_BATCH), float_batches(images), strict=True):
            rows.copy_(traits_of(self.field.fill(batch)))
        self.prior.fit(traits, labels)

    def adopt(self, earlier: dict[str, Tensor], mixing: Tensor) -> None:
        """Take another Swell's flows and codes. `mixing` makes our classes out of its classes."""
        taken = {name: x for name, x in earlier.items() if not name.startswith(OF_THE_FRAMES)}
        classes = {name: mixing @ x for name, x in taken.items() if name.endswith(".classes")}
        self.load_state_dict(self.state_dict() | taken | classes)

    def parts(self) -> dict[str, nn.Module]:
        return {"coarse": self.coarse, "detail": self.detail}

    def optimiser(self, weights: Iterable[Tensor], betas: tuple[float, float]) -> Muon:
        return Muon(weights, betas)

    def updates(self, batch: Batch) -> Iterator[Update]:
        few = slice(max(1, len(batch.images) // 2))  # detail is learned sooner
        turns, flip = divmod(int(torch.randint(8, ())), 2)
        with torch.autocast("cuda", enabled=False):
            tissue = self.field.fill(batch.images)
            traits = traits_of(tissue)
            told = self.prior.whiten(traits) + TRAIT_NOISE * torch.randn_like(traits)
            small = self.coarse_code(shrink_at_random_pose(tissue), traits)
            turned = (tissue[few].flip(3) if flip else tissue[few]).rot90(turns, (2, 3))
            details, context = random_crop(
                self.detail_code(turned, traits[few]),
                self.detail_code.context(shrink(turned), traits[few]),
            )
        coarse = partial(self.coarse, traits=told, labels=batch.labels, context=None)
        loss = flow_loss(coarse, small)
        yield Update("coarse", loss, {"loss": loss})
        detail = partial(self.detail, traits=told[few], labels=batch.labels[few], context=context)
        loss = flow_loss(detail, details)
        yield Update("detail", loss, {"detail": loss})

    def images_from(self, noise: np.ndarray) -> np.ndarray:
        if self.device.type != "cpu":
            return super().images_from(noise)
        shares = np.split(noise, range(SHARE, len(noise), SHARE))
        return np.concatenate(on_every_core(super().images_from, shares))

    def render(self, noise: Tensor) -> Tensor:
        for_traits, for_small, for_detail = noise.split(self.noise_parts, dim=1)
        traits = self.prior.draw(for_traits, self.label)
        labels = torch.full((len(noise),), self.label, device=noise.device)
        told = {"traits": self.prior.whiten(traits), "labels": labels}
        code = COARSE_SAMPLER(
            partial(self.coarse, **told, context=None),
            for_small.unflatten(1, (CHANNELS, self.side // 2, -1)),
        )
        small = self.coarse_code.invert(code, traits).clamp(0, 1)
        code = DETAIL_SAMPLER(
            partial(self.detail, **told, context=self.detail_code.context(small, traits)),
            for_detail.unflatten(1, (CHANNELS, self.side, -1)),
        )
        return self.field.frame(self.detail_code.invert(code, small, traits))
