"""The base's pretrained parts: a frame to a small code and its traits, and the code to a frame."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tide.models.blocks import conv
from tide.models.patches import Whitening
from tide.models.swell_network import Blocks, zeroed

SIZE, CELL = 224, 16
SIDE = SIZE // CELL
COLOURS, LEARNED = 3, 9  # the code's channels: each cell's colour, and what the encoder adds
CHANNELS = COLOURS + LEARNED
CONTENTS = 29  # numbers that say what a frame shows
TRAITS = COLOURS + CONTENTS
STAGES = ((128, 3), (80, 2), (48, 3), (24, 2))  # the decoder's widths and blocks
GRAINS = [(SIDE * 2**level) ** 2 for level in range(1, len(STAGES))]  # noise, for texture


def halving(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 4, 2, 1)


class Doubling(nn.Module):
    """Villi are too fine for the code, so they are drawn from noise."""

    def __init__(self, inputs: int, outputs: int, blocks: int) -> None:
        super().__init__()
        self.up, self.blocks = conv(inputs, 4 * outputs, 1), Blocks(outputs, blocks)
        self.grain = nn.Parameter(0.05 * torch.randn(outputs, 1, 1))

    def forward(self, x: Tensor, noise: Tensor) -> Tensor:
        x = F.pixel_shuffle(self.up(x), 2)
        x = x + (self.grain * noise.view(-1, 1, *x.shape[2:])).to(x.dtype)
        return self.blocks(x.contiguous(memory_format=torch.channels_last))


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.enter = nn.Sequential(conv(CHANNELS + COLOURS, STAGES[0][0]), Blocks(*STAGES[0]))
        self.stages = nn.ModuleList(Doubling(wide, *to) for (wide, _), to in pairwise(STAGES))
        self.leave = nn.Sequential(zeroed(conv(STAGES[-1][0], 4 * COLOURS)), nn.PixelShuffle(2))

    def forward(self, code: Tensor, small: Tensor, noise: Tensor) -> Tensor:
        """It draws only what the small picture lacks, so colours hold on any camera's frames."""
        x = self.enter(torch.cat([code, 4 * (small - 0.4)], dim=1))
        for stage, grain in zip(self.stages, noise.split(GRAINS, dim=1), strict=True):
            x = stage(x, grain)
        return F.interpolate(small, SIZE, mode="bilinear") + 0.1 * self.leave(x).float()


class Codec(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.colours, self.decoder = Whitening(1, COLOURS), Decoder()
        self.encoder = nn.Sequential(
            *(nn.Conv2d(COLOURS, 64, 8, 8), Blocks(64, 2)),
            *(halving(64, 112), Blocks(112, 3), conv(112, LEARNED)),
        )
        self.describer = nn.Sequential(
            *(conv(CHANNELS + COLOURS, 64), Blocks(64, 1), halving(64, 96), Blocks(96, 3)),
            *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.LayerNorm(96), nn.Linear(96, CONTENTS)),
        )

    def encode(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """The code, and the frame's mean colour, which the code leaves out."""
        small = F.avg_pool2d(frames, CELL)
        colour = small.mean((2, 3), keepdim=True)
        parts = self.colours(small - colour), self.encoder(4 * (frames - 0.4))
        return torch.cat(parts, dim=1).float(), colour

    def small(self, code: Tensor, colour: Tensor) -> Tensor:
        return colour + self.colours.invert(code[:, :COLOURS])

    def traits(self, code: Tensor, colour: Tensor) -> Tensor:
        seen = torch.cat([code, 4 * (self.small(code, colour) - 0.4)], dim=1)
        return torch.cat([colour.flatten(1), self.describer(seen).float()], dim=1)

    def decode(self, code: Tensor, colour: Tensor, noise: Tensor) -> Tensor:
        return self.decoder(code, self.small(code, colour), noise)
