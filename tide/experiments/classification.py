"""Table I by the paper's protocol: train LB-FCN light on real or synthetic frames, test on real."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from tide.data.folds import stratified_folds
from tide.data.frames import Frames
from tide.experiments.checkpoints import fit_resumably
from tide.experiments.features import joined
from tide.experiments.generation import sampling_job
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, Slot, cached
from tide.metrics.roc import FALSE_POSITIVE_GRID, roc_on_grid
from tide.models.lbfcn import LbFcnLight
from tide.profiles import REAL, Recipe
from tide.records import Record


def fit_and_score(
    frames: Frames,
    recipe: Recipe,
    place: tuple[int, int, int],
    synthetic: Result | None = None,
    *,
    checkpoint: Slot | None = None,
) -> Result:
    """Train on all folds but one of the synthetic set, or else of `frames`; score `frames`."""
    folds, repeat, fold = place
    images, targets = joined(synthetic) if synthetic else (frames.images, frames.targets)
    kept, seed = stratified_folds(targets, folds, repeat) != fold, repeat * folds + fold
    build = partial(LbFcnLight, **recipe.options)
    model, _ = fit_resumably(checkpoint, build, images[kept], recipe.schedule, targets[kept], seed)
    return Result({"scores": model.score(frames.images)})


def classifier_jobs(run: Run, method: str) -> list[Job]:
    """The job whose classifier is tested on each fold of each repeat; one may serve several."""
    profile, recipe, jobs = run.profile, run.profile.classifier, []
    classify = partial(cached, "classify", fit_and_score, seconds=recipe.seconds(len(run.frames)))
    for repeat in range(profile.repeats):
        drawn = () if method == REAL else (sampling_job(run, method, repeat),)
        for fold in range(profile.folds):
            held_out = fold if method == REAL or profile.classifier_per_fold else 0
            jobs.append(classify(run.frames, recipe, (profile.folds, repeat, held_out), *drawn))
    return jobs


def record_auc(run: Run, method: str) -> Record:
    """Every method meets the same real folds in a given repeat, so differences can be paired."""
    results, targets = iter(run.results(classifier_jobs(run, method))), run.frames.targets
    rows, curves = [], []
    for repeat in range(run.profile.repeats):
        assigned = stratified_folds(targets, run.profile.folds, repeat)
        for fold in range(run.profile.folds):
            test = assigned == fold
            scores = next(results).arrays["scores"][test]
            rows.append(
                {"repeat": repeat, "fold": fold, "auc": 100 * roc_auc_score(targets[test], scores)}
            )
            curves.append(roc_on_grid(targets[test], scores))
    roc = pd.DataFrame(
        {"false_positive": FALSE_POSITIVE_GRID, "true_positive": np.mean(curves, axis=0)}
    )
    return run.record("auc", method, tables={"folds": pd.DataFrame(rows), "roc": roc})
