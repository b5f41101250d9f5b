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

MOST_SHARPNESS = 2.0  # 0 is a blurred view and 1 the view as it is
MOST_NOISE = 0.5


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


class WhiteColours(nn.Module):
    """Tissue is nearly all of one hue, so a small network needs its differences magnified."""

    mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(3, 1, 1))
        self.colours = Whitening(1, 3)

    def fit(self, images: np.ndarray) -> None:
        rim = images.shape[1] // 6
        tissue = evenly_spaced(images[:, rim:-rim, rim:-rim])
        self.mean.copy_(tissue.mean((0, 2, 3)).view(3, 1, 1))
        self.colours.fit(tissue - self.mean)

    def forward(self, images: Tensor) -> Tensor:
        return self.colours(images - self.mean)


class CoarseView(WhiteColours):
    """The compact classifier's input: quarter size, at random sharpness.

    Each class has its own generator, and the smaller class's comes out sharper. A classifier that
    can see sharpness learns that, and then takes every real frame for the smaller class.
    """

    def forward(self, images: Tensor) -> Tensor:
        view = super().forward(images)
        if not self.training:
            return view
        sharpness, noise = torch.rand(2, len(view), 1, 1, 1, device=view.device)
        blurred = F.avg_pool2d(view, 3, 1, 1, count_include_pad=False)
        detail = MOST_SHARPNESS * sharpness * (view - blurred)
        grain = torch.randn(view.shape, device=view.device)  # `randn_like` is slow on this layout
        return blurred + detail + MOST_NOISE * noise * grain


class LbFcnLight(Trainable):
    abnormal_weight: Tensor

    def __init__(
        self, widths: tuple[int, ...] = (32, 48, 64, 96), compact: bool = False, coarse: bool = True
    ) -> None:
        """A compact network that is not `coarse` takes in every pixel, a patch at a time."""
        super().__init__()
        self.register_buffer("abnormal_weight", torch.ones(()))
        shrink = 2 if compact else 1  # the branches' width, and the stem's stride
        stride = PATCH if compact and not coarse else shrink
        self.view = (CoarseView() if coarse else WhiteColours()) if compact else nn.Identity()
        self.layers = nn.Sequential(
            normed(nn.Conv2d(3, widths[0], stride, stride, bias=False)),
            *(Stage(i, o, o // shrink) for i, o in pairwise((widths[0], *widths))),
            nn.AdaptiveAvgPool2d(1),
            pointwise(widths[-1], 1, bias=True),
            nn.Flatten(0),
        )

    def prepare(self, images: np.ndarray, labels: np.ndarray) -> None:
        self.abnormal_weight.fill_(float((labels == 0).sum() / (labels == 1).sum()))
        if isinstance(self.view, WhiteColours):
            self.view.fit(images)

    def inputs(self, images: np.ndarray) -> np.ndarray:
        if not isinstance(self.view, CoarseView):
            return images
        small = torch.cat([F.avg_pool2d(batch, PATCH) for batch in float_batches(images)])
        return 255 * small.permute(0, 2, 3, 1).numpy()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layers(self.view(inputs))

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
        batches = float_batches(self.inputs(images), self.device)
        return torch.cat([self(x) for x in batches]).cpu().numpy()
