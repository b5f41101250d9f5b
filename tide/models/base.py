"""What the trainer asks of a network, and what experiments ask of a generator."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

INFERENCE_BATCH = 32


class Batch(NamedTuple):
    images: Tensor  # [n, 3, h, w] in [0, 1]
    labels: Tensor  # [n]
    step: int
    progress: float  # 0 at the first step, near 1 at the last


class Update(NamedTuple):
    """One optimiser step: which part moves, down which loss, and what to log."""

    part: str
    loss: Tensor
    log: dict[str, Tensor]


class Trainable(nn.Module):
    gains_from_bf16 = False  # on a CPU; narrow layers lose more to the casts than they gain

    def prepare(self, images: np.ndarray, labels: np.ndarray) -> None:
        """Fit whatever is computed from the data before the first step."""

    def parts(self) -> dict[str, nn.Module]:
        """The modules that each get an optimiser."""
        return {"all": self}

    def optimiser(
        self, weights: Iterable[Tensor], betas: tuple[float, float]
    ) -> torch.optim.Optimizer:
        return torch.optim.Adam(weights, betas=betas, fused=True)

    def updates(self, batch: Batch) -> Iterator[Update]:
        """Yield this step's losses; each is applied before the next is computed."""
        raise NotImplementedError

    def check_early(self, images: np.ndarray) -> None:
        """Raise `TrainingError` if a long training has so far learned nothing of `images`."""

    def check(self, log: dict[str, float]) -> None:
        """Raise `TrainingError` if the last row of the history shows a useless model."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


class Generator(Trainable):
    noise_size: int

    def attach(self, images: np.ndarray) -> None:
        """Hand the training frames to a generator that samples from them. Most do not."""

    def of_class(self, label: int) -> "Generator":
        """The generator of one class. Most are trained on one class alone."""
        return self

    def render(self, noise: Tensor) -> Tensor:
        """Images in [0, 1] from standard normal noise, [n, noise_size]."""
        raise NotImplementedError

    @torch.no_grad()
    def images_from(self, noise: np.ndarray) -> np.ndarray:
        batches = torch.as_tensor(noise, dtype=torch.float32).split(INFERENCE_BATCH)
        return np.concatenate([to_bytes(self.render(z.to(self.device))) for z in batches])

    def sample(self, count: int, seed: int) -> np.ndarray:
        """`count` uint8 images. The noise of image i depends on the seed and i alone."""
        streams = (np.random.default_rng([seed, index]) for index in range(count))
        return self.images_from(np.stack([s.standard_normal(self.noise_size) for s in streams]))


def to_floats(images: np.ndarray | Tensor, device: torch.device | None = None) -> Tensor:
    """[n, h, w, 3] in 0 to 255 to float [n, 3, h, w] in [0, 1], channels last in memory."""
    pixels = images if isinstance(images, Tensor) else torch.tensor(np.ascontiguousarray(images))
    return pixels.to(device).to(torch.float32, copy=True).div_(255).permute(0, 3, 1, 2)


def to_bytes(images: Tensor) -> np.ndarray:
    return (images.float().clamp(0, 1) * 255).round().byte().permute(0, 2, 3, 1).cpu().numpy()


def float_batches(
    images: np.ndarray | list[np.ndarray],
    device: torch.device | None = None,
    size: int = INFERENCE_BATCH,
) -> Iterator[Tensor]:
    for start in range(0, len(images), size):
        yield to_floats(np.asarray(images[start : start + size]), device)


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())
