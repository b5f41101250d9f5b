"""Usefulness on unseen patients: generators and judges are trained again in each fold."""

from functools import partial

import numpy as np
import pandas as pd

from tide.data.frames import Frames
from tide.experiments.checkpoints import fit_resumably
from tide.experiments.features import has_weights, joined
from tide.experiments.patient_folds import GAUSSIAN, SOURCES, Fold, judged_folds
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, Slot, cached
from tide.models.lbfcn import LbFcnLight
from tide.models.probe import colour_scores, mean_colours, probe_scores
from tide.profiles import FOLD_GENERATORS, REAL, Recipe
from tide.records import Record
from tide.usefulness import COLOUR, Tested, against_real_frames

SHUFFLED = "shuffled"
NETWORK, PROBE = "lbfcn", "probe"
# What each row's judge is trained on.
ROWS = {
    REAL: (REAL,),
    **{method: (method,) for method in FOLD_GENERATORS},
    **{f"{REAL}+{method}": (REAL, method) for method in FOLD_GENERATORS},
    GAUSSIAN: (GAUSSIAN,),
    SHUFFLED: (SHUFFLED,),
}
Examples = tuple[np.ndarray, np.ndarray]  # images or their features, and their targets


def training_set(row: str, real: Examples, drawn: dict[str, Examples]) -> Examples:
    shuffled = real[0], np.random.default_rng(0).permutation(real[1])
    inputs, targets = zip(
        *(({REAL: real, SHUFFLED: shuffled} | drawn)[s] for s in ROWS[row]), strict=True
    )
    return np.concatenate(inputs), np.concatenate(targets)


def drawn_sources(row: str) -> list[str]:
    return [source for source in ROWS[row] if source in SOURCES]


def judge(
    train: Frames,
    test: Frames,
    recipe: Recipe,
    row: str,
    seed: int,
    *drawn: Result,
    checkpoint: Slot | None = None,
) -> Result:
    sets = dict(zip(drawn_sources(row), map(joined, drawn), strict=True))
    images, targets = training_set(row, (train.images, train.targets), sets)
    build = partial(LbFcnLight, **recipe.options)
    model, _ = fit_resumably(checkpoint, build, images, recipe.schedule, targets, seed)
    return Result({"scores": model.score(test.images)})


def judge_jobs(fold: Fold) -> list[Job]:
    recipe = fold.profile.classifier
    job = partial(cached, "judge", judge, seconds=recipe.seconds(len(fold.train)))
    return [
        job(fold.train, fold.test, recipe, row, seed, *map(fold.drawing, drawn_sources(row)))
        for row in ROWS
        for seed in range(fold.profile.repeats)
    ]


def unseen_jobs(run: Run) -> list[Job]:
    return [job for fold in judged_folds(run) for job in (*judge_jobs(fold), *fold.feature_jobs())]


def tested(run: Run, fold: Fold) -> dict[str, Tested]:
    """By judge."""
    odds = np.stack([result.arrays["scores"] for result in run.results(judge_jobs(fold))])
    network = dict(zip(ROWS, np.split(np.stack([-odds, odds], axis=2), len(ROWS)), strict=True))
    features, *drawn = (result.arrays["features"] for result in run.results(fold.feature_jobs()))
    targets = fold.train.targets
    sets = {source: (x, np.sort(targets)) for source, x in zip(SOURCES, drawn, strict=True)}
    real, test = (features[~fold.tested], targets), features[fold.tested]
    probe = {row: probe_scores(*training_set(row, real, sets), test) for row in ROWS}
    colours = mean_colours(fold.frames.images)
    control = {COLOUR: colour_scores(colours[~fold.tested], targets, colours[fold.tested])}
    return {
        name: Tested(fold.test.targets, fold.groups[fold.tested], scores | control)
        for name, scores in ((NETWORK, network), (PROBE, probe))
    }


def record_unseen(run: Run) -> Record | None:
    folds, jobs = judged_folds(run), unseen_jobs(run)
    if not has_weights(run, run.profile.probe_backbone, jobs, "Unseen patients were not tested."):
        return None
    run.results(jobs)
    scored = [tested(run, fold) for fold in folds]
    by_judge = {name: against_real_frames([fold[name] for fold in scored]) for name in scored[0]}
    table = pd.concat(by_judge, names=["judge", "row"]).reset_index()
    sizes = pd.DataFrame(
        {
            "training_frames": len(fold.train),
            "test_frames": len(fold.test),
            "test_patients": len(set(fold.groups[fold.tested])),
            "with_abnormal": len(set(fold.groups[fold.tested][fold.test.targets == 1])),
        }
        for fold in folds
    )
    facts = {"by_patient": folds[0].frames.has_patients}
    return run.record("unseen", facts=facts, tables={"auc": table, "folds": sizes})
