"""The multiscale residual block (Fig. 1 of the paper) and the convolutions around it."""

import torch
from torch import Tensor, nn

SCALES = (3, 5, 7)


def conv(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, bias: bool = True
) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=bias)


def doubling_conv(inputs: int, outputs: int) -> nn.ConvTranspose2d:
    return nn.ConvTranspose2d(inputs, outputs, 3, stride=2, padding=1, output_padding=1)


def relu(layer: nn.Module) -> nn.Sequential:
    return nn.Sequential(layer, nn.ReLU(inplace=True))


def silu(layer: nn.Module) -> nn.Sequential:
    return nn.Sequential(layer, nn.SiLU())


def norm_silu(channels: int) -> nn.Sequential:
    return nn.Sequential(nn.GroupNorm(4, channels), nn.SiLU())


def kernels(multiscale: bool) -> tuple[int, ...]:
    return SCALES if multiscale else (3, 3, 3)


class MultiscaleBlock(nn.Module):
    """The block as published: a ReLU after every convolution, and no normalisation."""

    def __init__(
        self, inputs: int, filters: int, multiscale: bool = True, residual: bool = True
    ) -> None:
        super().__init__()
        self.branches = nn.ModuleList(relu(conv(inputs, filters, k)) for k in kernels(multiscale))
        self.mix = relu(conv(3 * filters, 3 * filters, 1, bias=False))
        self.fuse = relu(conv(3 * filters, filters, 3))
        self.shortcut = relu(conv(inputs, filters, 3)) if residual else None
        self.project = relu(conv(filters, filters, 1, bias=False))

    def forward(self, x: Tensor) -> Tensor:
        scales = torch.cat([branch(x) for branch in self.branches], dim=1)  # [n, 3 * filters, h, w]
        fused = self.fuse(self.mix(scales))  # [n, filters, h, w]
        return self.project(fused + self.shortcut(x) if self.shortcut else fused)


class CompactBlock(nn.Module):
    """The same block for CPUs: narrow branches, group norm, SiLU and an identity shortcut."""

    def __init__(self, channels: int, multiscale: bool = True, residual: bool = True) -> None:
        super().__init__()
        width = channels // 4
        self.residual = residual
        self.norm = norm_silu(channels)
        self.branches = nn.ModuleList(silu(conv(channels, width, k)) for k in kernels(multiscale))
        self.mix = silu(conv(3 * width, 3 * width, 1, bias=False))
        self.fuse = conv(3 * width, channels)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm(x)
        fused = self.fuse(self.mix(torch.cat([branch(normed) for branch in self.branches], dim=1)))
        return x + fused if self.residual else fused
