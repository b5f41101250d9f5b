"""TIDE at its published size (Fig. 2 of the paper)."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from torch import nn

from tide.models.blocks import MultiscaleBlock, conv, doubling_conv, relu
from tide.models.vae import LATENTS, Vae

Block = Callable[[int, int], nn.Module]


def described_encoder(size: int, block: Block, latents: int) -> nn.Sequential:
    """The encoder of the paper's text: a stride-2 convolution between each pair of blocks."""
    return nn.Sequential(
        relu(conv(3, 16)),
        block(16, 32),
        relu(conv(32, 64, stride=2)),
        block(64, 64),
        relu(conv(64, 128, stride=2)),
        block(128, 128),
        relu(conv(128, 256, stride=2)),
        block(256, 256),
        *posterior_head(256 * (size // 8) ** 2, latents),
    )


def released_encoder(size: int, block: Block, latents: int) -> nn.Sequential:
    """The encoder of the authors' release: two stride-2 convolutions after the first block."""
    return nn.Sequential(
        relu(conv(3, 16)),
        block(16, 32),
        relu(conv(32, 32, stride=2)),
        relu(conv(32, 64, stride=2)),
        block(64, 64),
        block(64, 128),
        block(128, 256),
        *posterior_head(256 * (size // 4) ** 2, latents),
    )


def posterior_head(inputs: int, latents: int = LATENTS) -> list[nn.Module]:
    # The last layer is the paper's two heads side by side: mean, then log-variance.
    return [nn.Flatten(), relu(nn.Linear(inputs, 256)), nn.Linear(256, 2 * latents)]


def first_map(size: int, latents: int = LATENTS) -> list[nn.Module]:
    side = size // 8
    return [relu(nn.Linear(latents, 256 * side**2)), nn.Unflatten(1, (256, side, side))]


def decoder(size: int, block: Block, latents: int) -> nn.Sequential:
    return nn.Sequential(
        *first_map(size, latents),
        relu(doubling_conv(256, 256)),
        block(256, 256),
        block(256, 128),
        relu(doubling_conv(128, 64)),
        block(64, 64),
        relu(doubling_conv(64, 32)),
        block(32, 32),
        nn.ConvTranspose2d(32, 3, 3, padding=1),
    )


def glorot(layer: nn.Module) -> None:
    """Keras's default initialisation, which the authors' release relies on."""
    if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
        nn.init.xavier_uniform_(layer.weight)
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)


class Tide(Vae):
    def __init__(
        self,
        size: int = 96,
        encoder: Literal["described", "released"] = "described",
        multiscale: bool = True,
        residual: bool = True,
        latents: int = LATENTS,
    ) -> None:
        block = partial(MultiscaleBlock, multiscale=multiscale, residual=residual)
        build_encoder = {"described": described_encoder, "released": released_encoder}[encoder]
        super().__init__(
            build_encoder(size, block, latents), decoder(size, block, latents), latents
        )
        self.apply(glorot)
