"""Front ends: fixed linear codes at a quarter of the frame's side, where convolutions are cheap."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tide.models.base import to_floats

PATCH = 4
COMPONENTS = 16
DETAILS, DETAIL_WEIGHT = 5, 0.2  # so that critics attend to colour and shape first
FITTED_FRAMES, FITTED_PIXELS = 1024, 1024 * 96**2


def evenly_spaced(images: np.ndarray) -> Tensor:
    """Enough frames to fit a front end on; fewer where they are large."""
    most = min(FITTED_FRAMES, FITTED_PIXELS // images.shape[1] ** 2)
    return to_floats(images[:: -(-len(images) // most)])


class Whitening(nn.Module):
    """The leading principal components of a centred image's patches, each of unit variance."""

    basis: Tensor
    scale: Tensor

    def __init__(self, patch: int, components: int) -> None:
        super().__init__()
        self.patch = patch
        self.register_buffer("basis", torch.zeros(components, 3, patch, patch))
        self.register_buffer("scale", torch.ones(components, 1, 1))

    def fit(self, centred: Tensor) -> None:
        patches = F.pixel_unshuffle(centred, self.patch).transpose(0, 1).flatten(1)
        variances, vectors = torch.linalg.eigh((patches @ patches.T).double() / patches.shape[1])
        kept = len(self.basis)
        vectors = vectors.flip(1)[:, :kept].T
        # An eigenvector's sign differs between linear-algebra libraries; fix it.
        vectors *= (vectors @ torch.arange(1, len(patches) + 1).double().sqrt()).sign()[:, None]
        self.basis.copy_(vectors.reshape(self.basis.shape))
        self.scale.copy_(variances.flip(0)[:kept].clamp(min=1e-6).sqrt().view(-1, 1, 1))

    def forward(self, centred: Tensor) -> Tensor:
        return F.conv2d(centred, self.basis, stride=self.patch) / self.scale

    def invert(self, code: Tensor) -> Tensor:
        return F.conv_transpose2d(code * self.scale, self.basis, stride=self.patch)


class PatchCode(nn.Module):
    """For the memoriser: the mean frame taken off, then whitened 4x4 patches."""

    mean: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(1, 3, size, size))
        self.patches = Whitening(PATCH, COMPONENTS)

    def fit(self, images: np.ndarray) -> None:
        frames = evenly_spaced(images)
        self.mean.copy_(frames.mean(0, keepdim=True))
        self.patches.fit(frames - self.mean)

    def forward(self, images: Tensor) -> Tensor:
        return self.patches(images - self.mean)

    def invert(self, code: Tensor) -> Tensor:
        return self.patches.invert(code) + self.mean


class PyramidCode(nn.Module):
    """For the compact GANs: a small copy of the frame, and whitened patches of what that misses.

    Under `PatchCode` a GAN must also learn to make neighbouring patches meet, and draws a grid.
    """

    mean: Tensor
    in_view: Tensor
    emphasis: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.channels, self.side = 3 + DETAILS, size // PATCH
        self.register_buffer("mean", torch.zeros(1, 3, size, size))
        self.register_buffer("in_view", torch.ones(1, 1, size, size))
        self.register_buffer(
            "emphasis", torch.tensor([1.0] * 3 + [DETAIL_WEIGHT] * DETAILS).view(-1, 1, 1)
        )
        self.colours, self.details = Whitening(1, 3), Whitening(PATCH, DETAILS)

    def split(self, images: Tensor) -> tuple[Tensor, Tensor]:
        centred = images - self.mean
        small = F.avg_pool2d(centred, PATCH)
        return small, centred - self.enlarge(small)

    def enlarge(self, small: Tensor) -> Tensor:
        return F.interpolate(small, scale_factor=PATCH, mode="bilinear") * self.in_view

    def fit(self, images: np.ndarray) -> None:
        frames = evenly_spaced(images)
        self.mean.copy_(frames.mean(0, keepdim=True))
        spread = (frames - self.mean).abs().mean((0, 1))
        self.in_view.copy_((2 * spread / (spread.median() + 1e-6)).clamp(max=1))
        small, rest = self.split(frames)
        self.colours.fit(small)
        self.details.fit(rest)

    def forward(self, images: Tensor) -> Tensor:
        small, rest = self.split(images)
        return torch.cat([self.colours(small), self.details(rest)], dim=1) * self.emphasis

    def emphasise(self, drawn: Tensor) -> Tensor:
        return drawn * self.emphasis

    def band_limit(self, drawn: Tensor) -> Tensor:
        """Rough colours would show as blocks, and smooth details as a grid; keep neither."""
        smooth = F.avg_pool2d(F.avg_pool2d(F.pad(drawn, (1, 1, 1, 1), "replicate"), 2, 1), 2, 1)
        return self.emphasise(torch.cat([smooth[:, :3], (drawn - smooth)[:, 3:]], dim=1))

    def invert(self, code: Tensor) -> Tensor:
        code = code / self.emphasis
        details = self.details.invert(code[:, 3:]) * self.in_view
        return self.enlarge(self.colours.invert(code[:, :3])) + details + self.mean


class PixelCode(nn.Module):
    """What the published GANs see: the pixels themselves, in [-1, 1]."""

    channels = 3

    def __init__(self, size: int) -> None:
        super().__init__()
        self.side = size

    def fit(self, images: np.ndarray) -> None:
        """Nothing here depends on the data."""

    def forward(self, images: Tensor) -> Tensor:
        return 2 * images - 1

    def emphasise(self, drawn: Tensor) -> Tensor:
        return drawn

    band_limit = emphasise

    def invert(self, code: Tensor) -> Tensor:
        return (code + 1) / 2
