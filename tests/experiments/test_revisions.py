"""Pins each step's tiny seeded output to its revision.

If one fails because the code changed on purpose, raise that revision in `tide/revisions.py` and put
the new revision and output in `pins.json`. Never change an output without its revision.
"""

import json
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from tide.data import boxes
from tide.data.phantom import phantom
from tide.experiments import (
    by_epoch,
    classification,
    features,
    fidelity,
    generation,
    lesions,
    pictures,
    planted,
    survey,
    unseen,
)
from tide.experiments.atlas import judged, perception, retrieval, stand_ins, tracking, trial
from tide.experiments.patient_folds import Fold, draw_gaussian
from tide.experiments.store import Result
from tide.metrics.jackknife import estimate_percentage, jackknifed_auc
from tide.profiles import GENERATORS, PAPER, SMOKE, TIDE, shortened
from tide.revisions import REVISIONS
from tide.schedule import Schedule

PINS = json.loads(Path(__file__).with_name("pins.json").read_text())
FRAMES = phantom(videos=6, length=4)
MOVING, POOL = tracking.known_motion("normal"), phantom(12, 8, 16)
RECIPES = {PAPER.generators[m].network: PAPER.generators[m] for m in (TIDE, "endovae")} | {
    SMOKE.generators[m].network: SMOKE.generators[m] for m in GENERATORS
}


def moments(array):
    return [float(np.mean(array)), float(np.std(array))]


@mock.patch("tide.models.vae.COLLAPSED_KL", -1)  # four steps cannot fill the latents
def fitted(network):
    published = network in ("tide", "endovae")
    recipe = replace(RECIPES[network], schedule=Schedule(4, 1e-3, steps=4, window=2))
    images = FRAMES.images[:4, ::6, ::6] if published else FRAMES.images
    seen = replace(FRAMES[: len(images)], images=images, labels=np.full(len(images), "all"))
    return recipe, seen, generation.fit_generator(seen, recipe, classes=["all"])


def network_output(network):
    recipe, seen, trained = fitted(network)
    model = generation.restore(recipe, seen.size, [trained], ["all"], seen)["all"]
    return [row["loss"] for row in trained.facts["history"]] + moments(model.sample(4, 0))


def sample_output():
    recipe, _, trained = fitted("memoriser")
    drawn = generation.draw_set(1, trained, trained, recipe=recipe, frames=FRAMES).arrays
    return [value for images in drawn.values() for value in moments(images.std(axis=0))]


def classify_output():
    scored = classification.fit_and_score(FRAMES, shortened(SMOKE.classifier, 4), (3, 1, 1))
    return moments(scored.arrays["scores"])


def screen_output():
    others = phantom(videos=4, length=1, seed=1).images
    screened = pictures.screen(Result({"normal": others, "abnormal": others}), frames=FRAMES)
    return [screened.facts["threshold"], *screened.arrays["normal"].tolist()]


FOLD = Fold(SMOKE, FRAMES, FRAMES.patients > "phantom-03")


def gaussian_set():
    return draw_gaussian(FOLD.train)


def judge_output():
    recipe = shortened(SMOKE.classifier, 4)
    judged = unseen.judge(FOLD.train, FOLD.test, recipe, "real+tide", 0, gaussian_set())
    return moments(judged.arrays["scores"])


def audit_output():
    audited = fidelity.audit_fold(FOLD.test, *[gaussian_set()] * 3, fold=FOLD)
    return [
        audited.facts["threshold"],
        *(audited.arrays[k].mean() for k in ("real", "tide/exposure")),
    ]


def plant_output():
    recipe, _, trained = fitted("memoriser")
    trial = planted.Trial(FOLD.train.images, FOLD.train.patients, FOLD.train[::4], FOLD.test.images)
    facts = planted.plant(
        trial.sources, trial.groups, trained, trained, trial=trial, recipe=recipe
    ).facts
    return [facts["threshold"], len(facts["rows"]), *(row["flagged"] for row in facts["rows"][:6])]


def retrieve_output():
    cases = stand_ins.phantom_cases(patients=2, length=2)
    found = (
        retrieval.retrieve(stand_ins.StandIn("", cases), m, "stand-in")
        for m in ("haralick", "sift", "features")
    )
    return [votes[4].max(1).mean() for result in found for votes in result.arrays.values()]


def perceive_output():
    data = judged.simulated()
    vectors = np.random.default_rng(0).dirichlet(np.ones(20), len(data.cases))
    return perception.perceived(data, {"sift": vectors}, 1)["correlation"]["correlation"].tolist()


def find_output():
    masks = boxes.phantom_masks(videos=6, length=4)
    erased = boxes.with_lesions_erased(FRAMES, masks)
    taught = lesions.teach_finders("stand-in", FRAMES, erased, masks, FOLD.tested[None])
    found = lesions.search("stand-in", taught, gaussian_set()).arrays["abnormal"]
    return [*moments(taught.arrays["maps"]), taught.arrays["maps_erased"].max(), found.max()]


def trial_output():
    split = trial.by_last_patients(stand_ins.StandIn("", stand_ins.phantom_cases(5, 1)))
    facts = trial.trial(*split, trial.foreign_to("Phantom", {}), "features", "stand-in").facts
    return [facts["scores"][0]["auc"], *(row["count"] for row in facts["counts"])]


def baseline_output():
    scored = classification.score_baselines(FRAMES, FRAMES.patients.tolist(), 2, 1)
    return [row["auc"] for row in scored.facts["rows"]]


OUTPUTS = {network: (lambda network=network: network_output(network)) for network in RECIPES} | {
    "train": lambda: [fitted("memoriser")[2].facts["summary"][name] for name in ("psnr", "kl")],
    "sample": sample_output,
    "classify": classify_output,
    "follow": lambda: [
        row["scores"]
        for row in by_epoch.follow(FRAMES, shortened(SMOKE.classifier, 4), 3, 1).facts["rows"]
    ],
    "lbfcn": classify_output,
    "features": lambda: moments(features.features_of("stand-in", FRAMES).arrays["features"]),
    "screen": screen_output,
    "retrieve": retrieve_output,
    "trial": trial_output,
    "disturb": lambda: [
        row["found"]
        for row in retrieval.disturb(stand_ins.StandIn("", stand_ins.phantom_cases(1, 1))).facts[
            "rows"
        ]
    ],
    "track": lambda: [*tracking.track(MOVING[0], truth=MOVING[1]).facts.values()][:5],
    "perceive": perceive_output,
    "gaussian": lambda: moments(gaussian_set().arrays["normal"].std(axis=0)),
    "judge": judge_output,
    "intervals": lambda: estimate_percentage(
        jackknifed_auc(FRAMES.targets, FRAMES.images[..., 1].mean((1, 2)), FRAMES.patients)
    ),
    "baseline": baseline_output,
    "find": find_output,
    "audit": audit_output,
    "plant": plant_output,
    "mine": lambda: [
        *survey.compare_with_random(POOL, POOL.names, POOL.patients).facts["rows"][0].values()
    ][2:],
}


@pytest.mark.parametrize("name", REVISIONS)
@mock.patch("tide.models.trainer.cpu_has_bf16", lambda: False)  # the pins hold on any processor
def test_the_output_is_that_of_its_revision(name):
    output = OUTPUTS[name]()
    assert PINS[name]["revision"] == REVISIONS[name], f"Pin the new revision to {output}"
    # Adam's first steps magnify how a build of PyTorch rounds the classifier's whitening.
    slack = 5e-4 if name == "judge" else 2e-4
    assert output == pytest.approx(PINS[name]["output"], rel=0.01, abs=slack)
