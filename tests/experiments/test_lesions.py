from dataclasses import replace

import numpy as np
import pytest

from tide.data.boxes import phantom_masks, with_lesions_erased
from tide.data.phantom import phantom
from tide.experiments import classification, lesions, pictures
from tide.experiments.run import open_run
from tide.models.lbfcn import LbFcnLight
from tide.models.lesion_finder import LesionFinder, best_patches, frame_scores
from tide.report.auc import table_one
from tide.report.lesions import controls_table, found_lesions

FRAMES, MASKS = phantom(), phantom_masks()


def test_the_phantoms_boxes_hold_its_lesions():
    assert np.array_equal(MASKS.any((1, 2)), FRAMES.targets == 1)
    changes = abs(FRAMES.images.astype(int) - phantom(healed=True).images).max(3)
    assert changes[~MASKS].max() <= 20 < changes[MASKS].max()


def test_erasing_leaves_nothing_of_a_box_and_marks_both_classes():
    spoilt = np.where(MASKS[..., None], 255 - FRAMES.images, FRAMES.images)
    erased = with_lesions_erased(FRAMES, MASKS).images
    assert np.array_equal(with_lesions_erased(replace(FRAMES, images=spoilt), MASKS).images, erased)
    areas = (erased != FRAMES.images).any(3).mean((1, 2))
    assert areas[FRAMES.targets == 0].mean() == pytest.approx(
        areas[FRAMES.targets == 1].mean(), rel=0.2
    )


def test_the_finder_points_at_a_lesion_and_ignores_what_the_whole_frame_has():
    """The first feature marks the lesion's patch; the second, every patch of an abnormal frame."""
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(6, size=(2, 100))
    masks, patches = np.zeros((200, 6, 6), bool), rng.normal(size=(200, 6, 6, 2))
    masks[np.arange(100), rows, columns] = True
    patches[masks, 0] += 8
    patches[:100, ..., 1] += 1
    maps = LesionFinder.taught(patches[::2], masks[::2]).maps(patches)
    assert np.array_equal(best_patches(maps[:100]), (rows, columns))
    assert frame_scores(maps[:100]).mean() > frame_scores(maps[100:]).mean()


def test_a_finder_learns_nothing_from_the_boxes_of_its_test_patients():
    tested = FRAMES.patients >= "phantom-08"
    moved = np.where(tested[:, None, None], MASKS[:, ::-1], MASKS)
    first, second = (
        lesions.teach_finders("stand-in", FRAMES, FRAMES, masks, tested[None]).arrays
        for masks in (MASKS, moved)
    )
    assert np.array_equal(first["weights"], second["weights"])
    alarms = frame_scores(first["maps"][0])[tested & (FRAMES.targets == 0)] > 0
    assert alarms.mean() == pytest.approx(lesions.FALSE_ALARMS, abs=0.03)


def test_the_finder_loses_its_lead_with_the_lesions_and_shows_only_audited_images(
    quick, monkeypatch
):
    monkeypatch.setattr("tide.models.vae.COLLAPSED_KL", -1)
    run = replace(open_run("smoke"), retrain=())
    lesions.record_all(run)
    (table,) = controls_table(run.records())
    assert table.files()["csv"].startswith("judge,auc,auc_erased")
    finder = table.data.set_index("judge").loc["Lesion finder"]
    assert finder["auc"] > 90 and finder["auc_erased"] < finder["auc"] - 15
    (found,) = (record for record in run.records() if record.kind == "lesions")
    sheet = pictures.record_sheet(run, "tide")
    assert np.array_equal(found.pictures["abnormal"], sheet.pictures["abnormal"])
    assert len(found_lesions([found])) == 1


def test_frames_without_boxes_get_a_notice_and_no_table(quick, tree):
    lesions.record_all(run := open_run("smoke", tree))
    assert run.records() == [] and "have boxes" in run.notices[0]


def test_the_classifier_sees_a_pattern_finer_than_a_patch():
    network = LbFcnLight((16, 16), compact=True).eval()
    network.prepare(FRAMES.images, FRAMES.targets)
    grey = np.full((2, 48, 48, 3), 128, np.uint8)
    grey[1, ::2], grey[1, 1::2] = 0, 255
    grey[0, ::2] = 127
    assert np.ptp(network.score(grey)) > 1e-4


def test_the_videos_name_scores_by_how_much_the_classes_keep_to_their_videos(quick):
    run = open_run("smoke")
    rng = np.random.default_rng(0)
    for patients, auc in ((run.frames.labels, 100), (rng.choice(["a", "b"], len(run.frames)), 50)):
        frames = replace(run.frames, patients=patients)
        record = classification.record_baselines(
            replace(run, dataset=replace(run.dataset, frames=frames))
        )
        found = table_one([record])[0].data.set_index("method")["auc"]
        assert found["Video identity alone"] == pytest.approx(auc, abs=8)
