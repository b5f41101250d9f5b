"""The variational objective (Eqs. 3 and 4 of the paper), shared by every VAE."""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tide.errors import TrainingError
from tide.metrics.psnr import psnr
from tide.models.base import Batch, Generator, Update, float_batches
from tide.profiles import LATENTS

LOG_VARIANCE_BOUND = 16.0
FIRST_LOG_VARIANCE = -6.0  # a narrow posterior at first, so that a decoder learns to read it
COLLAPSED_KL = 0.1  # nats a frame, over all latents
CHECKED_FRAMES, LEAST_GAIN_DB = 256, 0.5


def kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """From the posterior to N(0, I), for each frame: the first term of Eq. 3, negated."""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum(1) / 2


class Vae(Generator):
    """The published loss: the decoder gives logits, scored by binary cross-entropy."""

    kl_warm_up = 0.0  # the share of training over which the KL's weight rises to 1

    def __init__(
        self, encoder: nn.Sequential, decoder: nn.Sequential, latents: int = LATENTS
    ) -> None:
        super().__init__()
        self.noise_size = latents
        self.encoder = encoder
        self.decoder = decoder

    def front_end(self, images: Tensor) -> Tensor:
        return images

    def render(self, noise: Tensor) -> Tensor:
        return self.decoder(noise).sigmoid()

    def reconstruction_loss(self, output: Tensor, target: Tensor) -> Tensor:
        errors = F.binary_cross_entropy_with_logits(output, target, reduction="none")
        return errors.mean(1).sum((1, 2))

    def posterior(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        mean, unbounded = self.encoder(inputs).float().chunk(2, dim=1)
        # A soft bound keeps exp() finite and, unlike a clamp, keeps a gradient.
        return mean, LOG_VARIANCE_BOUND * torch.tanh(unbounded / LOG_VARIANCE_BOUND)

    def updates(self, batch: Batch) -> Iterator[Update]:
        inputs = self.front_end(batch.images)
        mean, log_variance = self.posterior(inputs)
        latents = mean + (log_variance / 2).exp() * torch.randn_like(mean)  # Eq. 4
        error = self.reconstruction_loss(self.decoder(latents).float(), inputs.float()).mean()
        kl = kl_divergence(mean, log_variance).mean()
        weight = min(1.0, batch.progress / self.kl_warm_up) if self.kl_warm_up else 1.0
        log = {"loss": error + kl, "reconstruction": error, "kl": kl}
        yield Update("all", error + weight * kl, log)

    def check_early(self, images: np.ndarray) -> None:
        few = images[:: -(-len(images) // CHECKED_FRAMES)]
        ours = psnr(few, self.reconstruct(few))
        flat = psnr(few, np.broadcast_to(few.mean(0), few.shape))
        if ours < flat + LEAST_GAIN_DB:
            raise TrainingError(
                f"The network has stayed at the mean frame: it reconstructs at {ours:.1f} dB, and "
                f"the mean frame alone gives {flat:.1f} dB. Training was stopped, since every "
                "sample would be the same picture. Try a lower learning rate or another seed."
            )

    def check(self, log: dict[str, float]) -> None:
        if log["kl"] < COLLAPSED_KL:
            raise TrainingError(
                f"The posterior collapsed: the KL is {log['kl']:.3f} nats, under {COLLAPSED_KL}, "
                "so the decoder ignores its latents and every sample is the same picture. "
                "The training may be too short, or the frames too few or too alike."
            )

    @torch.no_grad()
    def encode(self, images: np.ndarray) -> np.ndarray:
        """Each frame's posterior mean, [n, latents]."""
        batches = float_batches(images, self.device)
        return torch.cat([self.posterior(self.front_end(x))[0] for x in batches]).cpu().numpy()

    def reconstruct(self, images: np.ndarray) -> np.ndarray:
        return self.images_from(self.encode(images))
