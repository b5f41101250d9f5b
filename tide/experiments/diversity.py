"""Fig. 8: a synthetic set's Vendi score over the real set's, at equal sample counts."""

from functools import partial

import numpy as np
import pandas as pd

from tide.data.frames import CLASSES
from tide.experiments.features import features_of, has_weights, seconds_for
from tide.experiments.generation import sampling_job, synthetic_set
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, Slot
from tide.metrics.vendi import pixel_vectors, vendi
from tide.records import Record

MOST_SAMPLES = 256
JACKKNIFE_GROUPS = 10


def sample_count(run: Run) -> int:
    """The score grows with the number of samples, so every set gives the same number."""
    return min(MOST_SAMPLES, *run.frames.class_counts.values())


def real_sample(run: Run, label: str) -> np.ndarray:
    images = run.frames.of_class(label).images
    return images[np.random.default_rng(0).permutation(len(images))[: sample_count(run)]]


def synthetic_features(
    backbone: str, label: str, count: int, slot: Slot, synthetic: Result
) -> Result:
    return features_of(backbone, synthetic.arrays[label][:count], slot)


def feature_jobs(run: Run, method: str) -> list[Job]:
    """For each class, the real frames' features and then the synthetic images'."""
    backbone, count, jobs = run.profile.backbone, sample_count(run), []
    seconds = seconds_for(backbone, count)
    needs = (sampling_job(run, method),)
    for label in CLASSES:
        inputs = {"backbone": backbone, "label": label, "count": count, "frames": run.frames.digest}
        jobs += [
            Job(
                "features",
                inputs,
                partial(features_of, backbone, real_sample(run, label)),
                seconds,
            ),
            Job(
                "features",
                inputs,
                partial(synthetic_features, backbone, label, count),
                seconds,
                needs,
            ),
        ]
    return jobs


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
    drawn, count = synthetic_set(run, method), sample_count(run)
    sets = [
        images for label in CLASSES for images in (real_sample(run, label), drawn[label][:count])
    ]
    return record_ratios(run, "pixel-diversity", method, [pixel_vectors(images) for images in sets])


def record_feature_diversity(run: Run, method: str) -> Record | None:
    """None, with a notice on the run, where the backbone's weights are not to be had."""
    jobs = feature_jobs(run, method)
    if not has_weights(run, run.profile.backbone, jobs, "Diversity of features was not computed."):
        return None
    return record_ratios(
        run, "feature-diversity", method, [r.arrays["features"] for r in run.results(jobs)]
    )
