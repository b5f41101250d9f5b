"""The control for memory: a six-latent VAE whose dense layers learn the frames by heart."""

import numpy as np
import torch
from torch import Tensor, nn

from tide.models.blocks import SCALES, conv, norm_silu, silu
from tide.models.patches import COMPONENTS, PatchCode
from tide.models.vae import FIRST_LOG_VARIANCE, LATENTS, Vae

ERROR_WEIGHT = 2.0
FREQUENCY_SPREAD = 0.7


class FourierFeatures(nn.Module):
    """Fixed sines and cosines of the latents; dense layers alone are slow to tell codes apart."""

    frequencies: Tensor

    def __init__(self, latents: int, count: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", FREQUENCY_SPREAD * torch.randn(latents, count // 2))

    def forward(self, latents: Tensor) -> Tensor:
        angles = latents @ self.frequencies
        return torch.cat([angles.sin(), angles.cos(), latents], dim=1)


class NarrowBlock(nn.Module):
    """Three scales at a quarter of the width, with an identity shortcut."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        width = channels // 4
        self.norm = norm_silu(channels)
        self.branches = nn.ModuleList(silu(conv(channels, width, k)) for k in SCALES)
        self.mix = silu(conv(3 * width, 3 * width, 1, bias=False))
        self.fuse = conv(3 * width, channels)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm(x)
        return x + self.fuse(self.mix(torch.cat([branch(normed) for branch in self.branches], 1)))


def convolutions(width: int, plain: bool) -> tuple[list[nn.Module], list[nn.Module]]:
    """Those that take the patch code to a sixteenth of the side, and those at an eighth."""
    if plain:
        halving = [silu(conv(COMPONENTS, width, stride=2)), conv(width, width, stride=2)]
        return (
            [*halving, norm_silu(width), conv(width, width)],
            [norm_silu(width), conv(width, width)],
        )
    halving = [silu(nn.Conv2d(COMPONENTS, width, 2, 2)), nn.Conv2d(width, width, 2, 2)]
    return [*halving, NarrowBlock(width)], [NarrowBlock(width)]


class Memoriser(Vae):
    kl_warm_up = 0.3

    def __init__(
        self, size: int = 96, width: int = 32, hidden: int = 512, plain: bool = False
    ) -> None:
        latents, (down, up) = LATENTS, convolutions(width, plain)
        head = nn.Linear(hidden // 2, 2 * latents)
        output = nn.ConvTranspose2d(width, COMPONENTS, 4, stride=2, padding=1)
        with torch.no_grad():
            head.bias[latents:] = FIRST_LOG_VARIANCE
            output.weight *= 0.2
        encoder = nn.Sequential(
            *down,
            norm_silu(width),
            nn.Flatten(),
            silu(nn.Linear(width * (size // 16) ** 2, hidden // 2)),
            head,
        )
        decoder = nn.Sequential(
            FourierFeatures(latents, hidden),
            silu(nn.Linear(hidden + latents, hidden)),
            nn.Linear(hidden, width * (size // 8) ** 2),
            nn.Unflatten(1, (width, size // 8, size // 8)),
            *up,
            norm_silu(width),
            output,
        )
        super().__init__(encoder, decoder, latents)
        self.code = PatchCode(size)

    def prepare(self, images: np.ndarray, labels: np.ndarray) -> None:
        self.code.fit(images)

    def front_end(self, images: Tensor) -> Tensor:
        return self.code(images)

    def render(self, noise: Tensor) -> Tensor:
        return self.code.invert(self.decoder(noise))

    def reconstruction_loss(self, output: Tensor, target: Tensor) -> Tensor:
        # The basis is orthonormal, so this is the pixels' error, less the components not kept.
        return ERROR_WEIGHT * ((output - target) * self.code.patches.scale).square().sum((1, 2, 3))
