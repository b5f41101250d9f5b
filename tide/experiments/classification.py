"""Table I by the paper's protocol: train LB-FCN light on real or synthetic frames, test on real."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from tide.data.folds import stratified_folds
from tide.data.frames import Frames
from tide.experiments.checkpoints import fit_resumably
from tide.experiments.features import features_job, has_weights, joined
from tide.experiments.generation import sampling_job
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, Slot, cached
from tide.metrics.roc import FALSE_POSITIVE_GRID, roc_on_grid
from tide.models.backbones import why_unavailable
from tide.models.lbfcn import LbFcnLight
from tide.models.probe import colour_scores, fitted_probe, mean_colours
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


def repeat_numbers(run: Run, method: str) -> range:
    """Each decides its folds and its classifiers' seeds. No two seeds of a run share one."""
    profile = run.profile
    first = profile.seed * max(profile.repeats, profile.synthetic_repeats)
    return range(first, first + profile.repeats_of(method))


def classifier_jobs(run: Run, method: str) -> list[Job]:
    """The job whose classifier is tested on each fold of each repeat; one may serve several."""
    profile, recipe, jobs = run.profile, run.profile.classifier, []
    classify = partial(cached, "classify", fit_and_score, seconds=recipe.seconds(len(run.frames)))
    for draw, repeat in enumerate(repeat_numbers(run, method)):
        drawn = () if method == REAL else (sampling_job(run, method, draw),)
        for fold in range(profile.folds):
            held_out = fold if method == REAL or profile.classifier_per_fold else 0
            jobs.append(classify(run.frames, recipe, (profile.folds, repeat, held_out), *drawn))
    return jobs


def tested_folds(run: Run, method: str) -> Iterator[tuple[dict[str, int], np.ndarray]]:
    """Each fold of each repeat, and which real frames it tests."""
    for repeat in repeat_numbers(run, method):
        assigned = stratified_folds(run.frames.targets, run.profile.folds, repeat)
        for fold in range(run.profile.folds):
            yield {"repeat": repeat, "fold": fold}, assigned == fold


def record_auc(run: Run, method: str) -> Record:
    results, targets = run.results(classifier_jobs(run, method)), run.frames.targets
    rows, curves = [], []
    for (place, test), result in zip(tested_folds(run, method), results, strict=True):
        scores = result.arrays["scores"][test]
        rows.append(place | {"auc": 100 * roc_auc_score(targets[test], scores)})
        curves.append(roc_on_grid(targets[test], scores))
    roc = pd.DataFrame(
        {"false_positive": FALSE_POSITIVE_GRID, "true_positive": np.mean(curves, axis=0)}
    )
    return run.record("auc", method, tables={"folds": pd.DataFrame(rows), "roc": roc})


def probe_jobs(run: Run, method: str) -> list[Job]:
    """The features of the real frames, then those of a generator's first set."""
    sets: list[Frames | Job] = [run.frames]
    sets += [sampling_job(run, method)] if method != REAL else []
    return [features_job(run.profile.probe_backbone, x, len(run.frames)) for x in sets]


def record_probe(run: Run, method: str) -> Record | None:
    """Table I under the second judge. It has no seed, so one synthetic set trains it once."""
    jobs, targets = probe_jobs(run, method), run.frames.targets
    if not has_weights(run, run.profile.probe_backbone, jobs, "The probe was left out of Table I."):
        return None
    real, *drawn = (result.arrays["features"] for result in run.results(jobs))
    once = fitted_probe(drawn[0], np.sort(targets)) if drawn else None
    rows = []
    for place, test in tested_folds(run, method):
        probe = once or fitted_probe(real[~test], targets[~test])
        scores = probe.decision_function(real[test].astype(np.float64))
        rows.append(place | {"auc": 100 * roc_auc_score(targets[test], scores)})
    return run.record("probe", method, tables={"folds": pd.DataFrame(rows)})


def table_jobs(run: Run) -> list[Job]:
    """All that Table I needs and can have."""
    methods, backbone = (REAL, *run.generators), run.profile.probe_backbone
    jobs = [baseline_job(run), *(job for m in methods for job in classifier_jobs(run, m))]
    if why_unavailable(backbone, run.download):
        return jobs
    return jobs + [job for method in methods for job in probe_jobs(run, method)]
