"""Training that saves its progress in the store, and goes on from there after a stop."""

import time
from collections.abc import Callable

import numpy as np
import torch

from tide.experiments.store import Result, Slot
from tide.models.base import Trainable
from tide.models.trainer import Checkpoint, History, fit_network
from tide.schedule import Schedule

CHECKPOINT_SECONDS = 10
MOST_TIME_SAVING = 0.05  # the published TIDE's checkpoint weighs 400 MB


def as_arrays(tensors: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def as_tensors(result: Result) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array) for name, array in result.arrays.items()}


def fit_resumably[Model: Trainable](
    checkpoint: Slot | None,
    build: Callable[[], Model],
    images: np.ndarray,
    schedule: Schedule,
    labels: np.ndarray | None,
    seed: int = 0,
    watch: Callable[[Model], dict[str, float]] | None = None,
    start: Result | None = None,
) -> tuple[Model, History]:
    saved = checkpoint.load() if checkpoint else None
    due = time.monotonic() + CHECKPOINT_SECONDS

    def keep(progress: float, take: Callable[[], Checkpoint]) -> None:
        nonlocal due
        if checkpoint and (started := time.monotonic()) >= due:
            state = take()
            facts = {"history": state.history, "progress": progress}
            checkpoint.save(Result(as_arrays(state.tensors), facts))
            due = started + max(CHECKPOINT_SECONDS, (time.monotonic() - started) / MOST_TIME_SAVING)

    resume = Checkpoint(as_tensors(saved), saved.facts["history"]) if saved else None
    return fit_network(
        build,
        images,
        schedule,
        labels=labels,
        seed=seed,
        start=as_tensors(start) if start else None,
        resume=resume,
        on_window=keep,
        watch=watch,
    )
