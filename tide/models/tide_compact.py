"""TIDE for CPUs: the published blocks, activation, loss and latents, on a grid of patches."""

import math
from collections.abc import Iterable
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from tide.models.blocks import MultiscaleBlock, conv, doubling_conv, relu
from tide.models.muon import Muon
from tide.models.patches import PATCH, evenly_spaced
from tide.models.tide_full import Block, posterior_head
from tide.models.vae import FIRST_LOG_VARIANCE, LATENTS, Vae

INPUT_GAIN = 4.0  # frames differ from their mean by far less than He's rule assumes
HEAD_GAIN, OUTPUT_GAIN = 0.3, 0.01
BIAS_SPREAD = 1.5  # with no bias, every ReLU after the latents would bend at their origin
Widths = tuple[int, ...]


class PlusMeanFrame(nn.Module):
    """The decoder starts at the mean frame, and has only to learn how frames differ."""

    mean: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.full((1, 3, size, size), 0.5))

    def forward(self, logits: Tensor) -> Tensor:
        size = self.mean.shape[2]  # a grid that does not halve evenly comes back too large
        return logits[..., :size, :size].float() + self.mean.logit(1 / 255)


def he(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
        nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)


def encoder_of(side: int, widths: Widths, block: Block, latents: int) -> nn.Sequential:
    """As `described_encoder`: a stride-2 convolution between each pair of blocks."""
    layers = [nn.PixelUnshuffle(PATCH), relu(conv(3 * PATCH**2, widths[0], 1))]
    layers.append(block(widths[0], widths[0]))
    for narrow, wide in pairwise(widths):
        layers += [relu(conv(narrow, wide, stride=2)), block(wide, wide)]
    return nn.Sequential(*layers, *posterior_head(widths[-1] * side**2, latents))


def decoder_of(side: int, widths: Widths, block: Block, latents: int) -> nn.Sequential:
    shape = (widths[-1], side, side)
    layers = [relu(nn.Linear(latents, math.prod(shape))), nn.Unflatten(1, shape)]
    layers.append(block(widths[-1], widths[-1]))
    for wide, narrow in pairwise(widths[::-1]):
        layers += [relu(doubling_conv(wide, narrow)), block(narrow, narrow)]
    return nn.Sequential(*layers, conv(widths[0], 3 * PATCH**2), nn.PixelShuffle(PATCH))


class PatchGridVae(Vae):
    """One block of each width in each half, on a grid with one position for each patch."""

    kl_warm_up = 0.5
    gains_from_bf16 = True

    def __init__(self, size: int, widths: Widths, block: Block, latents: int = LATENTS) -> None:
        side = math.ceil(size / PATCH / 2 ** (len(widths) - 1))  # of the smallest grid
        encoder = encoder_of(side, widths, block, latents)
        decoder = decoder_of(side, widths, block, latents).append(PlusMeanFrame(size))
        super().__init__(encoder, decoder, latents)
        self.apply(he)
        with torch.no_grad():
            decoder[0].get_parameter("0.bias").normal_(0, BIAS_SPREAD)
            decoder[-3].get_parameter("weight").mul_(OUTPUT_GAIN)
            encoder[-1].get_parameter("weight").mul_(HEAD_GAIN)
            encoder[-1].get_parameter("bias")[latents:] = FIRST_LOG_VARIANCE

    @property
    def mean_frame(self) -> Tensor:
        return self.decoder[-1].get_buffer("mean")

    def prepare(self, images: np.ndarray, labels: np.ndarray) -> None:
        self.mean_frame.copy_(evenly_spaced(images).mean(0, keepdim=True))

    def posterior(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        return super().posterior(INPUT_GAIN * (inputs - self.mean_frame))

    def optimiser(
        self, weights: Iterable[Tensor], betas: tuple[float, float]
    ) -> torch.optim.Optimizer:
        return Muon(weights, betas)  # under Adam, so short a training stays at the mean frame


class CompactTide(PatchGridVae):
    def __init__(
        self,
        size: int = 96,
        widths: Widths = (32, 48, 64),
        multiscale: bool = True,
        residual: bool = True,
        latents: int = LATENTS,
    ) -> None:
        block = partial(MultiscaleBlock, multiscale=multiscale, residual=residual)
        super().__init__(size, widths, block, latents)
