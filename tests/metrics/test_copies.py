import numpy as np
import pytest

from tide.data.phantom import phantom
from tide.experiments.planted import DISGUISES, disguised
from tide.metrics.audit import MOST_THRESHOLD, Audit, preset_threshold

SCENES = phantom(videos=60, length=1, size=96)
SEEN, OTHERS = SCENES[:40], SCENES[40:]


@pytest.fixture(scope="module")
def audit():
    return Audit.of(SEEN.images, SEEN.patients)


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_disguised_copy_finds_its_frame(audit, disguise):
    matches = audit.index.match(disguised(SEEN.images[:8], disguise))
    assert matches.nearest.tolist() == list(range(8))
    assert matches.similarity.min() > audit.threshold


def test_other_patients_mostly_pass(audit):
    assert audit.flags(OTHERS.images).mean() <= 0.1


def test_a_match_does_not_depend_on_the_batch(audit):
    together = audit.index.similarities(SCENES.images)
    assert np.allclose(audit.index.similarities(SCENES.images[45:46]), together[45], atol=1e-5)
    assert np.array_equal(audit.index.match(SCENES.images).exposure, together.max(0))


@pytest.mark.parametrize("threshold", [0.3, 0.45, 0.6, 0.9, 1.1])
def test_passing_over_hopeless_pairs_changes_no_flag(audit, threshold):
    images = np.concatenate([OTHERS.images, *(disguised(SEEN.images[:4], d) for d in DISGUISES)])
    exact = audit.index.match(images).similarity >= threshold
    assert np.array_equal(Audit(audit.index, threshold, True).flags(images), exact)


def test_without_patients_the_threshold_is_the_preset():
    assert Audit.of(SEEN.images, None).threshold == preset_threshold(40)


def test_one_frame_under_two_patients_cannot_switch_the_audit_off():
    twice = Audit.of(np.concatenate([SEEN.images] * 2), np.arange(80))
    assert twice.threshold <= MOST_THRESHOLD
    assert twice.flags(disguised(SEEN.images, "Flipped")).all()
