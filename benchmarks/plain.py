"""The same networks as anyone would train them: eager fp32, channels first, default Adam."""

from unittest import mock

import torch

from tide.models import trainer
from tide.models.lbfcn import CoarseView
from tide.models.patches import PATCH


def plainly(call):
    """Run `call` with the trainer's fast paths taken out."""
    floats, view = trainer.to_floats, CoarseView.forward
    with (
        mock.patch.object(trainer, "place", lambda module: module.to(trainer.best_device())),
        mock.patch.object(trainer, "to_floats", lambda images: floats(images).contiguous()),
        mock.patch.object(torch, "channels_last", torch.contiguous_format),
        mock.patch(
            "tide.models.base.Trainable.optimiser",
            lambda _, weights, betas: torch.optim.Adam(weights, betas=betas),
        ),
        mock.patch("tide.models.lbfcn.LbFcnLight.inputs", lambda _, images: images),
        mock.patch.object(
            CoarseView,
            "forward",
            lambda self, x: view(self, torch.nn.functional.avg_pool2d(x, PATCH)),
        ),
        mock.patch("torch.cuda.is_bf16_supported", lambda **_: False),
    ):
        return call()
