"""StyleGAN2's layers and its two networks (Karras et al. 2020)."""

import math
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

FIRST_SIDE = 6  # 96 px is 6 doubled four times; the original starts from 4


def activate(x: Tensor) -> Tensor:
    return F.leaky_relu(x, 0.2)


def doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2, mode="bilinear")


class Equalised(nn.Module):
    """A dense layer, or a convolution if given a kernel, scaled at run time: the equalised rate."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 0, gain: float = 2**0.5, rate: float = 1.0
    ) -> None:
        super().__init__()
        shape = (outputs, inputs, kernel, kernel) if kernel else (outputs, inputs)
        self.weight = nn.Parameter(torch.randn(shape) / rate)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.scale, self.rate, self.kernel = (
            gain * rate / math.sqrt(math.prod(shape[1:])),
            rate,
            kernel,
        )

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.weight * self.scale, self.bias * self.rate
        return (
            F.conv2d(x, weight, bias, padding=self.kernel // 2)
            if self.kernel
            else F.linear(x, weight, bias)
        )


class ModulatedConv(nn.Module):
    """Eqs. 1 to 3, applied to the activations so that one convolution serves the whole batch."""

    def __init__(self, inputs: int, outputs: int, latent: int) -> None:
        super().__init__()
        self.style = Equalised(latent, inputs, gain=1)
        self.weight = nn.Parameter(torch.randn(outputs, inputs, 3, 3))
        self.bias = nn.Parameter(torch.zeros(outputs, 1, 1))
        self.noise_strength = nn.Parameter(torch.zeros(()))

    def forward(self, x: Tensor, w: Tensor, noise: Tensor) -> Tensor:
        style = self.style(w) + 1  # [n, inputs]
        demodulation = (style.square() @ self.weight.square().sum((2, 3)).T / 2 + 1e-8).rsqrt()
        x = (
            F.conv2d(x * style[..., None, None], self.weight, padding=1)
            * demodulation[..., None, None]
        )
        return activate(x + self.bias + self.noise_strength * noise)


class ToImage(nn.Module):
    def __init__(self, inputs: int, channels: int, latent: int) -> None:
        super().__init__()
        self.style = Equalised(latent, inputs, gain=1)
        self.project = Equalised(inputs, channels, 1, gain=0.25)

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        return self.project(x * (self.style(w) + 1)[..., None, None])


class StyleGenerator(nn.Module):
    """The mapping network and the skip generator, with `depth` convolutions at each larger size."""

    def __init__(
        self,
        channels: int,
        widths: tuple[int, ...],
        depth: int,
        latent: int,
        mapping: int,
        mapping_rate: float,
    ) -> None:
        super().__init__()
        self.mapping = nn.ModuleList(
            Equalised(latent, latent, rate=mapping_rate) for _ in range(mapping)
        )
        self.constant = nn.Parameter(torch.randn(1, widths[0], FIRST_SIDE, FIRST_SIDE))
        chains = [(widths[0],) * 2, *((i, *[o] * depth) for i, o in pairwise(widths))]
        self.stages = nn.ModuleList(
            nn.ModuleList(ModulatedConv(i, o, latent) for i, o in pairwise(chain))
            for chain in chains
        )
        self.to_images = nn.ModuleList(ToImage(width, channels, latent) for width in widths)
        self.noise_sizes = [
            (FIRST_SIDE << level) ** 2 for level, chain in enumerate(chains) for _ in chain[1:]
        ]

    def styles(self, latents: Tensor) -> Tensor:
        w = F.normalize(latents) * math.sqrt(latents.shape[1])
        for layer in self.mapping:
            w = activate(layer(w))
        return w[:, None].expand(-1, len(self.stages), -1)  # [n, stages, latent]

    def forward(self, styles: Tensor, noise: Tensor) -> Tensor:
        noises = iter(noise.split(self.noise_sizes, dim=1))
        x = self.constant.expand(len(styles), -1, -1, -1).contiguous(
            memory_format=torch.channels_last
        )
        image = None
        for stage, to_image, w in zip(self.stages, self.to_images, styles.unbind(1), strict=True):
            x = x if image is None else doubled(x)
            for layer in stage.children():
                x = layer(x, w, next(noises).reshape(-1, 1, *x.shape[2:]))
            image = to_image(x, w) if image is None else to_image(x, w) + doubled(image)
        assert image is not None
        return image


class HalvingBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = (
            Equalised(inputs, inputs, 3),
            Equalised(inputs, outputs, 3, gain=1),
        )
        self.skip = Equalised(inputs, outputs, 1, gain=0.5**0.5)

    def forward(self, x: Tensor) -> Tensor:
        return activate(self.second(F.avg_pool2d(activate(self.first(x)), 2))) + self.skip(
            F.avg_pool2d(x, 2)
        )


class StyleCritic(nn.Module):
    """The residual discriminator, which also sees how much its batch varies."""

    def __init__(self, channels: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.from_image = Equalised(channels, widths[-1], 1)
        self.blocks = nn.Sequential(*(HalvingBlock(i, o) for i, o in pairwise(widths[::-1])))
        self.last = Equalised(widths[0] + 1, widths[0], 3)
        self.dense = Equalised(widths[0] * FIRST_SIDE**2, widths[0])
        self.verdict = Equalised(widths[0], 1, gain=1)

    def forward(self, images: Tensor) -> Tensor:
        x = self.blocks(activate(self.from_image(images)))
        spread = ((x - x.mean(0)).square().mean(0) + 1e-8).sqrt().mean().expand_as(x[:, :1])
        x = activate(self.last(torch.cat([x, spread], dim=1)))
        return self.verdict(activate(self.dense(x.flatten(1))))
