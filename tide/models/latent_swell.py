"""Swell as the base has it: one flow over a pretrained code. Training moves only the flow."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tide.models.base import Batch, Update, float_batches
from tide.models.codec import CHANNELS, COLOURS, GRAINS, SIDE, SIZE, TRAITS, Codec
from tide.models.flow import Sampler, flow_loss
from tide.models.swell import ConditionalFlow
from tide.models.swell_codes import TraitPrior
from tide.models.swell_network import VelocityNetwork

SAMPLER = Sampler(steps=10, most_noise=8, least_noise=0.1, guidance=1.5)
POSES = 8  # flips and quarter turns. The flow is told which, so a camera's border stays put
TRAIT_NOISE = 0.3
MOST_CLUSTERS, MOST_DESCRIBED = 12, 1500  # of each class
BLACK = 12


def posed(frames: Tensor, pose: int) -> Tensor:
    turns, flip = divmod(pose, 2)
    return (frames.flip(3) if flip else frames).rot90(turns, (2, 3))


def at_size(images: Tensor, size: int) -> Tensor:
    if images.shape[2] == size:
        return images
    return F.interpolate(images, size, mode="bicubic", antialias=True)


class LatentSwell(ConditionalFlow):
    """Smaller frames are enlarged to the code's size, and the images shrunk again."""

    gains_from_bf16 = True
    lit: Tensor

    def __init__(self, size: int = SIZE, classes: int = 1, width: int = 80, inner: int = 6) -> None:
        super().__init__()
        self.noise_parts = [1 + TRAITS, CHANNELS * SIDE**2, sum(GRAINS)]
        self.noise_size = sum(self.noise_parts)
        self.codec, self.prior = Codec(), TraitPrior(classes, TRAITS, MOST_CLUSTERS)
        self.flow = VelocityNetwork(CHANNELS, 0, classes, width, inner, TRAITS + POSES + 1, 128)
        self.register_buffer("lit", torch.ones(size, size, dtype=torch.bool))

    @torch.no_grad()
    def coded(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Their codes and their traits."""
        frames = at_size(frames, SIZE).contiguous(memory_format=torch.channels_last)
        code, colour = self.codec.encode(frames)
        return code, self.codec.traits(code, colour)

    def fit_to(self, images: np.ndarray, labels: np.ndarray) -> None:
        """Unlike `prepare`, this needs the pretrained code, so it follows the weights."""
        classes = (np.flatnonzero(labels == label) for label in np.unique(labels))
        rows = np.concatenate([own[:: -(-len(own) // MOST_DESCRIBED)] for own in classes])
        batches = float_batches([images[row] for row in rows], self.device)
        self.prior.cpu().fit(torch.cat([self.coded(x)[1].cpu() for x in batches]), labels[rows])
        self.prior.to(self.device)
        self.lit.copy_(torch.from_numpy(images.max(0).max(2) > BLACK))

    def parts(self) -> dict[str, nn.Module]:
        return {"flow": self.flow}

    def told(self, traits: Tensor, poses: Tensor) -> Tensor:
        """The pose after the last stands for any other view."""
        which = poses[:, None] == torch.arange(POSES + 1, device=poses.device)
        with torch.autocast(poses.device.type, enabled=False):
            return torch.cat([self.prior.whiten(traits), which], dim=1)

    def loss(self, codes: Tensor, traits: Tensor, poses: Tensor, labels: Tensor) -> Tensor:
        told = self.told(traits, poses)
        told[:, :TRAITS] += TRAIT_NOISE * torch.randn_like(traits)
        return flow_loss(partial(self.flow, traits=told, labels=labels, context=None), codes)

    def updates(self, batch: Batch) -> Iterator[Update]:
        poses = torch.randint(POSES, (len(batch.images),))
        frames = torch.cat(list(map(posed, batch.images.split(1), poses.tolist())))
        loss = self.loss(*self.coded(frames), poses.to(self.device), batch.labels)
        yield Update("flow", loss, {"loss": loss})

    def code_from(self, noise: Tensor, sampler: Sampler = SAMPLER) -> tuple[Tensor, Tensor]:
        for_traits, for_code, _ = noise.split(self.noise_parts, dim=1)
        traits = self.prior.draw(for_traits, self.label)
        upright = torch.zeros(len(noise), dtype=torch.long, device=noise.device)
        told = {"traits": self.told(traits, upright), "labels": upright + self.label}
        velocity = partial(self.flow, **told, context=None)
        code = sampler(velocity, for_code.unflatten(1, (CHANNELS, SIDE, SIDE)))
        return code, traits[:, :COLOURS, None, None]

    def render(self, noise: Tensor) -> Tensor:
        images = self.codec.decode(*self.code_from(noise), noise[:, -sum(GRAINS) :])
        return at_size(images, len(self.lit)) * self.lit
