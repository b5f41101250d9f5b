"""The folds of the unseen-patient protocol, and the synthetic sets that each one makes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tide.data.folds import group_folds, identified, separate_groups
from tide.data.frames import CLASSES, Frames
from tide.errors import DataError
from tide.experiments.features import features_job
from tide.experiments.generation import drawing_job
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, cached
from tide.names import KVASIR
from tide.profiles import FOLD_GENERATORS, PATIENT_FOLDS, Profile

GAUSSIAN = "gaussian"
SOURCES = (*FOLD_GENERATORS, GAUSSIAN)
VALIDATION_FRAMES = 15


def validation_videos(frames: Frames) -> list[str]:
    """Kvasir-Capsule's videos that Swell's settings were chosen on: no fold tests them."""
    videos, counts = np.unique(frames.patients, return_counts=True)
    abnormal = frames.patients[frames.targets == 1]
    return videos[(counts <= VALIDATION_FRAMES) & ~np.isin(videos, abnormal)].tolist()


def draw_gaussian(frames: Frames) -> Result:
    """The control: each class's pixels as one Gaussian with their full covariance."""
    drawn, rng = {}, np.random.default_rng(0)
    for label in CLASSES:
        real = frames.of_class(label).images.astype(np.float32)
        mixing = rng.standard_normal((len(real),) * 2, np.float32) / np.sqrt(len(real), dtype="f4")
        images = real.mean(0) + np.tensordot(mixing, real - real.mean(0), 1)
        drawn[label] = images.round().clip(0, 255).astype(np.uint8)
    return Result(drawn)


@dataclass(frozen=True, eq=False)
class Fold:
    profile: Profile
    frames: Frames
    tested: np.ndarray  # True for each test frame

    @cached_property
    def train(self) -> Frames:
        return self.frames[~self.tested]

    @cached_property
    def test(self) -> Frames:
        return self.frames[self.tested]

    @cached_property
    def groups(self) -> np.ndarray:
        return separate_groups(self.frames)

    def drawing(self, source: str) -> Job:
        if source == GAUSSIAN:
            return cached(GAUSSIAN, draw_gaussian, self.train, seconds=1)
        return drawing_job(self.profile.generators[source], self.train)

    def feature_jobs(self) -> list[Job]:
        """Of every real frame, which the frozen backbone sees one by one; then of each source."""
        backbone, count = self.profile.probe_backbone, int((~self.tested).sum())
        drawn = [features_job(backbone, self.drawing(source), count) for source in SOURCES]
        return [features_job(backbone, self.frames, len(self.frames)), *drawn]


def patient_folds(run: Run) -> list[Fold]:
    frames = identified(run.frames)
    groups = separate_groups(frames)
    reserved = validation_videos(frames) if run.dataset.name == KVASIR else []
    testable, assigned = ~np.isin(groups, reserved), np.full(len(frames), -1)
    assigned[testable] = group_folds(frames.labels[testable], groups[testable], PATIENT_FOLDS)
    return [Fold(run.profile, frames, assigned == fold) for fold in range(PATIENT_FOLDS)]


def judged_folds(run: Run) -> list[Fold]:
    """A set with a fixed split has one fold, whose generators are those of its Table I."""
    if run.dataset.unseen:
        frames = run.frames.followed_by(run.dataset.unseen)
        return [Fold(run.profile, frames, np.arange(len(frames)) >= len(run.frames))]
    folds = patient_folds(run)
    for label in CLASSES:
        if not all(label in fold.test.labels for fold in folds):
            count = len(set(folds[0].groups[folds[0].frames.labels == label]))
            raise DataError(
                f"The test on unseen patients needs {label} frames from {PATIENT_FOLDS} patients "
                f"(or blocks of file names), got {count}."
            )
    return folds
