import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from sklearn.metrics import roc_auc_score

from tide.metrics import fidelity
from tide.metrics.bootstrap import draws, estimate, resampled_auc, resampled_mean

PEERS = {
    "frechet": 56.47171,
    "kernel_distance": 0.080348,
    "precision": 0.775,
    "recall": 0.9,
    "density": 0.615,
    "coverage": 0.875,
}


def sets(samples, features):
    rng = np.random.default_rng(0)
    return rng.normal(size=(samples, features)), 0.1 + 1.05 * rng.normal(size=(samples, features))


def test_frechet_is_the_textbook_formula():
    real, synthetic = sets(200, 8)
    a, b = np.cov(real.T), np.cov(synthetic.T)
    means = np.square(real.mean(0) - synthetic.mean(0)).sum()
    expected = means + np.trace(a + b - 2 * linalg.sqrtm(a @ b).real)
    assert fidelity.frechet(real, synthetic) == pytest.approx(expected)


@given(st.integers(2, 12), st.floats(0.1, 3))
def test_frechet_is_exact_with_fewer_samples_than_features(samples, scale):
    real = sets(samples, 64)[0]
    real -= real.mean(0)
    expected = 64 + (scale - 1) ** 2 * real.var(0, ddof=1).sum()
    assert fidelity.frechet(real, 1 + scale * real) == pytest.approx(expected)


@pytest.mark.parametrize("block", [7, 1024])
def test_values_are_those_of_torchmetrics_and_prdc(block, monkeypatch):
    """The expected values are printed by `benchmarks/metric_values.py`."""
    monkeypatch.setattr(fidelity, "BLOCK", block)
    assert fidelity.fidelity(*sets(40, 64)) == pytest.approx(PEERS, rel=1e-4)


@given(st.integers(0, 100))
def test_a_replicate_is_the_auc_of_its_patients(seed):
    rng = np.random.default_rng(seed)
    patients, positive = np.arange(60) % 6, np.arange(60) % 5 < 2
    scores, weights = rng.integers(0, 8, 60) + positive, draws(6)[:, patients]
    aucs, means = resampled_auc(positive, scores, patients), resampled_mean(scores, patients)
    for row in (0, 1, 2):
        expected = roc_auc_score(positive, scores, sample_weight=weights[row])
        assert aucs[row] == pytest.approx(100 * expected)
        assert means[row] == pytest.approx(np.average(scores, weights=weights[row]))


def test_repeating_a_patients_frames_does_not_narrow_the_interval():
    arrays = np.arange(20) % 2 == 0, np.random.default_rng(0).normal(size=20), np.arange(20)
    repeated = (np.repeat(array, 30) for array in arrays)
    assert estimate(resampled_auc(*repeated)) == pytest.approx(estimate(resampled_auc(*arrays)))
