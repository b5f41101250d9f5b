"""Fig. 8: a synthetic set's Vendi score over the real set's, at equal sample counts."""

from functools import partial

import numpy as np
import pandas as pd

from tide.data.frames import CLASSES, Frames
from tide.experiments.features import has_weights, seconds_for
from tide.experiments.generation import sampling_job
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, cached
from tide.metrics.vendi import pixel_vectors, vendi
from tide.models.backbones import extract_features
from tide.records import Record

MOST_SAMPLES = 256
JACKKNIFE_GROUPS = 10


def sample_count(run: Run) -> int:
    """The score grows with the number of samples, so every set gives the same number."""
    return min(MOST_SAMPLES, *run.frames.class_counts.values())


def sample_of(
    label: str, count: int, frames: Frames, synthetic: Result | None = None
) -> np.ndarray:
    """Of the synthetic set if there is one, and otherwise of the frames."""
    if synthetic:
        return synthetic.arrays[label][:count]
    images = frames.of_class(label).images
    return images[np.random.default_rng(0).permutation(len(images))[:count]]


def sample_features(
    backbone: str, label: str, count: int, frames: Frames, synthetic: Result | None = None
) -> Result:
    images = sample_of(label, count, frames, synthetic)
    return Result({"features": extract_features(backbone, images)})


def feature_jobs(run: Run, method: str) -> list[Job]:
    """For each class, the real frames' features and then the synthetic images'."""
    backbone, count = run.profile.backbone, sample_count(run)
    extract = partial(cached, "features", sample_features, seconds=seconds_for(backbone, count))
    return [
        extract(backbone, label, count, run.frames, *drawn)
        for label in CLASSES
        for drawn in ((), (sampling_job(run, method),))
    ]


def jackknife(real: np.ndarray, synthetic: np.ndarray) -> np.ndarray:
    """Pseudo-values of the ratio, centred on it: their spread gives its standard error."""
    groups = np.arange(len(real)) % min(JACKKNIFE_GROUPS, len(real))
    without = np.array(
        [vendi(synthetic[groups != g]) / vendi(real[groups != g]) for g in np.unique(groups)]
    )
    return vendi(synthetic) / vendi(real) + (len(without) - 1) * (without.mean() - without)


def record_ratios(run: Run, kind: str, method: str, vectors: list[np.ndarray]) -> Record:
    scores, replicates = [], {}
    for label, real, synthetic in zip(CLASSES, vectors[::2], vectors[1::2], strict=True):
        scores.append(
            {
                "label": label,
                "samples": len(real),
                "real": vendi(real),
                "synthetic": vendi(synthetic),
            }
        )
        replicates[label] = jackknife(real, synthetic)
    return run.record(
        kind, method, tables={"scores": pd.DataFrame(scores), "ratios": pd.DataFrame(replicates)}
    )


def record_pixel_diversity(run: Run, method: str) -> Record:
    (drawn,), count = run.results([sampling_job(run, method)]), sample_count(run)
    sets = [sample_of(label, count, run.frames, own) for label in CLASSES for own in (None, drawn)]
    return record_ratios(run, "pixel-diversity", method, [pixel_vectors(images) for images in sets])


def record_feature_diversity(run: Run, method: str) -> Record | None:
    """None, with a notice on the run, where the backbone's weights are not to be had."""
    jobs = feature_jobs(run, method)
    if not has_weights(run, run.profile.backbone, jobs, "Diversity of features was not computed."):
        return None
    return record_ratios(
        run, "feature-diversity", method, [r.arrays["features"] for r in run.results(jobs)]
    )
