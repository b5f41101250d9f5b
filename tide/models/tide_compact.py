"""TIDE for CPUs: the multiscale residual block and six latents, on whitened patches."""

from torch import nn

from tide.models.blocks import CompactBlock, silu
from tide.models.patch_vae import PatchVae
from tide.models.patches import COMPONENTS
from tide.models.vae import LATENTS


class CompactTide(PatchVae):
    def __init__(
        self,
        size: int = 96,
        width: int = 32,
        hidden: int = 512,
        multiscale: bool = True,
        residual: bool = True,
        latents: int = LATENTS,
    ) -> None:
        down = [
            silu(nn.Conv2d(COMPONENTS, width, 2, stride=2)),
            nn.Conv2d(width, width, 2, stride=2),
            CompactBlock(width, multiscale, residual),
        ]
        super().__init__(
            size, width, hidden, down, [CompactBlock(width, multiscale, residual)], latents
        )
