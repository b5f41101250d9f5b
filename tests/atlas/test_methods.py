import shutil
from dataclasses import replace
from functools import partial
from hashlib import md5
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path, PurePosixPath
from threading import Thread

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.metrics.pairwise import additive_chi2_kernel

from tide.atlas import evaluation, mosaic, sift, similarity, words
from tide.atlas.building import labels_and_patients
from tide.atlas.difficulty import Context, learn_difficulty
from tide.atlas.filters import band_pass
from tide.atlas.registration import register
from tide.atlas.search import ChiSquared, balance, chi_squared_terms, nearest
from tide.atlas.semantics import learn_concept, semantic_signatures
from tide.atlas.signatures import standardised
from tide.data.fibre_phantom import TISSUES
from tide.errors import UnavailableError
from tide.experiments.atlas import stand_ins
from tide.experiments.atlas.perception import permutation_p
from tide.experiments.atlas.retrieval import disturb
from tide.experiments.atlas.tracking import known_motion

RNG = np.random.default_rng


def test_disks_stay_inside_the_field_of_view_and_off_the_logo(cases):
    assert not cases[0].in_view[4:10, 4:24].any()
    for scale in sift.SCALES:
        centres = sift.grid(cases[0].in_view, scale)
        assert len(centres) > 200
        assert np.hypot(*(centres - 95.5).T).max() + sift.radius(scale) < 95


def test_a_descriptor_ignores_brightness_and_quarter_turns(cases):
    grey, centres = cases[0].grey()[0, :191, :191], np.array([[95, 95], [60, 80], [120, 70]])
    plain = sift.sift(grey, centres, 1).astype(int)
    turned = sift.sift(np.rot90(grey).copy(), np.c_[190 - centres[:, 1], centres[:, 0]], 1)
    assert np.abs(sift.sift(0.4 * grey + 90, centres, 1) - plain).max() <= 1
    assert np.abs(turned - plain).max() <= 2 < np.abs(plain[0] - plain[1]).mean()


def test_disturbed_images_stay_near_their_originals(cases):
    rows = disturb(stand_ins.StandIn("", cases)).facts["rows"]
    assert max(row["relative_distance"] for row in rows) < 0.35


@pytest.mark.parametrize("label", TISSUES)
def test_known_motion_is_found_within_half_a_pixel(label):
    case, truth = known_motion(label)
    track = register(case.grey(), case.in_view)
    assert len(track.members()) == 1
    assert np.linalg.norm(np.diff(track.positions - truth, axis=0), axis=1).max() < 0.5


def test_a_lost_track_starts_a_piece_and_no_frame_vanishes(cases):
    parts = [cases[0].frames, np.zeros_like(cases[0].frames[:1]), cases[-1].frames]
    case = replace(cases[0], frames=np.concatenate(parts))
    track = register(case.grey(), case.in_view)
    assert track.pieces.tolist() == [0, 0, 0, 1, 2, 2, 2]
    assert track.confidence[4] < 0.4 < track.confidence[5]


def test_lingering_does_not_change_a_signature():
    case = known_motion("normal")[0]
    resting = case.frames[0] + RNG(0).normal(0, 12, (30, 192, 192, 1))
    lingering = replace(
        case, frames=np.concatenate([resting.clip(0, 255).astype(np.uint8), case.frames])
    )
    plain, longer = (words.implicit_bag(c)[0] for c in (case, lingering))
    assert len(longer.weights) > 2 * len(plain.weights)
    assert longer.weights.sum() == pytest.approx(plain.weights.sum(), rel=0.1)


def test_refinement_undoes_a_bend(cases):
    mask = cases[0].in_view
    target, (y, x) = band_pass(cases[0].grey()[0], mask, 1, 8), np.indices(mask.shape)
    bent = ndimage.map_coordinates(target, [y + 3 * np.sin(x / 50), x + 0.04 * (y - 96)], order=1)
    flow, inner = (
        mosaic.bend(bent, target, mask, np.zeros((2, 48, 48), np.float32)),
        sift.depth(mask) > 12,
    )
    assert (mosaic.warp(bent[None], flow)[0] - target)[inner].std() < 0.4 * (bent - target)[
        inner
    ].std()


@given(st.integers(1, 1200), st.integers(1, 20))
def test_the_neighbours_are_the_exact_ones(count, k):
    rows = RNG(count).multinomial(60, np.ones(30) / 30, count + 1) / 60
    exact = -additive_chi2_kernel(rows[:1], rows[1:])[0] / 2
    found = nearest(ChiSquared(rows[1:]).distances(rows[0]), k)
    assert exact[found.places] == pytest.approx(np.sort(exact)[:k], abs=1e-6)
    assert chi_squared_terms(rows[0], rows[1:]).sum(1) == pytest.approx(exact)


