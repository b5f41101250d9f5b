import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from tide.metrics import fidelity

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
