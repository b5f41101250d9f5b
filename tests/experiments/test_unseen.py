from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tide.data.folds import group_folds
from tide.data.phantom import phantom
from tide.errors import DataError
from tide.experiments import fidelity, unseen
from tide.experiments.generation import sampling_job
from tide.experiments.patient_folds import SOURCES, judged_folds, validation_videos
from tide.experiments.run import open_run
from tide.names import DINO
from tide.report.unseen import unseen_rows
from tide.sharing.usefulness import against_real


@pytest.fixture
def run(quick, tree, monkeypatch):
    monkeypatch.setattr("tide.models.vae.COLLAPSED_KL", -1)
    return open_run("smoke", tree)


def test_nothing_of_a_test_video_reaches_training_or_thresholds(run, tmp_path):
    """Half of the test frames become noise; all that was fitted must come out the same."""
    fold = judged_folds(run)[0]
    assert not set(fold.train.patients) & set(fold.test.patients)
    images, spoilt = run.frames.images.copy(), np.flatnonzero(fold.tested)[::2]
    images[spoilt] = np.random.default_rng(0).integers(0, 256, images[spoilt].shape)
    other = replace(fold, frames=replace(run.frames, images=images))
    pairs = [(run, fold), (replace(run, out=tmp_path / "no shared store"), other)]
    first, second = (
        {(judge, row): x for judge, own in judged.items() for row, x in own.scores.items()}
        for judged in (unseen.tested(*pair) for pair in pairs)
    )
    for key in first:
        assert np.allclose(first[key][..., 1::2, :], second[key][..., 1::2, :], atol=1e-5), key
    assert not np.allclose(first["probe", "real"][::2], second["probe", "real"][::2])
    first, second = (r.results([fidelity.audit_job(f)])[0] for r, f in pairs)
    assert first.facts == second.facts
    assert all(np.array_equal(first.arrays[source], second.arrays[source]) for source in SOURCES)


def test_a_fixed_split_is_one_fold_that_reuses_table_ones_generators(run):
    others = phantom(videos=6, length=4, seed=5)
    others = replace(others, patients=np.char.add("other ", others.patients))
    run = replace(run, dataset=replace(run.dataset, unseen=others))
    (fold,) = judged_folds(run)
    assert (fold.train.digest, fold.test.digest) == (run.frames.digest, others.digest)
    assert fold.drawing("tide").key == sampling_job(run, "tide").key
    assert unseen.record_unseen(run).tables["folds"]["test_patients"].tolist() == [6]


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 9)), min_size=1, max_size=60))
def test_no_patient_is_in_two_folds(frames):
    labels, patients = np.array(frames).T
    folds = group_folds(labels, patients, 3)
    assert all(len(set(folds[patients == patient])) == 1 for patient in patients)


def test_a_class_of_too_few_patients_is_named(run):
    kept = run.frames[(run.frames.targets == 0) | (run.frames.patients == "phantom-01")]
    with pytest.raises(DataError, match=r"abnormal frames from 3 patients.*got 1"):
        judged_folds(replace(run, dataset=replace(run.dataset, frames=kept)))


def test_validation_videos_are_short_and_normal(frames):
    assert validation_videos(frames) == ["phantom-00", "phantom-03"]


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (-2, 2, "equivalent"),
        (-9, 9, "inconclusive"),
        (-9, -1, "inconclusive"),
        (-9, -4, "worse"),
        (1, 9, "better"),
        (-2, 9, "no worse"),
    ],
)
def test_equivalence_needs_the_whole_interval(low, high, verdict):
    assert against_real(low, high) == verdict


def test_a_judge_that_does_not_beat_mean_colour_gives_no_verdict(run):
    record = unseen.record_unseen(run)
    table = record.tables["auc"]
    table.loc[table["row"] == "colour", "gap_high"] = [0.5, -0.5]
    assert set(unseen_rows(record)["verdict"]) == {"", "no verdict"}  # the features are random
    record.settings["backbone"] = DINO
    verdicts = unseen_rows(record).groupby("judge", sort=False)["verdict"].agg(set).tolist()
    assert verdicts[0] == {"", "no verdict"}
    assert "no verdict" not in verdicts[1]
