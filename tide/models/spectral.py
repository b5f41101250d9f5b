"""Wide convolutions through the Fourier transform of small tiles, for CPUs.

A 7x7 kernel then costs 5 multiplications a pixel, not 49. The transforms are matrix products,
which keep the channels contiguous and need no backward pass of their own.
"""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

TILE = 12


def is_worth_it(x: Tensor) -> bool:
    """Wide layers need many tiles, to repay transforming their weights."""
    count, channels, height, width = x.shape
    fits = x.device.type == "cpu" and height % TILE == width % TILE == 0
    return fits and count * height * width >= channels / 2 * TILE**2


def as_real(matrix: Tensor) -> Tensor:
    """[rows, 2, 2, columns]: the complex product, from real and imaginary parts to the same."""
    rows = [
        torch.stack(parts, 1) for parts in ((matrix.real, -matrix.imag), (matrix.imag, matrix.real))
    ]
    return torch.stack(rows, 1).float()


@cache
def transforms(kernel: int) -> tuple[Tensor, ...]:
    side = TILE + kernel - 1
    half, steps = side // 2 + 1, torch.arange(side).double()
    waves = torch.exp(-2j * torch.pi * torch.outer(steps, steps) / side)
    twice = torch.tensor([1] + [2] * (half - 2) + [1])[:, None]  # for the mirrored frequencies
    down, up = (
        as_real(m)[:, :, 0].flatten(0, 1) for m in (waves[:half], twice * waves[:half, :TILE])
    )
    across, turned = (as_real(m).reshape(2 * side, -1) for m in (waves, 1j * waves))
    back = as_real(waves[:, :TILE]).reshape(2 * side, -1).T
    taps = torch.kron(waves[:half, :kernel], waves[:, :kernel].contiguous()).conj() / side**2
    return down, across, turned, taps.real.float(), taps.imag.float(), back, up.T


def convolve(x: Tensor, weights: list[Tensor]) -> Tensor:
    """As `F.conv2d` with "same" padding for each kernel, with the results concatenated."""
    kernel, (count, channels, height, width) = max(w.shape[-1] for w in weights), x.shape
    down, across, turned, real, imaginary, back, up = transforms(kernel)
    side, half = TILE + kernel - 1, len(down) // 2
    taps = torch.cat([F.pad(w, [(kernel - w.shape[-1]) // 2] * 4) for w in weights])
    taps = taps.permute(2, 3, 1, 0).reshape(kernel**2, -1)
    padded = F.pad(x.permute(0, 2, 3, 1), [0, 0] + [kernel // 2] * 4)
    tiles = padded.unfold(1, side, TILE).unfold(2, side, TILE).permute(4, 5, 0, 1, 2, 3)
    rows = (down @ tiles.reshape(side, -1)).view(half, 2 * side, -1)

    def spectrum(matrix: Tensor) -> Tensor:
        return torch.bmm(matrix.expand(half, -1, -1), rows).view(half * side, -1, channels)

    def kernels(matrix: Tensor) -> Tensor:
        return (matrix @ taps).view(half * side, channels, -1)

    product = torch.bmm(spectrum(across), kernels(real)).baddbmm_(
        spectrum(turned), kernels(imaginary)
    )
    columns = torch.bmm(back.expand(half, -1, -1), product.view(half, 2 * side, -1))
    pixels = (up @ columns.view(2 * half, -1)).view(
        TILE, TILE, count, height // TILE, width // TILE, -1
    )
    return pixels.permute(2, 3, 0, 4, 1, 5).reshape(count, height, width, -1).permute(0, 3, 1, 2)
