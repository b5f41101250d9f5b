"""The velocity network of each of Swell's two flows."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tide.models.blocks import conv, silu
from tide.models.swell_codes import TRAITS

EMBEDDING = 64
FREQUENCIES = (1.0, 3.0, 7.0, 15.0)


def zeroed[Layer: (nn.Conv2d, nn.Linear)](layer: Layer) -> Layer:
    nn.init.zeros_(layer.weight)
    return layer


class GatedBlock(nn.Module):
    """Each position is normalised alone, so a network trained on crops runs on whole frames."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.modulate = zeroed(nn.Linear(EMBEDDING, 2 * width))
        self.expand, self.project = conv(width, 2 * width), zeroed(conv(width, width, 1))

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        gain, shift = self.modulate(embedding)[:, :, None, None].chunk(2, dim=1)
        normed = F.layer_norm(x.permute(0, 2, 3, 1), x.shape[1:2]).permute(0, 3, 1, 2)
        value, gate = self.expand(torch.addcmul(shift, normed, 1 + gain)).chunk(2, dim=1)
        return x + self.project(value * F.silu(gate))


class Blocks(nn.ModuleList):
    def __init__(self, width: int, count: int) -> None:
        super().__init__(GatedBlock(width) for _ in range(count))

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        for block in self:
            x = block(x, embedding)
        return x


class HalfScale(nn.Module):
    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.down, self.up = nn.Conv2d(width, 2 * width, 2, 2), conv(2 * width, 4 * width, 1)
        self.blocks = Blocks(2 * width, count)

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        return x + F.pixel_shuffle(self.up(self.blocks(self.down(x), embedding)), 2)


class VelocityNetwork(nn.Module):
    """The early velocity comes from the first blocks, which are not told the class.

    Guiding away from it therefore sharpens both the picture and its class, at no extra cost.
    """

    def __init__(self, channels: int, context: int, classes: int, width: int, inner: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(
            silu(nn.Linear(2 * len(FREQUENCIES) + TRAITS, EMBEDDING)),
            silu(nn.Linear(EMBEDDING, EMBEDDING)),
        )
        self.classes = nn.Parameter(0.3 * torch.randn(classes, EMBEDDING))
        self.enter, self.first = conv(channels + context, width), Blocks(width, 2)
        self.inner, self.last = HalfScale(width, inner) if inner else None, Blocks(width, 2)
        self.early, self.full = zeroed(conv(width, channels)), zeroed(conv(width, channels))
        self.skip = zeroed(nn.Linear(EMBEDDING, channels))

    def forward(
        self, x: Tensor, angles: Tensor, traits: Tensor, labels: Tensor, context: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        phases = angles[:, None] * angles.new_tensor(FREQUENCIES)
        classless = self.embed(torch.cat([phases.sin(), phases.cos(), traits], dim=1))
        embedding = classless + self.classes[labels]
        inputs = x if context is None else torch.cat([x, context], dim=1)
        early = self.first(
            self.enter(inputs.contiguous(memory_format=torch.channels_last)), classless
        )
        full = self.last(self.inner(early, embedding) if self.inner else early, embedding)
        skip = x * self.skip(classless)[:, :, None, None]
        return self.full(full) + skip, self.early(early) + skip
