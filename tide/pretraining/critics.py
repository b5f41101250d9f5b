"""What the decoder is judged by: pixels, DINOv2's features, and a critic of each."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tide.models.backbones import load_backbone
from tide.models.blocks import conv, silu
from tide.models.codec import SIZE, halving
from tide.models.swell_network import Blocks

DEPTHS = [2, 5, 8, 11]
MOST_SHIFT = 7  # half a patch, or the decoder would learn where the patches meet


class Eye(nn.Module):
    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.standardise, network = load_backbone.__wrapped__(backbone, SIZE)
        self.network: Any = network
        self.features: int = network.num_features  # type: ignore[assignment]

    def forward(self, images: Tensor, shift: Tensor) -> Tensor:
        """[depths, n, tokens, features]. The last depth's first token is the pooled one."""
        for axis in (0, 1):
            rows = torch.arange(SIZE, device=images.device) + shift[axis]
            images = images.index_select(2 + axis, rows.clamp(0, SIZE - 1))
        found = self.network.forward_intermediates(
            self.standardise(images), DEPTHS, True, True, output_fmt="NLC", intermediates_only=True
        )
        return torch.stack([torch.cat([first, rest], dim=1) for rest, first in found]).float()


class FeatureCritic(nn.Module):
    """A verdict on each token at each depth, and one on the whole image."""

    def __init__(self, features: int) -> None:
        super().__init__()

        def head(inputs: int) -> nn.Module:
            hidden = silu(nn.Linear(inputs, 256)), silu(nn.Linear(256, 256))
            return nn.Sequential(nn.LayerNorm(inputs), *hidden, nn.Linear(256, 1))

        self.heads = nn.ModuleList(head(features) for _ in DEPTHS)
        self.whole = head(2 * features)

    def forward(self, tokens: Tensor) -> list[Tensor]:
        whole = self.whole(torch.cat([tokens[-1, :, 0], tokens[-1].mean(1)], dim=1))
        return [whole, *(head(x) for head, x in zip(self.heads, tokens, strict=True))]


class PixelCritic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(3, 64, 8, 4, 2), Blocks(64, 1))
        self.coarse = nn.Sequential(
            halving(64, 96), Blocks(96, 1), halving(96, 128), Blocks(128, 1)
        )
        self.verdicts = nn.ModuleList([conv(64, 1, 1), conv(128, 1, 1)])

    def forward(self, images: Tensor) -> list[Tensor]:
        fine = self.fine(4 * (images - 0.4))
        return [self.verdicts[0](fine), self.verdicts[1](self.coarse(fine))]


def doubt(verdicts: list[Tensor], sign: float = 1) -> Tensor:
    """How far they are from "real", or with a negative sign from "drawn"."""
    return torch.stack([F.softplus(-sign * x.float()).mean() for x in verdicts]).mean()


def pixel_error(drawn: Tensor, frames: Tensor) -> Tensor:
    """Redness counts once more, since a small lesion differs in little else."""
    error = drawn - frames
    return error.abs().mean() + (error[:, 0] - error[:, 1]).abs().mean() / 2


def unit_gradient(loss: Tensor, inputs: Tensor) -> Tensor:
    """Losses are mixed by the size of their gradients, which needs no tuning as critics learn."""
    (gradient,) = torch.autograd.grad(loss, inputs)
    return gradient / (gradient.norm() + 1e-12)
