"""Backbone features as stored steps."""

import numpy as np

from tide.data.frames import CLASSES, Frames
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, cached
from tide.models.backbones import extract_features, why_unavailable
from tide.names import DINO, INCEPTION

SECONDS_AN_IMAGE = {INCEPTION: 0.16, DINO: 0.035}


def seconds_for(backbone: str, images: int) -> float:
    return images * SECONDS_AN_IMAGE.get(backbone, 0.001)


def joined(drawn: Result) -> tuple[np.ndarray, np.ndarray]:
    """A synthetic set's images, and 1 for each abnormal one."""
    parts = [drawn.arrays[label] for label in CLASSES]
    return np.concatenate(parts), np.repeat([0, 1], [len(part) for part in parts])


def features_of(backbone: str, frames: Frames | Result) -> Result:
    """Of real frames, or of a synthetic set."""
    images = frames.images if isinstance(frames, Frames) else joined(frames)[0]
    return Result({"features": extract_features(backbone, images)})


def features_job(backbone: str, frames: Frames | Job, count: int) -> Job:
    return cached("features", features_of, backbone, frames, seconds=seconds_for(backbone, count))


def has_weights(run: Run, backbone: str, jobs: list[Job], consequence: str) -> bool:
    """False, with a notice on the run, where `jobs` need weights that are not to be had."""
    if run.store.missing(jobs) and (reason := why_unavailable(backbone, run.download)):
        run.notice(f"{reason} {consequence}")
        return False
    return True
