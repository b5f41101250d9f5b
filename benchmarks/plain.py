"""The same networks as anyone would train them: eager fp32, channels first, default Adam."""

from unittest import mock

import torch

from tide.models import trainer
from tide.models.lbfcn import WhitePatches


def plainly(call):
    """Run `call` with the trainer's fast paths taken out."""
    floats = trainer.to_floats
    with (
        mock.patch.object(trainer, "place", lambda module: module.to(trainer.best_device())),
        mock.patch.object(trainer, "to_floats", lambda images: floats(images).contiguous()),
        mock.patch.object(torch, "channels_last", torch.contiguous_format),
        mock.patch(
            "tide.models.base.Trainable.optimiser",
            lambda _, weights, betas: torch.optim.Adam(weights, betas=betas),
        ),
        mock.patch.object(
            WhitePatches,
            "forward",
            lambda self, x: torch.nn.Conv2d.forward(self, self.colours(x - self.mean)),
        ),
        mock.patch.object(trainer, "trains_in_bf16", lambda _: False),
    ):
        return call()
