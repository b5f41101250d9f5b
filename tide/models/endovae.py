"""EndoVAE, TIDE's forerunner: single-scale convolutions in a plain sequence."""

from torch import nn

from tide.models.blocks import conv, doubling_conv, relu
from tide.models.tide_compact import PatchGridVae
from tide.models.tide_full import first_map, glorot, posterior_head
from tide.models.vae import Vae


class EndoVae(Vae):
    def __init__(self, size: int = 96) -> None:
        encoder = nn.Sequential(
            relu(conv(3, 16)),
            relu(conv(16, 32)),
            relu(conv(32, 32, stride=2)),
            relu(conv(32, 64, stride=2)),
            relu(conv(64, 128)),
            relu(conv(128, 256, stride=2)),
            *posterior_head(256 * (size // 8) ** 2),
        )
        decoder = nn.Sequential(
            *first_map(size),
            relu(doubling_conv(256, 256)),
            relu(nn.ConvTranspose2d(256, 128, 3, padding=1)),
            relu(doubling_conv(128, 64)),
            relu(nn.ConvTranspose2d(64, 64, 3, padding=1)),
            relu(doubling_conv(64, 32)),
            relu(nn.ConvTranspose2d(32, 32, 3, padding=1)),
            nn.ConvTranspose2d(32, 3, 3, padding=1),
        )
        super().__init__(encoder, decoder)
        self.apply(glorot)


class CompactEndoVae(PatchGridVae):
    """Compact TIDE with a plain 3x3 in place of each block, widened to cost about as much."""

    def __init__(self, size: int = 96, widths: tuple[int, ...] = (96, 128, 160)) -> None:
        super().__init__(size, widths, lambda inputs, outputs: relu(conv(inputs, outputs)))
