"""TS-GAN, after Zhou et al. 2018: a real crop is expanded into a frame of twice its side."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tide.models.backbones import load_vgg_stages
from tide.models.base import Batch, Update, to_floats
from tide.models.blocks import conv, relu
from tide.models.gan import Gan, patch_critic, translator


def gram(features: Tensor) -> Tensor:
    flat = features.float().flatten(2)
    with torch.autocast(flat.device.type, enabled=False):  # differences of these are tiny
        return flat @ flat.transpose(1, 2) / flat.shape[2]


def crops(maps: Tensor, corners: Tensor) -> Tensor:
    """The half-size crop of each map whose corner lies at `corners`, [n, 2] from 0 to 1."""
    half = maps.shape[2] // 2
    offsets = (corners * (half + 1)).long().clamp(max=half).tolist()
    cut = [one[:, y : y + half, x : x + half] for one, (y, x) in zip(maps, offsets, strict=True)]
    return torch.stack(cut).contiguous(memory_format=torch.channels_last)


class TsGan(Gan):
    noise_size = 3  # which frame to crop, and where

    def __init__(
        self,
        size: int = 96,
        compact: bool = False,
        down: tuple[int, ...] = (64, 128, 256),
        blocks: int = 6,
        up: tuple[int, ...] = (512, 256, 128, 64),
        critic: tuple[int, ...] = (64, 128, 256, 512, 512),
        norm: str = "batch",
        l1_weight: float = 100.0,
        gram_weight: float = 1000.0,
    ) -> None:
        super().__init__(size, compact)
        channels = self.code.channels
        self.l1_weight, self.gram_weight = l1_weight, gram_weight
        self.expand = translator(channels, channels, down, blocks, up, norm, compact)
        self.critic = patch_critic(channels, critic, norm)
        # VGG costs more than the whole compact GAN, so that one takes fixed random filters.
        self.filters = nn.ModuleList([relu(conv(channels, 32, stride=2))] if compact else [])
        self.filters.requires_grad_(False)

    @cached_property
    def texture_stages(self) -> list[nn.Module]:
        return list(self.filters) or [stage.to(self.device) for stage in load_vgg_stages()]

    def prepare(self, images: np.ndarray, labels: np.ndarray) -> None:
        super().prepare(images, labels)
        self.attach(images)

    def attach(self, images: np.ndarray) -> None:
        self.sources = images  # sampled from, but kept out of the stored weights

    def parts(self) -> dict[str, nn.Module]:
        return {"generator": self.expand, "critic": self.critic}

    def expanded(self, frames: Tensor, corners: Tensor) -> Tensor:
        return self.code.emphasise(self.expand(crops(frames, corners)))

    def render(self, noise: Tensor) -> Tensor:
        uniform = torch.special.ndtr(noise.cpu())
        chosen = (uniform[:, 0] * len(self.sources)).long().clamp(max=len(self.sources) - 1)
        frames = self.code(to_floats(self.sources[chosen.numpy()], self.device))
        return self.code.invert(self.expanded(frames, uniform[:, 1:]))

    def texture_loss(self, fake: Tensor, real: Tensor) -> Tensor:
        errors = []
        for stage in self.texture_stages:
            fake, real = stage(fake), stage(real)
            errors.append(
                F.mse_loss(gram(fake), gram(real), reduction="none").mean() / fake.shape[1] ** 2
            )
        return torch.stack(errors).sum()

    def updates(self, batch: Batch) -> Iterator[Update]:
        real = self.code(batch.images)
        fake = self.expanded(real, torch.rand(len(real), 2))

        loss = F.softplus(-self.critic(real)).mean() + F.softplus(self.critic(fake.detach())).mean()
        yield Update("critic", loss, {"critic": loss})

        l1 = F.l1_loss(fake, real)
        texture = self.texture_loss(fake, real)
        loss = (
            F.softplus(-self.critic(fake)).mean() + self.l1_weight * l1 + self.gram_weight * texture
        )
        yield Update("generator", loss, {"loss": loss, "l1": l1, "gram": texture})
