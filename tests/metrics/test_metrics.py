import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from tide.metrics.detection import detection
from tide.metrics.psnr import psnr
from tide.metrics.roc import FALSE_POSITIVE_GRID, roc_on_grid
from tide.metrics.vendi import vendi, vendi_of_kernel


def test_vendi_of_the_authors_example():
    assert vendi_of_kernel(np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]])) == pytest.approx(
        2.1573004834
    )


@given(st.integers(1, 20), st.integers(1, 20))
def test_vendi_ignores_order_scale_and_doubling(samples, features):
    rng = np.random.default_rng([samples, features])
    vectors = rng.normal(size=(samples, features))
    score = vendi(vectors)
    assert vendi(rng.permutation(vectors) * rng.uniform(1, 9, (samples, 1))) == pytest.approx(score)
    assert vendi(np.tile(vectors, (3, 1))) == pytest.approx(score)


def test_vendi_of_black_frames_is_finite():
    assert vendi(np.array([[0, 0], [1, 1]])) == pytest.approx(2)


def test_psnr_pools_the_error_and_does_not_wrap_bytes():
    black = np.zeros((2, 4, 4, 3), np.uint8)
    assert psnr(black, black + np.uint8([0, 255])[:, None, None, None]) == pytest.approx(
        10 * np.log10(2)
    )


def test_the_gridded_roc_has_the_auc_as_its_area():
    targets = np.arange(2000) % 2
    scores = targets + np.random.default_rng(0).normal(size=2000)
    area = np.trapezoid(roc_on_grid(targets, scores), FALSE_POSITIVE_GRID)
    assert area == pytest.approx(roc_auc_score(targets, scores), abs=0.005)


def test_detection_separates_skill_from_bias():
    assert detection(8413, 10000, 8413, 10000)[:2] == pytest.approx((2, 0), abs=1e-3)
    always_real = detection(55, 55, 0, 55)
    assert (always_real.d_prime, always_real.p_chance) == (0, 1)
    assert always_real.bias < -2
    with pytest.raises(ValueError, match="real and synthetic"):
        detection(21, 55, 0, 0)
