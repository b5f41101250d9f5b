"""CycleGAN (Zhu et al. 2017), between random smooth colour fields and the frames of one class.

The TIDE paper does not name its two domains. Translating real frames of one class into the other
would give back those frames, recoloured; fields give images that start from no patient.
"""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tide.models.base import Batch, Update
from tide.models.gan import Gan, patch_critic, translator

FIELD_GRIDS = {1: 0.3, 3: 0.25, 6: 0.15, 12: 0.1}  # side of a grid of noise: its amplitude


def least_squares(verdicts: Tensor, target: float) -> Tensor:
    return (verdicts - target).square().mean()


class CycleGan(Gan):
    noise_size = 3 * sum(side**2 for side in FIELD_GRIDS)

    def __init__(
        self,
        size: int = 96,
        compact: bool = False,
        widths: tuple[int, ...] = (64, 128, 256),
        blocks: int = 6,
        critic: tuple[int, ...] = (64, 128, 256, 512),
        norm: str = "instance",
        cycle_weight: float = 10.0,
    ) -> None:
        super().__init__(size, compact)
        channels, shape = self.code.channels, (widths, blocks, widths[::-1], norm, compact)
        self.cycle_weight = cycle_weight
        self.to_frame, self.to_field = (
            translator(3, channels, *shape),
            translator(channels, 3, *shape),
        )
        self.frame_critic = patch_critic(channels, critic, norm)
        self.field_critic = patch_critic(3, critic, norm)

    def parts(self) -> dict[str, nn.Module]:
        return {
            "generators": nn.ModuleList([self.to_frame, self.to_field]),
            "critics": nn.ModuleList([self.frame_critic, self.field_critic]),
        }

    def field(self, noise: Tensor) -> Tensor:
        grids = noise.split([3 * side**2 for side in FIELD_GRIDS], dim=1)
        octaves = [
            F.interpolate(
                amplitude * grid.reshape(-1, 3, side, side), self.code.side, mode="bilinear"
            )
            for grid, (side, amplitude) in zip(grids, FIELD_GRIDS.items(), strict=True)
        ]
        return torch.stack(octaves).sum(0).tanh().contiguous(memory_format=torch.channels_last)

    def translate(self, fields: Tensor) -> Tensor:
        return self.code.emphasise(self.to_frame(fields))

    def render(self, noise: Tensor) -> Tensor:
        return self.code.invert(self.translate(self.field(noise)))

    def updates(self, batch: Batch) -> Iterator[Update]:
        frames = self.code(batch.images)
        fields = self.field(torch.randn(len(frames), self.noise_size, device=self.device))
        fake_frames, fake_fields = self.translate(fields), self.to_field(frames)
        games = ((self.frame_critic, frames, fake_frames), (self.field_critic, fields, fake_fields))

        caught = [
            least_squares(c(real), 1) + least_squares(c(fake.detach()), 0)
            for c, real, fake in games
        ]
        loss = torch.stack(caught).sum() / 2
        yield Update("critics", loss, {"critic": loss})

        fooled = torch.stack([least_squares(critic(fake), 1) for critic, _, fake in games]).sum()
        cycle = F.l1_loss(self.to_field(fake_frames), fields)
        cycle = cycle + F.l1_loss(self.translate(fake_fields), frames)
        loss = fooled + self.cycle_weight * cycle
        yield Update("generators", loss, {"loss": loss, "cycle": cycle})
