from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from tide.data.folds import stratified_folds
from tide.errors import DataError, TideError
from tide.experiments import by_epoch, classification, diversity, generation, pictures, survey
from tide.experiments.run import open_run
from tide.experiments.status import status
from tide.experiments.store import Result
from tide.models import backbones
from tide.names import RANDOM_FEATURES
from tide.profiles import LAPTOP, PAPER, REAL, TIDE
from tide.report.page import draw_all


@pytest.fixture
def run(quick, tree):
    return open_run("smoke", tree)


@pytest.fixture
def fits(monkeypatch):
    """The images that each classifier was trained on."""
    seen, fit = [], classification.fit_resumably

    def spy(checkpoint, build, images, *args):
        seen.append({image.tobytes() for image in images})
        return fit(checkpoint, build, images, *args)

    monkeypatch.setattr(classification, "fit_resumably", spy)
    return seen


def test_a_real_classifier_never_sees_its_test_fold(run, fits):
    classification.record_auc(run, REAL)
    assert len(fits) == run.profile.repeats * run.profile.folds
    for index, seen in enumerate(fits):
        repeat, fold = divmod(index, run.profile.folds)
        training = stratified_folds(run.frames.targets, run.profile.folds, repeat) != fold
        assert seen == {image.tobytes() for image in run.frames.images[training]}


@pytest.mark.parametrize(("per_fold", "classifiers"), [(False, 2), (True, 6)])
def test_a_synthetic_classifier_sees_no_real_frame(run, fits, per_fold, classifiers):
    record = classification.record_auc(
        replace(run, profile=replace(run.profile, classifier_per_fold=per_fold)), TIDE
    )
    assert (len(fits), len(record.tables["folds"])) == (classifiers, 6)
    assert not set().union(*fits) & {image.tobytes() for image in run.frames.images}
    assert not fits[0] & fits[-1]  # each repeat draws a new set


def test_diversity_is_one_for_the_real_set_and_low_for_one_picture():
    real = np.random.default_rng(0).normal(size=(30, 50))
    assert diversity.jackknife(real, real) == pytest.approx(1)
    assert diversity.jackknife(real, real[[0] * 30]).mean() < 0.06


def test_diversity_compares_equal_counts(run):
    assert diversity.record_feature_diversity(run, TIDE).tables["scores"]["samples"].tolist() == [
        12,
        12,
    ]


def test_weights_are_not_downloaded_unasked(run, monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("downloaded"))
    run = replace(run, profile=replace(run.profile, backbone=LAPTOP.backbone))
    assert diversity.record_feature_diversity(run, TIDE) is None
    assert "no download was asked for" in run.notices[0]


def test_features_do_not_depend_on_the_batch(frames):
    together = backbones.extract_features(RANDOM_FEATURES, frames.images)
    assert np.allclose(
        backbones.extract_features(RANDOM_FEATURES, frames.images[5:6]), together[5], atol=1e-5
    )


def test_a_generator_that_returns_real_frames_gets_an_empty_sheet(run):
    turned = {
        label: np.rot90(run.frames.of_class(label).images, axes=(1, 2))
        for label in run.frames.class_counts
    }
    run.store.slot(generation.sampling_job(run, TIDE)).save(Result(turned))
    record = pictures.record_sheet(run, TIDE)
    assert (record.pictures, record.facts["passed"]) == ({}, 0)


def test_mining_beats_random_draws_on_the_phantom():
    draws = survey.record_mining(open_run("smoke")).tables["draws"].groupby("choice").mean()
    assert draws.at["mined", "videos"] > draws.at["random", "videos"]
    assert draws.at["mined", "near_in_time"] < draws.at["random", "near_in_time"]


def test_the_probe_is_scored_on_frames_that_it_did_not_learn(run, monkeypatch):
    """With features of pure noise, only a probe that had seen its test frames would score 100."""
    noise = np.random.default_rng(0).normal(size=(len(run.frames), 200))
    monkeypatch.setattr("tide.experiments.features.extract_features", lambda *_: noise)
    assert classification.record_probe(run, REAL).tables["folds"]["auc"].mean() < 90
    noise[:, :100] += 2 * run.frames.targets[:, None]
    run = replace(run, out=run.out / "other")
    assert classification.record_probe(run, REAL).tables["folds"]["auc"].mean() == 100


def test_following_a_classifier_does_not_change_its_training(run):
    recipe, folds = run.profile.classifier, run.profile.folds
    last = by_epoch.follow(run.frames, recipe, folds, 1).facts["rows"][-1]
    scores = classification.fit_and_score(run.frames, recipe, (folds, 0, 1)).arrays["scores"]
    tested = stratified_folds(run.frames.targets, folds, 0) == 1
    targets, scores = run.frames.targets[tested], scores[tested]
    assert last["scores"] == pytest.approx(100 * roc_auc_score(targets, scores))
    assert last["answers"] == pytest.approx(100 * balanced_accuracy_score(targets, scores > 0))


def test_status_counts_what_is_cached(run):
    assert "Cached: 0 of 3" in status(run, "training")
    generation.train_generators(run, TIDE)
    assert "Cached: 2 of 3" in status(run, "training")


def test_the_paper_profile_on_a_cpu_states_its_cost(run, monkeypatch):
    monkeypatch.setattr("tide.machine.cores", lambda: 2)
    assert "hours on 2 CPU cores" in status(replace(run, profile=PAPER), "auc")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"profile": "fast"}, "Expected a profile"),
        ({"retrain": "gan"}, "Cannot retrain"),
        ({"download": "false"}, "True or False"),
        ({"data": "absent"}, "does not exist"),
        ({"abnormal": "ulcer"}, "together with the data"),
    ],
)
def test_bad_settings_are_errors(arguments, message):
    with pytest.raises(TideError, match=message):
        open_run(**arguments)


def test_too_few_frames_for_the_folds(tree):
    for path in list(tree.glob("abnormal/*/*.png"))[2:]:
        path.unlink()
    with pytest.raises(DataError, match="3 folds need 3 frames"):
        open_run("smoke", tree)


def test_output_never_goes_among_other_files(tree):
    with pytest.raises(TideError, match="did not write"):
        open_run("smoke", out=tree)


def test_records_of_changed_frames_are_not_reported(run, tree):
    survey.record_frames(run)
    assert len(open_run("smoke", tree).records()) == 1
    next(tree.rglob("*.png")).unlink()
    assert open_run("smoke", tree).records() == []


def test_the_same_frames_under_another_name_are_another_run(run):
    survey.record_frames(run)
    assert replace(run, dataset=replace(run.dataset, name="Own data: copy")).computed() == []


def test_a_kid_tree_fills_the_kid_rows_and_figure_four(quick, tmp_path, frames, save):
    kinds = {"normal": "normal-small-bowel/normalsb", "abnormal": "inflammatory/inflammatory"}
    for index, (image, label) in enumerate(zip(frames.images, frames.labels, strict=True)):
        save(
            tmp_path / "kid" / f"{kinds[label]}{index}.png",
            Image.fromarray(image).resize((360, 360)),
        )
    run = open_run("laptop", tmp_path / "kid")
    classification.record_auc(run, TIDE)
    pictures.record_real_beside_synthetic(run)
    drawn = {exhibit.name: exhibit for exhibit in draw_all(run.records())}
    assert drawn["table1_auc"].data[["dataset", "paper_auc"]].values.tolist() == [["KID", 89.4]]
    assert drawn["fig4_real_and_synthetic"].shows_patients
