"""How good the copy audit is: planted copies that it should catch, and frames that should pass."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from tide.audit.index import Audit
from tide.data import see_ai
from tide.data.folds import identified
from tide.data.frames import ABNORMAL, NORMAL, Frames
from tide.errors import UnavailableError
from tide.experiments import generation
from tide.experiments.disguises import DISGUISES, NEW, blur, disguised
from tide.experiments.features import joined
from tide.experiments.patient_folds import patient_folds
from tide.experiments.run import BLOCKS, Run
from tide.experiments.store import Job, Result, cached
from tide.models.vae import Vae
from tide.names import KVASIR, PHANTOM, SEE_AI_BLOCKS
from tide.profiles import MEMORISER, TIDE, Recipe
from tide.records import Record

PAIRS, SEARCHED = 8, 128
INNOCENT_BLURS = (0, 2, 4)
MOST_PLANTED, MOST_ON_THE_PHANTOM = 500, 16  # in one trial
SECONDS_AN_IMAGE = 0.01


class Trial(NamedTuple):
    indexed: np.ndarray
    groups: np.ndarray  # of the indexed frames
    sources: Frames  # some of those, to be copied; their patients are their groups
    others: np.ndarray  # frames of patients who are not in the index


def spread(frames: Frames, most: int) -> Frames:
    return frames[np.linspace(0, len(frames) - 1, min(most, len(frames))).astype(int)]


def reconstructed(recipe: Recipe, frames: Frames, trained: Sequence[Result]) -> np.ndarray:
    images = frames.images.copy()
    for label, model in generation.restore(recipe, frames.size, trained).items():
        assert isinstance(model, Vae)
        if (chosen := frames.labels == label).any():
            images[chosen] = model.reconstruct(images[chosen])
    return images


def plant(
    sources: Frames, groups: list[str], *trained: Result, trial: Trial, recipe: Recipe
) -> Result:
    audit, rows = Audit.of(trial.indexed), []

    def count(name: str, is_copy: bool, flags: np.ndarray) -> None:
        kind = {"images": name, "is_copy": is_copy, "is_new": name in NEW}
        rows.append(kind | {"count": len(flags), "flagged": int(flags.sum())})

    copies = {name: disguised(sources.images, name, trial.others) for name in DISGUISES}
    network = "the memoriser" if recipe.network == MEMORISER else "TIDE"
    copies[f"Reconstructed by {network}"] = reconstructed(recipe, sources, trained)
    for name, images in copies.items():
        matches = audit.match(images)
        # A chance match with another patient's frame is not a catch.
        is_traced = np.array(groups)[matches.nearest] == sources.patients
        count(name, True, is_traced & (matches.similarity >= audit.threshold))
    for sigma in INNOCENT_BLURS:
        name = f"Other patients, blurred by sigma {sigma}" if sigma else "Other patients, sharp"
        count(name, False, audit.flags(blur(trial.others, sigma)))
    facts = {"rows": rows, "threshold": audit.threshold, "indexed": len(trial.indexed)}
    return Result(facts=facts)


def jobs_for(trials: list[Trial], recipe: Recipe, memorised: Frames) -> list[Job]:
    """The VAE is trained on `memorised`, which holds every trial's sources."""
    trained, jobs = generation.training_jobs(recipe, memorised), []
    for trial in trials:
        arguments = trial.sources, trial.groups.tolist(), *trained
        seconds = SECONDS_AN_IMAGE * (len(DISGUISES) * len(trial.sources) + 3 * len(trial.others))
        jobs.append(cached("plant", plant, *arguments, trial=trial, recipe=recipe, seconds=seconds))
    return jobs


def planting_jobs(run: Run) -> list[Job]:
    """Each fold's patients are in turn left out of the index, while the next fold's are copied."""
    folds = [fold for fold in patient_folds(run) if fold.tested.any()]
    grouped = replace(folds[0].frames, patients=folds[0].groups)
    most = MOST_ON_THE_PHANTOM if run.dataset.name == PHANTOM else MOST_PLANTED
    trials = [
        Trial(
            fold.train.images,
            fold.groups[~fold.tested],
            spread(grouped[following.tested], most),
            spread(fold.test, 4 * most).images,
        )
        for fold, following in zip(folds, [*folds[1:], folds[0]], strict=True)
        if fold is not following
    ]
    return jobs_for(trials, run.profile.generators[TIDE], run.frames)


def block_jobs(run: Run) -> list[Job]:
    """Each half of SEE-AI's test blocks is in turn indexed, among all the training blocks."""
    parts = see_ai.read_parts(run.profile.size)
    training, test = parts["training"], parts["test"]
    test = replace(test, labels=np.where(test.labels == "Normal", NORMAL, ABNORMAL))
    sources = spread(test, 2 * MOST_PLANTED)
    blocks = np.unique(test.patients)
    trials = [
        Trial(
            np.concatenate([training.images, test.images[inside]]),
            np.concatenate([training.patients, test.patients[inside]]),
            sources[np.isin(sources.patients, half)],
            test.images[~inside],
        )
        for half in (blocks[::2], blocks[1::2])
        for inside in [np.isin(test.patients, half)]
    ]
    return jobs_for(trials, run.profile.generators[MEMORISER], sources)


def record_trials(
    run: Run, jobs: list[Job], by_patient: bool, method: str = TIDE, data: str = ""
) -> Record:
    results = run.results(jobs)
    rows = pd.DataFrame([row for result in results for row in result.facts["rows"]])
    facts = {
        "by_patient": by_patient,
        "thresholds": [result.facts["threshold"] for result in results],
        "indexed": [result.facts["indexed"] for result in results],
    }
    table = rows.groupby(["images", "is_copy", "is_new"], sort=False, as_index=False).sum()
    return run.record("planted", method, data, facts=facts, tables={"counts": table})


def record_planted(run: Run) -> Record:
    """On the run's frames, and with `blocks` in its `retrain`, on SEE-AI's test blocks too."""
    if BLOCKS in run.retrain and run.dataset.name == KVASIR:
        try:
            record_trials(run, block_jobs(run), True, MEMORISER, SEE_AI_BLOCKS)
        except UnavailableError as error:
            run.notice(f"{error} The audit was not tested on it.")
    return record_trials(run, planting_jobs(run), identified(run.frames).has_patients)


def record_pairs(run: Run) -> Record:
    images = joined(run.results([generation.sampling_job(run, TIDE)])[0])[0]
    images = images[:: -(-len(images) // SEARCHED)]
    matches = Audit.of(run.frames.images).match(images)
    closest = np.argsort(-matches.similarity)[:PAIRS]
    nearest = run.frames.images[matches.nearest[closest]]
    return run.record(
        "pairs", TIDE, pictures={"Synthetic": images[closest], "Nearest frame": nearest}
    )