def test_nothing_learned_or_retrieved_belongs_to_the_test_patient(cases):
    patients, seen = labels_and_patients(cases)[1], []
    plain = standardised(list)
    spy = replace(
        plain,
        learn=lambda rows, labels: seen.append(set(np.ravel(rows))) or plain.learn(rows, labels),
    )
    numbers = np.unique(patients, return_inverse=True)[1]
    votes = evaluation.knn_votes(spy, numbers[:, None], patients, patients)  # each its own class
    assert seen == [{1, 2}, {0, 2}, {0, 1}]
    assert not votes[:, np.arange(len(cases)), numbers].any()


def test_a_balanced_vote_discounts_the_larger_class():
    assert balance(np.array([0.75, 0.25]), np.array([90, 10])) == pytest.approx([0.25, 0.75])


def test_a_class_of_few_patients_is_named():
    assert evaluation.thin_classes(np.array(list("aaabbb")), np.array(list("123112"))) == ["b"]


def test_distance_learning_finds_the_word_that_raters_use():
    vectors, (first, second) = RNG(0).random((60, 10)), np.triu_indices(60, 1)
    simulated = similarity.Ratings.of(first, second, -abs(vectors[first, 3] - vectors[second, 3]))
    weights = similarity.learn_weights(
        chi_squared_terms(vectors[first], vectors[second]), simulated.very_similar
    )
    assert weights[3] > 5 * np.delete(weights, 3).max()
    tested = np.arange(60) % 3 == 0
    assert not {*np.r_[simulated.among(tested)[:2]]} & {*np.r_[simulated.among(~tested)[:2]]}


def test_sparse_recall_counts_both_directions():
    distances = abs(np.subtract.outer(*[np.array([0, 1, 3, 7.0])] * 2))
    ratings = similarity.Ratings.of(np.array([0, 2, 0]), np.array([1, 3, 3]), np.array([2, 2, -2]))
    assert similarity.sparse_recall(distances, ratings, np.ones(4, bool), 3).tolist() == [
        75,
        75,
        100,
    ]


def test_a_concept_follows_its_words():
    histograms, present = RNG(0).random((80, 10)), np.arange(80) % 2 == 0
    histograms[present, 2] += 1
    scores = semantic_signatures(histograms, learn_concept(histograms[:40], present[:40])[None])[
        40:, 0
    ]
    assert scores[present[40:]].mean() == pytest.approx(0.75, abs=0.1)
    assert scores[~present[40:]].mean() == pytest.approx(0.25, abs=0.1)


def test_a_case_between_the_classes_is_the_harder():
    context = Context(np.repeat([[0.9, 0.1], [0.1, 0.9]], 6, axis=0), np.repeat(["a", "b"], 6))
    assert (
        context.attributes(np.array([0.5, 0.5])) > context.attributes(np.array([0.88, 0.12]))
    ).all()


def test_difficulty_is_robust_and_its_test_can_fail():
    attributes = RNG(0).random((40, 2))
    rates = attributes @ [0.5, 0.2] + RNG(1).normal(0, 0.01, 40)
    assert learn_difficulty(attributes, np.r_[5, rates[1:]]) == pytest.approx(
        [0, 0.5, 0.2], abs=0.03
    )
    assert (
        permutation_p(attributes[:, 0], rates)
        < 0.001
        < 0.05
        < permutation_p(RNG(2).random(40), rates)
    )


def test_clips_are_cut_by_the_rule():
    numbers = [*range(7), *(n for start in range(100, 700, 100) for n in range(start, start + 30))]
    clips = stand_ins.cut_clips(PurePosixPath(f"Ulcer/{'a' * 16}_{n}.jpg") for n in numbers)
    assert [(clip[0].stem[-3:], len(clip)) for clip in clips] == [
        (f"{n}00", 8) for n in range(1, 5)
    ]


@pytest.mark.parametrize(
    ("download", "message"), [(False, "no download was asked"), (True, "cannot be fetched")]
)
def test_absent_tiles_say_how_to_get_them(download, message):
    with pytest.raises(UnavailableError, match=f"{message}.*tiles.zip"):
        stand_ins.kather(download)


def test_tiles_are_downloaded_checked_and_read_as_grey(tmp_path, monkeypatch, frames, save):
    for number, folder in enumerate(("01_TUMOR", "02_STROMA")):
        name = f"1A_CRC-Prim-HE-0{number}_009.tif_Row_1_Col_1.tif"
        save(tmp_path / "tiles" / "Kather_tiles" / folder / name, frames.images[number])
    archive = Path(shutil.make_archive(tmp_path / "served", "zip", tmp_path / "tiles"))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(
            stand_ins, "KATHER_URL", f"http://127.0.0.1:{server.server_port}/served.zip"
        )
        with pytest.raises(UnavailableError, match="wrong checksum"):
            stand_ins.kather(download=True)
        monkeypatch.setattr(
            stand_ins, "KATHER_CHECKSUM", f"md5:{md5(archive.read_bytes()).hexdigest()}"
        )
        first, second = stand_ins.kather(download=True).cases
        server.shutdown()
    assert (first.label, second.patient) == ("01_TUMOR", "crc-prim-he-01")
    assert not np.ptp(first.frames, axis=-1).any()
