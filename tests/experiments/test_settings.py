"""A reader's own settings reach the results, and are never taken for the reference run's."""

import json
from dataclasses import replace

import pytest

from tide import constants
from tide.errors import TideError
from tide.experiments import classification, generation
from tide.experiments.run import Run, open_run
from tide.experiments.status import keys_of
from tide.profiles import TIDE, TITLES
from tide.report.auc import table_one
from tide.report.seeds import repeats
from tide.reproduce.publish import is_publishable


@pytest.fixture(autouse=True)
def few_steps(quick, monkeypatch):
    monkeypatch.setattr("tide.models.vae.COLLAPSED_KL", -1)


def tide_row(run):
    (table,) = table_one(run.records())
    return table.data.set_index("method").loc["TIDE"]


@pytest.mark.parametrize("setting", [{"latents": 2}, {"epochs": 1}])
def test_a_changed_setting_reaches_table_one(setting, monkeypatch):
    default = classification.record_auc(usual := open_run("smoke"), TIDE)
    monkeypatch.setattr(Run, "reference", lambda _: [replace(default, redrawn=True)])
    own = classification.record_auc(run := open_run("smoke", **setting), TIDE)
    ((name, value),) = setting.items()
    assert tide_row(run)["origin"] == f"yours: {name} = {value}"
    assert tide_row(run)["auc"] != tide_row(usual)["auc"]
    assert tide_row(usual)["origin"] == "computed now" and not own.is_current
    assert generation.train_generators(run, TIDE)["normal"].noise_size == setting.get("latents", 6)


def test_seeds_gather_in_one_row_but_never_with_other_settings():
    first = classification.record_auc(open_run("smoke", seed=3), TIDE)
    both = classification.record_auc(run := open_run("smoke"), TIDE)
    assert (first.seeds, both.seeds, both.is_current) == ([3], [0, 3], True)
    assert len(set(repeats(both))) == 2 * len(repeats(first)) and tide_row(run)["seeds"] == 2
    assert classification.record_auc(run, TIDE).tables["folds"].equals(both.tables["folds"])
    assert classification.record_auc(open_run("smoke", latents=2, seed=1), TIDE).seeds == [1]
    assert classification.record_auc(open_run("smoke", latents=3), TIDE).seeds == [0]


def test_a_seed_reaches_every_generator_and_the_real_rows_classifiers():
    def keys(run):
        jobs = [job for m in TITLES for job in classification.classifier_jobs(run, m)]
        return keys_of(jobs)

    assert not keys(open_run("smoke")) & keys(open_run("smoke", seed=1))
    assert generation.record_training(open_run("smoke", seed=1), TIDE).origin == "yours: seed = 1"


def test_a_profile_changed_by_hand_is_not_dropped():
    run = open_run("smoke")
    run = replace(run, profile=replace(run.profile, synthetic_repeats=3))
    classification.record_auc(run, TIDE)
    assert tide_row(run)["origin"].startswith("yours: protocol")


def test_an_edited_constant_reuses_no_stale_weights(monkeypatch):
    run = open_run("smoke")
    record = generation.record_training(run, TIDE)

    def is_stored_after(edit):
        monkeypatch.setattr(constants, "in_source", lambda: edit)
        return not run.store.missing(
            [*generation.training_jobs(run.profile.generators[TIDE], run.frames)]
        )

    assert is_stored_after({"metrics/intervals.py: CONFIDENCE": "0.9"})
    assert not is_stored_after({"models/memoriser.py: ERROR_WEIGHT": "9.0"})
    assert not record.follows(run.profile)
    edited = generation.record_training(run, TIDE)
    assert edited.origin == "yours: ERROR_WEIGHT = 9.0"
    assert not is_publishable(replace(edited, dataset="Kvasir-Capsule", profile="laptop"))


def test_the_reference_constants_are_those_in_the_source():
    """If this fails on purpose, see `tide/constants.py`."""
    assert json.loads(constants.REFERENCE.read_text()) == constants.in_source()


@pytest.mark.parametrize(
    "setting", [{"latents": 0}, {"epochs": 1.5}, {"seed": "1"}, {"seed": True}]
)
def test_a_setting_that_makes_no_sense_is_named(setting):
    with pytest.raises(TideError, match=next(iter(setting))):
        open_run("smoke", **setting)
