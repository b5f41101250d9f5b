"""What the three GANs share: the space they work in, and the image-to-image networks."""

from itertools import pairwise

import numpy as np
from torch import Tensor, nn

from tide.models.base import Generator
from tide.models.blocks import conv
from tide.models.patches import PixelCode, PyramidCode


class Gan(Generator):
    """A compact GAN draws and judges a quarter-size code; a published one, pixels."""

    gains_from_bf16 = True

    def __init__(self, size: int, compact: bool) -> None:
        super().__init__()
        self.code = PyramidCode(size) if compact else PixelCode(size)

    def prepare(self, images: np.ndarray, labels: np.ndarray) -> None:
        self.code.fit(images)


def norm(kind: str, channels: int) -> nn.Module:
    if kind == "none":
        return nn.Identity()
    return {"batch": nn.BatchNorm2d, "instance": nn.InstanceNorm2d}[kind](channels)


def normed_relu(layer: nn.Conv2d | nn.ConvTranspose2d, kind: str) -> nn.Sequential:
    return nn.Sequential(layer, norm(kind, layer.out_channels), nn.ReLU(inplace=True))


class ResidualBlock(nn.Module):
    def __init__(self, width: int, kind: str) -> None:
        super().__init__()
        self.body = nn.Sequential(
            normed_relu(conv(width, width), kind), conv(width, width), norm(kind, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


def translator(
    inputs: int,
    outputs: int,
    down: tuple[int, ...],
    blocks: int,
    up: tuple[int, ...],
    kind: str,
    compact: bool,
) -> nn.Sequential:
    """Johnson's residual network. Each width after the first of `down` halves; of `up`, doubles.

    The published one opens and closes with a 7x7 at full size. The compact one strides at once.
    """
    first = nn.Conv2d(inputs, down[0], 4, 2, 1) if compact else conv(inputs, down[0], 7)
    last = (
        [nn.ConvTranspose2d(up[-1], outputs, 4, 2, 1)]
        if compact
        else [conv(up[-1], outputs, 7), nn.Tanh()]
    )
    return nn.Sequential(
        normed_relu(first, kind),
        *(normed_relu(conv(i, o, stride=2), kind) for i, o in pairwise(down)),
        *(ResidualBlock(down[-1], kind) for _ in range(blocks)),
        *([normed_relu(conv(down[-1], up[0]), kind)] if up[0] != down[-1] else []),
        *(normed_relu(nn.ConvTranspose2d(i, o, 4, 2, 1), kind) for i, o in pairwise(up)),
        *last,
    )


def patch_critic(inputs: int, widths: tuple[int, ...], kind: str) -> nn.Sequential:
    """PatchGAN: one verdict for each overlapping patch. Every width but the last halves the map."""
    layers: list[nn.Module] = []
    for index, (i, o) in enumerate(pairwise((inputs, *widths))):
        layer = nn.Conv2d(i, o, 4, 2, 1) if index < len(widths) - 1 else conv(i, o)
        layers += [layer, norm(kind if index else "none", o), nn.LeakyReLU(0.2, inplace=True)]
    return nn.Sequential(*layers, conv(widths[-1], 1))
