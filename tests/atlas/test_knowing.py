"""What the atlas knows, and when it says that it does not."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from scipy import special

from tide.atlas import building, calibration, features, patches, pictures, regions
from tide.atlas.atlas import Atlas
from tide.atlas.cases import Case, read_case
from tide.atlas.wording import as_text
from tide.data.phantom import phantom
from tide.experiments.atlas import stand_ins, trial
from tide.metrics.calibration import calibration_error
from tide.names import RANDOM_FEATURES

RNG = np.random.default_rng
FOREIGN = [
    trial.typed_letter(0),
    *map(read_case, phantom(3, 1).images),
    read_case(RNG(0).integers(0, 256, (192, 192, 3), np.uint8)),
    read_case(Image.linear_gradient("L")),
]


def built(cases, folder, signature):
    return building.build(cases, folder, signature, backbone=RANDOM_FEATURES)


@pytest.fixture(scope="module")
def split():
    return trial.by_last_patients(stand_ins.StandIn("", stand_ins.phantom_cases(8, 1)))


@pytest.mark.parametrize("signature", ["sift", "features"])
@pytest.mark.parametrize("has_ids", [True, False])
def test_foreign_images_get_no_vote_and_its_own_kind_does(split, signature, has_ids, tmp_path):
    known, new = split
    atlas = built(
        [replace(x, patient=x.patient * has_ids) for x in known.cases], tmp_path, signature
    )
    assert np.mean([answer["vote"] is None for answer in atlas.query(new.cases)]) <= 0.1
    for answer in atlas.query(FOREIGN):
        assert answer["vote"] is answer["probabilities"] is answer["difficulty"] is None
        assert not answer["shares"] and len(answer["neighbours"]) == 5
        assert "nothing in the atlas is like this" in as_text(answer)


def test_a_kind_that_is_added_is_foreign_no_longer(atlas):
    capsule = replace(FOREIGN[1], name="new", label="capsule")
    assert Atlas(atlas).query(capsule)["vote"] is None
    assert building.add(atlas, [capsule]).query(capsule)["vote"] == "capsule"


@pytest.mark.parametrize("signature", ["sift", "features"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_smallest_atlases_answer(cases, count, signature, tmp_path):
    atlas = built(cases[::6][:count], tmp_path, signature)
    answer = atlas.query(cases[0])
    assert answer["vote"] == cases[0].label and answer["probabilities"] is None
    assert len(regions.matched(atlas, cases[0], answer)) == count


@pytest.mark.parametrize("signature", ["sift", pytest.param("features", marks=pytest.mark.slow)])
def test_turned_and_dimmed_frames_find_their_originals(split, signature, tmp_path):
    atlas = building.build(cases := split[0].cases, tmp_path, signature)
    answers = atlas.query([trial.turned_and_dimmed(x, 37 * n) for n, x in enumerate(cases)], 3)
    paths = ([neighbour["path"] for neighbour in answer["neighbours"]] for answer in answers)
    assert np.mean([case.name in own for case, own in zip(cases, paths, strict=True)]) >= 0.95


def spotted(number):
    """Every other case has a small red spot somewhere, which its label alone betrays."""
    rng = RNG(number)
    image = Image.fromarray(rng.integers(60, 200, (24, 24, 3), np.uint8)).resize((192, 192))
    place = rng.uniform(30, 160, 2)
    if number % 2:
        ImageDraw.Draw(image).circle(place[::-1].tolist(), 9, (255, 0, 0))
    label = ("normal", "spot")[number % 2]
    return Case(f"case {number}", label, f"p{number // 12}", np.asarray(image)[None]), place


@pytest.fixture(scope="module")
def spots(tmp_path_factory):
    return built([spotted(n)[0] for n in range(108)], tmp_path_factory.mktemp("spots"), "features")


def test_the_ring_is_round_the_lesion(spots, monkeypatch):
    monkeypatch.setattr(pictures, "ringed", lambda _, place: 192 * place)
    misses = []
    for query, place in map(spotted, range(201, 221, 2)):
        answer = spots.query(query, 1)
        ((yours, theirs),) = regions.matched(spots, query, answer)
        its_place = spotted(int(answer["neighbours"][0]["path"].split()[1]))[1]
        misses += (np.linalg.norm(yours - place), np.linalg.norm(theirs - its_place))
    assert np.mean(np.array(misses) < pictures.RING) >= 0.9


def test_probabilities_are_given_only_for_the_classes_that_they_were_calibrated_on(spots):
    answer = spots.query(spotted(201)[0])
    assert sum(answer["probabilities"].values()) == pytest.approx(1, abs=1e-3)
    assert answer["probabilities"]["spot"] > 0.5 and "Calibrated probability: spot" in as_text(
        answer
    )
    assert "100%" not in as_text(answer | {"probabilities": {"spot": 1.0}})
    grown = building.add(spots.folder, [replace(spotted(300)[0], label="third")])
    assert grown.query(spotted(201)[0])["probabilities"] is None


def test_no_case_is_scored_for_calibration_by_a_fit_that_saw_its_patient(monkeypatch):
    seen, fits = features.describe([spotted(n)[0] for n in range(108)], RANDOM_FEATURES), []

    def encode(tested, learned_from):
        fits.append({one.case.patient for one in tested} & learned_from)
        return np.ones((len(tested), 2))

    monkeypatch.setattr(features, "learn", lambda few, _: {one.case.patient for one in few})
    monkeypatch.setattr(features, "encode", encode)
    calibration.learn_calibration(seen, np.array([one.case.label for one in seen]))
    assert fits == [set()] * calibration.FITS


def test_overconfident_scores_are_calibrated():
    rng, sizes = RNG(0), np.array([70, 20, 10])
    members = rng.choice(3, 6000, p=sizes / 100)
    scores = 4 * (np.eye(3)[members] + rng.normal(size=(6000, 3)))
    fitted = calibration.fitted(scores[:3000], members[:3000], sizes)
    assert calibration_error(special.softmax(scores[3000:], 1), members[3000:]) > 15
    assert calibration_error(calibration.probabilities(scores[3000:], fitted), members[3000:]) < 3


def test_learning_from_patches_leaves_the_callers_random_stream_alone():
    frames, before = (
        [patches.Patches.of(torch.rand(4, 2, 2)) for _ in range(4)],
        torch.get_rng_state(),
    )
    first, second = (patches.learn(frames, np.arange(4) % 2) for _ in range(2))
    np.testing.assert_equal(first, second)
    assert torch.equal(before, torch.get_rng_state())
