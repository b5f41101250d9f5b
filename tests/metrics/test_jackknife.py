import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from tide import usefulness
from tide.metrics.jackknife import (
    estimate,
    estimate_percentage,
    jackknifed_auc,
    jackknifed_mean,
    mean_over_folds,
)

# Each patient's normal and abnormal frames, in folds as uneven as Kvasir-Capsule's.
FOLDS = [
    [(64, 0), (40, 0), (0, 3), (67, 56), (0, 17), (32, 0), (17, 0)],
    [(83, 0), (0, 12), (56, 0), (0, 53), (24, 0), (21, 11), (34, 0)],
    [(0, 2), (0, 21), (42, 4), (71, 0), (10, 14), (8, 18), (51, 9), (27, 0), (0, 7)],
]


@given(st.integers(0, 100))
def test_a_replicate_is_the_result_without_its_patient(seed):
    rng = np.random.default_rng(seed)
    patients, positive = np.arange(60) % 6, np.arange(60) % 5 < 2
    scores = rng.integers(0, 8, 60) + positive
    kept = [patients != left_out for left_out in range(-1, 6)]
    aucs = [100 * roc_auc_score(positive[k], scores[k]) for k in kept]
    assert jackknifed_auc(positive, scores, patients) == pytest.approx(aucs)
    assert jackknifed_mean(scores, patients) == pytest.approx([scores[k].mean() for k in kept])


def test_the_mean_of_three_patients():
    # Without each, the mean of 1, 2 and 3 moves by 1/2, 0 and -1/2.
    half = 4.302653 * 0.5**0.5
    found = estimate(jackknifed_mean(np.repeat([1, 2, 3], 4), np.repeat([0, 1, 2], 4)))
    assert found == pytest.approx((2, 2 - half, 2 + half))


def test_the_aucs_interval_is_delongs_where_patients_are_many():
    positive = np.arange(4000) % 2 == 0
    scores = positive + np.random.default_rng(0).normal(size=4000)
    wins = 100 * np.greater.outer(scores[positive], scores[~positive])
    error = np.sqrt(sum(wins.mean(axis).var(ddof=1) / 2000 for axis in (0, 1)))
    found = estimate_percentage(jackknifed_auc(positive, scores, np.arange(4000)))
    assert found == pytest.approx(wins.mean() + 1.96 * error * np.array([0, -1, 1]), abs=0.05)


def test_repeating_a_patients_frames_does_not_narrow_the_interval():
    arrays = np.arange(20) % 2 == 0, np.random.default_rng(0).normal(size=20), np.arange(20)
    repeated = (np.repeat(array, 30) for array in arrays)
    assert estimate(jackknifed_auc(*repeated)) == pytest.approx(estimate(jackknifed_auc(*arrays)))


def test_one_patient_with_every_lesion_gives_no_interval():
    patients = np.arange(12) // 2
    value, *ends = estimate_percentage(jackknifed_auc(patients == 4, patients, patients))
    assert value == 80 and np.isnan(ends).all()


def test_a_fold_goes_with_the_patient_whom_it_cannot_do_without():
    folds = [np.array([80, 70, np.nan]), np.array([60.0, 50, 64, 66])]
    assert mean_over_folds(folds).tolist() == [70, 65, 60, 65, 72, 73]


def simulated_fold(counts, leads, correlation, rng):
    """Two judges whose errors are partly shared, as are those within one patient's class."""
    patients, labels = np.divmod(np.repeat(np.arange(2 * len(counts)), np.ravel(counts)), 2)
    of_patients = rng.normal(size=(2, len(counts), 2))[:, patients, labels]
    of_frames = rng.normal(size=(2, len(labels)))
    first, other = correlation**0.5 * of_patients + (1 - correlation) ** 0.5 * of_frames
    scores = leads[:, None] * labels + [first, 0.8 * first + 0.6 * other]
    rows = {row: np.c_[-x, x] for row, x in zip(("real", "other"), scores, strict=True)}
    return usefulness.Tested(labels, patients, rows)


@pytest.mark.parametrize(("lead", "correlation"), [(1.6, 0.2), (1.6, 0.8), (0.6, 0.5), (2.5, 0.5)])
def test_intervals_hold_the_truth_with_three_lesion_patients_in_a_fold(lead, correlation):
    rng, leads = np.random.default_rng(0), np.array([lead, lead - 0.3])
    real, other = 100 * stats.norm.cdf(leads / 2**0.5)
    held = []
    for _ in range(500):
        folds = [simulated_fold(counts, leads, correlation, rng) for counts in FOLDS]
        row = usefulness.against_real_frames(folds).loc["other"]
        held.append((row.low < other < row.high, row.gap_low < other - real < row.gap_high))
    for coverage in np.mean(held, axis=0):
        assert 0.93 <= coverage <= 0.99
