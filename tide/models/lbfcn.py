"""LB-FCN light, the classifier that judges every training set in Table I."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tide.models.base import Batch, Trainable, Update, float_batches
from tide.models.blocks import SCALES, conv
from tide.models.patches import PATCH, Whitening, evenly_spaced


def normed(layer: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), nn.LeakyReLU(0.1, inplace=True))


def pointwise(inputs: int, outputs: int, bias: bool = False) -> nn.Conv2d:
    return conv(inputs, outputs, 1, bias=bias)


def separable(channels: int, kernel: int) -> nn.Sequential:
    depthwise = nn.Conv2d(channels, channels, kernel, padding="same", groups=channels, bias=False)
    return nn.Sequential(depthwise, normed(pointwise(channels, channels)))


class Stage(nn.Module):
    """Three separable scales, a look-behind shortcut, then a stride-2 convolution."""

    def __init__(self, inputs: int, width: int, branch: int) -> None:
        super().__init__()
        self.enter = normed(pointwise(inputs, branch))
        self.branches = nn.ModuleList(separable(branch, kernel) for kernel in SCALES)
        self.mix = normed(pointwise(3 * branch, width))
        self.look_behind = pointwise(inputs, width, bias=True)
        self.halve = normed(conv(width, width, stride=2, bias=False))

    def forward(self, x: Tensor) -> Tensor:
        entered = self.enter(x)
        scales = torch.cat([branch(entered) for branch in self.branches], dim=1)
        return self.halve(self.mix(scales) + self.look_behind(x))


class WhitePatches(nn.Conv2d):
    """The compact stem: a convolution over patches of whitened colours.

    Tissue is nearly all of one hue, so a small network needs its differences magnified.
    """

    mean: Tensor

    def __init__(self, outputs: int) -> None:
        super().__init__(3, outputs, PATCH, PATCH, bias=False)
        self.register_buffer("mean", torch.zeros(3, 1, 1))
        self.colours = Whitening(1, 3)

    def fit(self, images: np.ndarray) -> None:
        rim = images.shape[1] // 6
        tissue = evenly_spaced(images[:, rim:-rim, rim:-rim])
        self.mean.copy_(tissue.mean((0, 2, 3)).view(3, 1, 1))
        self.colours.fit(tissue - self.mean)

    def forward(self, images: Tensor) -> Tensor:
        # Both steps are linear, so the weights are whitened in place of every pixel.
        with torch.autocast(images.device.type, enabled=False):  # hues differ too little for bf16
            whitening = self.colours.basis.flatten(1) / self.colours.scale.flatten(1)
            weight = torch.einsum("ochw,ck->okhw", self.weight, whitening)
            return F.conv2d(images, weight, -(weight * self.mean).sum((1, 2, 3)), PATCH)


class LbFcnLight(Trainable):
    abnormal_weight: Tensor

    def __init__(self, widths: tuple[int, ...] = (32, 48, 64, 96), compact: bool = False) -> None:
        """A compact network has branches of half the width, and takes its pixels in patches."""
        super().__init__()
        self.register_buffer("abnormal_weight", torch.ones(()))
        self.compact, shrink = compact, 2 if compact else 1
        self.layers = nn.Sequential(
            normed(WhitePatches(widths[0]) if compact else pointwise(3, widths[0])),
            *(Stage(i, o, o // shrink) for i, o in pairwise((widths[0], *widths))),
            nn.AdaptiveAvgPool2d(1),
            pointwise(widths[-1], 1, bias=True),
            nn.Flatten(0),
        )

    def prepare(self, images: np.ndarray, labels: np.ndarray) -> None:
        self.abnormal_weight.fill_(float((labels == 0).sum() / (labels == 1).sum()))
        if isinstance(stem := self.layers.get_submodule("0.0"), WhitePatches):
            stem.fit(images)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layers(inputs)

    def updates(self, batch: Batch) -> Iterator[Update]:
        # A capsule has no up or down, so each batch is flipped and turned at random.
        turns, flip = divmod(int(torch.randint(8, ())), 2)
        images = (batch.images.flip(3) if flip else batch.images).rot90(turns, (2, 3))
        logits = self(images.contiguous(memory_format=torch.channels_last)).float()
        loss = F.binary_cross_entropy_with_logits(
            logits, batch.labels.float(), pos_weight=self.abnormal_weight
        )
        yield Update("all", loss, {"loss": loss})

    @torch.no_grad()
    def score(self, images: np.ndarray) -> np.ndarray:
        """Each frame's log-odds of being abnormal."""
        batches = float_batches(images, self.device)
        return torch.cat([self(x) for x in batches]).cpu().numpy()
