"""Convolutions with fewer multiplications, for CPUs (Winograd's method; Lavin and Gray 2016).

Tiles and kernels are evaluated as polynomials at a few points, multiplied there, and interpolated
back. A 7x7 kernel then costs 4 multiplications a pixel, not 49, and a 3x3 one under 2, not 9.
"""

from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

TILE = 6
CHUNK_TILES = 128
NARROW = 32  # channels; up to here, transforming for a 3x3 kernel costs what it saves


@cache
def transforms(kernel: int) -> tuple[Tensor, Tensor, Tensor]:
    """To the points: from a tile with its margin, from a kernel, and from a bare tile."""
    points = TILE + kernel - 1
    angles = torch.pi * torch.arange(points, dtype=torch.float64)[:, None] / points

    def evaluation(terms: int) -> Tensor:
        # Points spread evenly over the projective line keep the rounding small.
        powers = torch.arange(terms)
        return angles.sin() ** powers * angles.cos() ** powers.flip(0)

    interpolation = evaluation(points).inverse()
    return interpolation.T.float(), evaluation(kernel).float(), evaluation(TILE).float()


def on_both_axes(matrix: Tensor, squares: Tensor) -> Tensor:
    """[side * side, ...] to [rows * rows, ...]."""
    rows, side = matrix.shape
    down = (matrix @ squares.reshape(side, -1)).view(rows, side, -1)
    return torch.bmm(matrix.expand(rows, -1, -1), down).view(rows**2, *squares.shape[1:])


def tiles(x: Tensor, margin: int = 0) -> Tensor:
    """[side, side, images, tiles down, tiles across, channels]; without a margin, a view."""
    pixels, side = x.permute(0, 2, 3, 1), TILE + 2 * margin
    padded = F.pad(pixels, [0, 0] + [margin] * 4) if margin else pixels
    return padded.unfold(1, side, TILE).unfold(2, side, TILE).permute(4, 5, 0, 1, 2, 3)


def at_points(matrix: Tensor, x: Tensor) -> Tensor:
    """[points * points, tiles, channels]."""
    side = matrix.shape[1]
    return on_both_axes(matrix, tiles(x, (side - TILE) // 2).reshape(side**2, -1, x.shape[1]))


def chunks(x: Tensor) -> tuple[Tensor, ...]:
    """A few images at a time, since tiles at their points take up to four times the room."""
    return x.split(max(1, CHUNK_TILES * TILE**2 // x[0, 0].numel()))


def convolve(x: Tensor, weight: Tensor, bias: Tensor | float = 0) -> Tensor:
    from_input, from_kernel, from_output = transforms(weight.shape[-1])
    kernels = on_both_axes(from_kernel, weight.permute(2, 3, 1, 0).flatten(0, 1))
    out = torch.empty(len(x), len(weight), *x.shape[2:], memory_format=torch.channels_last)
    for part, target in zip(chunks(x), map(tiles, chunks(out)), strict=True):
        products = torch.bmm(at_points(from_input, part), kernels)
        torch.add(on_both_axes(from_output.T, products).view_as(target), bias, out=target)
    return out


def weight_gradient(x: Tensor, gradient: Tensor, kernel: int) -> Tensor:
    from_input, from_kernel, from_output = transforms(kernel)
    total = x.new_zeros(len(from_input) ** 2, gradient.shape[1], x.shape[1])
    for part, change in zip(chunks(x), chunks(gradient), strict=True):
        total.baddbmm_(at_points(from_output, change).mT, at_points(from_input, part))
    return on_both_axes(from_kernel.T, total).unflatten(0, (kernel, kernel)).permute(2, 3, 0, 1)


class Convolution(torch.autograd.Function):
    """Autograd alone would keep every transformed tile until the backward pass."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return convolve(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        return (
            convolve(gradient, weight.flip(2, 3).transpose(0, 1)),
            weight_gradient(x, gradient, weight.shape[-1]),
            gradient.sum((0, 2, 3)),
        )


def saves_work(layer: nn.Conv2d) -> bool:
    kernel, channels = layer.kernel_size[0], min(layer.in_channels, layer.out_channels)
    return layer.stride == (1, 1) and (kernel > 3 or (kernel == 3 and channels > NARROW))


class WinogradConv2d(nn.Conv2d):
    """For a convolution that keeps the size and has a bias. The results are PyTorch's."""

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cpu and x.shape[2] % TILE == x.shape[3] % TILE == 0:
            return Convolution.apply(x, self.weight, self.bias)
        return super().forward(x)
