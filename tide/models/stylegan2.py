"""StyleGAN2's training: logistic loss, style mixing, lazy R1 and path length, averaged weights."""

import copy
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tide.models.base import Batch, Update
from tide.models.gan import Gan
from tide.models.stylegan_layers import FIRST_SIDE, StyleCritic, StyleGenerator

REGULARISE_EVERY = 16
AVERAGE_HALF_LIFE = 0.03  # as a share of training so far


class StyleGan2(Gan):
    mean_path_length: Tensor

    def __init__(
        self,
        size: int = 96,
        compact: bool = False,
        widths: tuple[int, ...] = (512, 512, 512, 512, 256),
        depth: int = 2,
        latent: int = 512,
        mapping: int = 8,
        mapping_rate: float = 0.01,
        r1_weight: float = 10.0,
        path_weight: float = 2.0,
        mixing: float = 0.9,
    ) -> None:
        super().__init__(size, compact)
        if FIRST_SIDE << (len(widths) - 1) != self.code.side:
            raise ValueError(
                f"{len(widths)} widths do not double from {FIRST_SIDE} to {self.code.side}"
            )
        self.latent, self.r1_weight, self.path_weight, self.mixing = (
            latent,
            r1_weight,
            path_weight,
            mixing,
        )
        self.generator = StyleGenerator(
            self.code.channels, widths, depth, latent, mapping, mapping_rate
        )
        self.averaged = copy.deepcopy(self.generator).requires_grad_(False)
        self.critic = StyleCritic(self.code.channels, widths)
        self.noise_size = latent + sum(self.generator.noise_sizes)
        self.register_buffer("mean_path_length", torch.zeros(()))

    def parts(self) -> dict[str, nn.Module]:
        return {"generator": self.generator, "critic": self.critic}

    def render(self, noise: Tensor) -> Tensor:
        styles = self.averaged.styles(noise[:, : self.latent])
        return self.code.invert(
            self.code.band_limit(self.averaged(styles, noise[:, self.latent :]))
        )

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        """Fakes, and their styles: with probability `mixing`, two are crossed at some stage."""
        noise = torch.randn(count, self.noise_size, device=self.device)
        styles = self.generator.styles(noise[:, : self.latent])
        if torch.rand(()) < self.mixing:
            cut = int(torch.randint(1, styles.shape[1], ()))
            styles = torch.cat([styles[:, :cut], styles.roll(1, 0)[:, cut:]], dim=1)
        return self.code.band_limit(self.generator(styles, noise[:, self.latent :])), styles

    def path_penalty(self, fake: Tensor, styles: Tensor) -> Tensor:
        """Eq. 4: a step in style space should change the image by the same amount everywhere."""
        probe = (fake * torch.randn_like(fake)).sum() / fake.shape[2]
        lengths = (
            torch.autograd.grad(probe, styles, create_graph=True)[0].square().sum(2).mean(1).sqrt()
        )
        self.mean_path_length.lerp_(lengths.mean().detach().float(), 0.1)
        return (lengths - self.mean_path_length).square().mean()

    def updates(self, batch: Batch) -> Iterator[Update]:
        regularise = batch.step % REGULARISE_EVERY == 0
        real = self.code(batch.images).requires_grad_(regularise)
        fake, styles = self.draw(len(real))

        verdicts = self.critic(real)
        loss = caught = F.softplus(-verdicts).mean() + F.softplus(self.critic(fake.detach())).mean()
        if regularise:
            (slope,) = torch.autograd.grad(verdicts.sum(), real, create_graph=True)
            loss = (
                loss + REGULARISE_EVERY * self.r1_weight / 2 * slope.square().sum((1, 2, 3)).mean()
            )
        yield Update("critic", loss, {"critic": caught})

        loss = fooled = F.softplus(-self.critic(fake)).mean()
        if regularise and self.path_weight:
            loss = loss + REGULARISE_EVERY * self.path_weight * self.path_penalty(fake, styles)
        yield Update("generator", loss, {"loss": fooled})

        share = 1 - 0.5 ** (1 / max(AVERAGE_HALF_LIFE * batch.step, 1e-3))
        for mean, now in zip(self.averaged.parameters(), self.generator.parameters(), strict=True):
            mean.lerp_(now.detach(), share)
