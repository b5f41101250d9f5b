"""Table I by the paper's protocol: train LB-FCN light on real or synthetic frames, test on real."""

from functools import partial
from itertools import product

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
from tide.models.probe import colour_scores, mean_colours
from tide.profiles import REAL, Recipe
from tide.records import Record
from tide.usefulness import COLOUR, VIDEO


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


def score_baselines(frames: Frames, patients: list[str], folds: int, repeats: int) -> Result:
    """What Table I's folds give away: to a frame's mean colour, and to its video's name alone."""
    targets, colours, rows = frames.targets, mean_colours(frames.images), []
    for repeat, fold in product(range(repeats), range(folds)):
        test = stratified_folds(targets, folds, repeat) == fold
        scores = {COLOUR: colour_scores(colours[~test], targets[~test], colours[test])[:, 1]}
        if patients:
            videos = pd.Series(patients)
            shares = pd.Series(targets)[~test].groupby(videos).mean()
            scores[VIDEO] = videos[test].map(shares).fillna(targets[~test].mean()).to_numpy()
        rows += [
            {"row": row, "repeat": repeat, "auc": 100 * roc_auc_score(targets[test], x)}
            for row, x in scores.items()
        ]
    return Result(facts={"rows": rows})


def baseline_job(run: Run) -> Job:
    patients = run.frames.patients.tolist() if run.frames.has_patients else []
    protocol = run.profile.folds, run.profile.repeats
    seconds = 0.2 * run.profile.folds * run.profile.repeats
    return cached("baseline", score_baselines, run.frames, patients, *protocol, seconds=seconds)


def record_baselines(run: Run) -> Record:
    rows = run.results([baseline_job(run)])[0].facts["rows"]
    return run.record("baselines", tables={"folds": pd.DataFrame(rows)})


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
