"""Signal detection, for a test that mixes real images (the signal) with synthetic ones."""

from typing import NamedTuple

from scipy import stats


class Detection(NamedTuple):
    d_prime: float  # 0 when the reader cannot tell the two apart
    bias: float  # the criterion c; negative when the reader leans towards "real"
    p_chance: float  # two-sided, that the answers do not depend on the truth


def detection(real_right: int, real: int, synthetic_right: int, synthetic: int) -> Detection:
    if not real or not synthetic:
        raise ValueError(f"Expected real and synthetic images, got {real} and {synthetic}")
    false_alarms = synthetic - synthetic_right
    hit, alarm = z_score(real_right, real), z_score(false_alarms, synthetic)
    # Fisher's test stays valid for a biased reader and for unequal shares; a binomial does not.
    answers = [[real_right, real - real_right], [false_alarms, synthetic_right]]
    return Detection(hit - alarm, -(hit + alarm) / 2, float(stats.fisher_exact(answers).pvalue))


def z_score(count: int, trials: int) -> float:
    """A rate of 0 or 1 moves in by half a trial, to stay finite."""
    return float(stats.norm.ppf(min(max(count, 0.5), trials - 0.5) / trials))
