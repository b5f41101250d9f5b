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


class MultiscaleBlock(nn.Module):
    """The block as published: a ReLU after every convolution, and no normalisation."""

    def __init__(
        self, inputs: int, filters: int, multiscale: bool = True, residual: bool = True
    ) -> None:
        super().__init__()
        kernels = SCALES if multiscale else (3, 3, 3)
        self.branches = nn.ModuleList(relu(conv(inputs, filters, k)) for k in kernels)
        self.mix = relu(conv(3 * filters, 3 * filters, 1, bias=False))
        self.fuse = relu(conv(3 * filters, filters, 3))
        self.shortcut = relu(conv(inputs, filters, 3)) if residual else None
        self.project = relu(conv(filters, filters, 1, bias=False))

    def forward(self, x: Tensor) -> Tensor:
        scales = torch.cat([branch(x) for branch in self.branches], dim=1)  # [n, 3 * filters, h, w]
        fused = self.fuse(self.mix(scales))  # [n, filters, h, w]
        return self.project(fused + self.shortcut(x) if self.shortcut else fused)
