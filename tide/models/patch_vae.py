"""The recipe that makes a six-latent VAE train on a CPU, around any pair of convolution stacks."""

import numpy as np
import torch
from torch import Tensor, nn

from tide.models.blocks import norm_silu, silu
from tide.models.patches import COMPONENTS, PatchCode
from tide.models.vae import LATENTS, Vae

ERROR_WEIGHT = 2.0
FREQUENCY_SPREAD = 0.7
FIRST_LOG_VARIANCE = -6.0  # a narrow posterior at first, so that the decoder learns to read it


class FourierFeatures(nn.Module):
    """Fixed sines and cosines of the latents; dense layers alone are slow to tell codes apart."""

    frequencies: Tensor

    def __init__(self, latents: int, count: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", FREQUENCY_SPREAD * torch.randn(latents, count // 2))

    def forward(self, latents: Tensor) -> Tensor:
        angles = latents @ self.frequencies
        return torch.cat([angles.sin(), angles.cos(), latents], dim=1)


class PatchVae(Vae):
    """`down` takes the patch code to a sixteenth of the frame's side; `up` works at an eighth."""

    kl_warm_up = 0.3

    def __init__(
        self,
        size: int,
        width: int,
        hidden: int,
        down: list[nn.Module],
        up: list[nn.Module],
        latents: int = LATENTS,
    ) -> None:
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
