"""Train one network by hand, as the notebooks do. Nothing is stored, held out or audited."""

from functools import partial
from typing import Any

import pandas as pd

from tide.data.reader import Source, as_frames
from tide.errors import TideError
from tide.models.base import Generator, Trainable
from tide.models.trainer import fit_network
from tide.schedule import Schedule

HISTORY_ROWS = 30
BETAS = (0.9, 0.99)


def fit[Model: Trainable](
    network: type[Model],
    frames: Source,
    *,
    epochs: int,
    seed: int = 0,
    batch: int = 32,
    learning_rate: float = 2e-3,
    **options: Any,
) -> Model:
    """A new `network(**options)`, trained; its `history` has the losses along the way.

    A generator learns all of the frames together. A classifier learns which are abnormal.
    """
    if epochs < 1:
        raise TideError(f"Expected 1 or more epochs, got {epochs}.")
    frames = as_frames(frames)
    if issubclass(network, Generator):
        build, labels = partial(network, size=frames.size, **options), None
    elif 0 < frames.targets.mean() < 1:
        build, labels = partial(network, **options), frames.targets  # type: ignore[assignment, arg-type]
    else:
        raise TideError(f"Expected normal and abnormal frames, got {frames.class_counts}.")
    steps = Schedule(batch, learning_rate, epochs=epochs).total_steps(len(frames))
    window = -(-steps // HISTORY_ROWS)
    schedule = Schedule(batch, learning_rate, steps, betas=BETAS, window=window, patience=None)
    model, history = fit_network(build, frames.images, schedule, labels=labels, seed=seed)
    model.history = pd.DataFrame(history)  # type: ignore[assignment]
    return model
