"""The intervals that decide verdicts, against answers that are known beforehand."""

import numpy as np
import pytest
from scipy import stats

from tide.metrics.intervals import (
    correlation_interval,
    difference_interval,
    exact_interval,
    mean_interval,
    repeated_folds_interval,
)
from tide.metrics.readers import fleiss_kappa, pooled

T_975 = {2: 4.302653, 3: 3.182446, 6: 2.446912}  # Student's, by degrees of freedom


def around(middle, half):
    return pytest.approx((middle - half, middle + half), abs=1e-4)


@pytest.mark.parametrize(
    ("successes", "ends"),
    [(0, (0, 1 - 0.025**0.1)), (5, (0.1871, 0.8129)), (10, (0.025**0.1, 1))],
)
def test_clopper_and_pearsons_interval_of_ten_trials(successes, ends):
    assert exact_interval(successes, 10) == pytest.approx(ends, abs=1e-4)


def test_students_interval():
    assert mean_interval([1, 2, 3]) == around(2, T_975[2] / 3**0.5)


def test_nadeau_and_bengios_interval():
    # A variance of 4/3, times 1/4 for four scores plus 1/2 for test cases over training cases.
    assert repeated_folds_interval(np.array([1, 1, 3, 3]), folds=3) == around(2, T_975[3])


def test_fishers_interval():
    # tanh(0.5493 ± 1.96 / 5)
    assert correlation_interval(0.5, 28) == pytest.approx((0.1560, 0.7358), abs=1e-4)


def test_fleiss_kappa():
    # Pairs agree in 1, 1, 1/3 and 1/3 of cases, and by chance in 1/2. The last item has no pair.
    counts = np.array([[3, 0], [0, 3], [2, 1], [1, 2], [1, 0]])
    assert fleiss_kappa(counts) == pytest.approx((2 / 3 - 1 / 2) / (1 - 1 / 2))


@pytest.mark.parametrize("readers", [1, 5])
def test_readers_who_answer_alike_count_as_one(readers):
    # Each half has a variance of 1/3 over 4 images, so their mean has (1/12 + 1/12) / 4.
    right = np.tile([1, 1, 0, 0], (readers, 1))
    found, error = pooled(right, right, margin=T_975[6] / 24**0.5), 24**-0.5
    assert (found.accuracy, found.p_chance) == (0.5, 1)
    assert found.p_equivalence == pytest.approx(0.025, abs=1e-5)
    assert (found.low, found.high) == around(0.5, T_975[6] * error)


def test_readers_who_share_no_errors_get_students_interval():
    # Accuracies of 0.7, 0.8 and 0.9, from errors on different images.
    right = np.ones((3, 100))
    right[0, :30] = right[1, 30:50] = right[2, 50:60] = 0
    found, error = pooled(right, right, margin=0.1), 0.1 / 3**0.5
    assert (found.low, found.high) == pytest.approx((0.8 - T_975[2] * error, 1))
    t = 0.3 / error
    assert found.p_chance == pytest.approx(1 - t / (t**2 + 2) ** 0.5)  # for 2 degrees of freedom
    assert found.images_needed == np.inf


def test_the_pooled_interval_covers_the_truth_when_readers_and_images_both_vary():
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        skill, ease = rng.normal(0, 0.3, (6, 1)), rng.normal(0, 1, (2, 1, 40))
        found = pooled(*(skill + ease + rng.normal(size=(2, 6, 40)) > 0), margin=0.1)
        covered.append(found.low < 0.5 < found.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("sizes", [(3, 3), (30, 9), (2, 10)])
def test_the_interval_of_a_difference_is_welchs(sizes):
    rng = np.random.default_rng(0)
    first, second = rng.normal(5, 4, sizes[0]), rng.normal(0, 1, sizes[1])
    theirs = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert difference_interval(first, second) == pytest.approx(tuple(theirs))
