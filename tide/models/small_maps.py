"""Convolutions of tiny maps as matrix products, since there a CPU's set-up costs the most."""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MOST_PIXELS = 36


def is_small(x: Tensor) -> bool:
    return x.is_cpu and x.shape[2] * x.shape[3] <= MOST_PIXELS


@cache
def tap_places(height: int, width: int, kernel: int) -> Tensor:
    """[taps, input pixels * output pixels]: 1 where that tap joins the two."""
    impulses = torch.eye(height * width).view(-1, 1, height, width)
    return F.unfold(impulses, kernel, padding=kernel // 2).transpose(0, 1).flatten(1)


class Depthwise(nn.Conv2d):
    """For a convolution that keeps the size and has no bias."""

    def forward(self, x: Tensor) -> Tensor:
        if not is_small(x):
            return super().forward(x)
        height, width = x.shape[2:]
        matrices = self.weight.flatten(1) @ tap_places(height, width, self.kernel_size[0])
        planes = x.flatten(2).transpose(0, 1).contiguous()
        out = planes @ matrices.unflatten(1, (height * width, -1))
        # Flattened, so that the gradient comes back contiguous: a strided one is multiplied slowly.
        maps = out.flatten().view(-1, len(x), height, width).transpose(0, 1)
        return maps.contiguous(memory_format=torch.channels_last)


class Pointwise(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        if not is_small(x):
            return super().forward(x)
        pixels = F.linear(x.permute(0, 2, 3, 1), self.weight.flatten(1), self.bias)
        return pixels.permute(0, 3, 1, 2)
