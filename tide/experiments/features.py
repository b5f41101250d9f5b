"""Backbone features as stored steps."""

from functools import partial

import numpy as np

from tide.data.frames import CLASSES, Frames
from tide.errors import UnavailableError
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, Slot
from tide.models.backbones import extract_features, fetch_weights
from tide.names import DINO, INCEPTION

SECONDS_AN_IMAGE = {INCEPTION: 0.16, DINO: 0.035}


def seconds_for(backbone: str, images: int) -> float:
    return images * SECONDS_AN_IMAGE.get(backbone, 0.001)


def features_of(backbone: str, images: np.ndarray, _: Slot) -> Result:
    return Result({"features": extract_features(backbone, images)})


def joined(drawn: Result) -> tuple[np.ndarray, np.ndarray]:
    """A synthetic set's images, and 1 for each abnormal one."""
    parts = [drawn.arrays[label] for label in CLASSES]
    return np.concatenate(parts), np.repeat([0, 1], [len(part) for part in parts])


def features_of_set(backbone: str, slot: Slot, drawn: Result) -> Result:
    return features_of(backbone, joined(drawn)[0], slot)


def real_features_job(backbone: str, frames: Frames) -> Job:
    compute = partial(features_of, backbone, frames.images)
    inputs = {"backbone": backbone, "frames": frames.digest}
    return Job("features", inputs, compute, seconds_for(backbone, len(frames)))


def set_features_job(backbone: str, drawing: Job, count: int) -> Job:
    compute = partial(features_of_set, backbone)
    return Job(
        "features", {"backbone": backbone}, compute, seconds_for(backbone, count), (drawing,)
    )


def has_weights(run: Run, backbone: str, jobs: list[Job], consequence: str) -> bool:
    """False, with a notice on the run, where `jobs` need weights that are not to be had."""
    try:
        if run.store.missing(jobs):
            fetch_weights(backbone, run.download)
    except UnavailableError as error:
        run.notice(f"{error} {consequence}")
        return False
    return True
