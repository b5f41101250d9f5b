"""Why is our Real row so far above the paper's? Follow the published-size classifier's AUC."""

from functools import partial

import pandas as pd
from sklearn.metrics import roc_auc_score

from tide.data.folds import stratified_folds
from tide.data.frames import Frames
from tide.experiments.checkpoints import fit_resumably
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, Slot, cached
from tide.models.lbfcn import LbFcnLight
from tide.profiles import Recipe, followed_classifier
from tide.records import Record

FOLLOWED_FOLDS = 2  # the first of Table I's


def measured(test: Frames, model: LbFcnLight) -> dict[str, float]:
    scores = model.score(test.images)
    # Some papers take the AUC of yes-or-no answers, which is only the balanced accuracy.
    kinds = {"scores": scores, "answers": scores > 0}
    return {name: 100 * float(roc_auc_score(test.targets, x)) for name, x in kinds.items()}


def follow(
    frames: Frames, recipe: Recipe, folds: int, fold: int, *, checkpoint: Slot | None = None
) -> Result:
    tested = stratified_folds(frames.targets, folds, 0) == fold
    train, build = frames[~tested], partial(LbFcnLight, **recipe.options)
    watch = partial(measured, frames[tested])
    _, history = fit_resumably(
        checkpoint, build, train.images, recipe.schedule, train.targets, fold, watch
    )
    steps_an_epoch = len(train) / recipe.schedule.batch
    rows = [
        {"fold": fold, "epoch": row["step"] / steps_an_epoch}
        | {name: row[name] for name in ("scores", "answers")}
        for row in history
    ]
    return Result(facts={"rows": rows})


def following_jobs(run: Run) -> list[Job]:
    recipe = followed_classifier(run.profile)
    job = partial(cached, "follow", follow, seconds=recipe.seconds(len(run.frames)))
    return [job(run.frames, recipe, run.profile.folds, fold) for fold in range(FOLLOWED_FOLDS)]


def record_epochs(run: Run) -> Record:
    rows = [row for result in run.results(following_jobs(run)) for row in result.facts["rows"]]
    return run.record("epochs", tables={"auc": pd.DataFrame(rows)})
