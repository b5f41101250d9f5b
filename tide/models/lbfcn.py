"""LB-FCN light, the classifier that judges every training set in Table I."""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tide.models.base import Batch, Trainable, Update, float_batches
from tide.models.blocks import SCALES, conv


def normed(layer: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), nn.LeakyReLU(0.1, inplace=True))


def separable(channels: int, kernel: int) -> nn.Sequential:
    depthwise = nn.Conv2d(channels, channels, kernel, padding="same", groups=channels, bias=False)
    return nn.Sequential(depthwise, normed(conv(channels, channels, 1, bias=False)))


class Stage(nn.Module):
    """Three separable scales, a look-behind shortcut, then a stride-2 convolution."""

    def __init__(self, inputs: int, width: int, branch: int) -> None:
        super().__init__()
        self.enter = normed(conv(inputs, branch, 1, bias=False))
        self.branches = nn.ModuleList(separable(branch, kernel) for kernel in SCALES)
        self.mix = normed(conv(3 * branch, width, 1, bias=False))
        self.look_behind = conv(inputs, width, 1)
        self.halve = normed(conv(width, width, stride=2, bias=False))

    def forward(self, x: Tensor) -> Tensor:
        entered = self.enter(x)
        scales = torch.cat([branch(entered) for branch in self.branches], dim=1)
        return self.halve(self.mix(scales) + self.look_behind(x))


class LbFcnLight(Trainable):
    """`stem` is the side of the patches that the first stage sees as pixels."""

    abnormal_weight: Tensor

    def __init__(
        self, widths: tuple[int, ...] = (32, 48, 64, 96), stem: int = 1, narrowing: int = 1
    ) -> None:
        super().__init__()
        self.register_buffer("abnormal_weight", torch.ones(()))
        self.layers = nn.Sequential(
            normed(nn.Conv2d(3, widths[0], stem, stem, bias=False)),
            *(
                Stage(i, w, w // narrowing)
                for i, w in zip((widths[0], *widths), widths, strict=False)
            ),
            nn.AdaptiveAvgPool2d(1),
            conv(widths[-1], 1, 1),
            nn.Flatten(0),
        )

    def prepare(self, images: np.ndarray, labels: np.ndarray) -> None:
        self.abnormal_weight.fill_(float((labels == 0).sum() / (labels == 1).sum()))

    def updates(self, batch: Batch) -> Iterator[Update]:
        # A capsule has no up or down, so each batch is flipped and turned at random.
        turns, flip = divmod(int(torch.randint(8, ())), 2)
        images = (batch.images.flip(3) if flip else batch.images).rot90(turns, (2, 3))
        logits = self.layers(images.contiguous(memory_format=torch.channels_last) - 0.5).float()
        loss = F.binary_cross_entropy_with_logits(
            logits, batch.labels.float(), pos_weight=self.abnormal_weight
        )
        yield Update("all", loss, {"loss": loss})

    @torch.no_grad()
    def score(self, images: np.ndarray) -> np.ndarray:
        """Each frame's log-odds of being abnormal."""
        batches = float_batches(images, self.device)
        return torch.cat([self.layers(x - 0.5) for x in batches]).cpu().numpy()
