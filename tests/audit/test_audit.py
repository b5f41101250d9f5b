from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage

from tide.audit import shortlist, teaching
from tide.audit.describer import GIST, shipped_describer
from tide.audit.index import LEAST_THRESHOLD, Audit, Descriptions
from tide.audit.light import light_of
from tide.data.phantom import phantom
from tide.experiments.disguises import KNOWN, NEW, blur, disguised
from tide.models.base import to_floats
from tide.models.trainer import fit_network


def textures(count, seed):
    """Blobs at two scales: unlike anything that the audit was taught on."""
    noise = np.random.default_rng(seed).normal(size=(2, count, 96, 96))
    field = sum(
        k * ndimage.gaussian_filter(n, 2 * k, axes=(1, 2))
        for k, n in zip((1, 3), noise, strict=True)
    )
    return ((0.55 + 0.15 * field / field.std()).clip(0.1, 1)[..., None] * (250, 160, 130)).astype(
        "u1"
    )


SEEN, OTHERS = textures(60, 0), textures(40, 1)


@pytest.fixture(scope="module")
def audit():
    return Audit.of(SEEN)


@pytest.mark.parametrize("disguise", KNOWN)
def test_a_disguised_copy_finds_its_frame(audit, disguise):
    matches = audit.match(disguised(SEEN[:10], disguise, OTHERS))
    assert ((matches.nearest == range(10)) & (matches.similarity >= audit.threshold)).sum() >= 9


def test_most_copies_are_found_under_changes_that_it_was_not_made_for(audit):
    copies = np.concatenate([disguised(SEEN[:5], disguise, OTHERS) for disguise in NEW])
    assert audit.flags(copies).mean() >= 0.85


@pytest.mark.parametrize("size", [32, 224])
def test_a_copy_is_found_at_another_size(audit, size):
    copies = ndimage.zoom(SEEN[:4], (1, size / 96, size / 96, 1), order=1)
    assert audit.flags(copies).all()


def test_a_frame_is_found_in_a_blend_of_three_as_a_vae_draws(audit):
    blends = (SEEN[:20] / 3 + OTHERS[:20] / 3 + OTHERS[20:] / 3).astype(np.uint8)
    matches = audit.match(blends)
    assert ((matches.nearest == range(20)) & (matches.similarity >= audit.threshold)).sum() >= 18


def test_other_patients_pass(audit):
    assert not audit.flags(np.concatenate([OTHERS, blur(OTHERS, 4)])).any()


def test_scenes_that_all_look_alike_raise_the_threshold():
    scenes = phantom(videos=80, length=1, size=96).images
    audit = Audit.of(scenes[:40])
    assert audit.threshold > LEAST_THRESHOLD and audit.flags(scenes[40:]).mean() <= 0.05
    assert audit.flags(np.rot90(scenes[:40], axes=(1, 2))).all()


@pytest.mark.parametrize(
    "again",
    [lambda x: x, lambda x: x[:, ::-1], lambda x: np.roll(x, 2, axis=1), lambda x: blur(x, 1)],
)
def test_frames_filed_twice_do_not_raise_the_threshold(audit, again):
    assert Audit.of(np.concatenate([SEEN, again(SEEN)])).threshold <= audit.threshold


def test_a_mark_on_every_frame_is_not_what_matches():
    marked = np.concatenate([SEEN, OTHERS])
    marked[:, 10:46, 10:86:4] = 255
    audit = Audit.of(marked[:60])
    assert not audit.flags(marked[60:]).any() and audit.flags(marked[:10]).all()


def test_a_match_does_not_depend_on_the_batch(audit):
    images = np.concatenate([OTHERS[:12], SEEN[:8, ::-1]])
    together, alone = audit.match(images), audit.match(images[11:13])
    assert np.allclose(alone.similarity, together.similarity[11:13], atol=1e-3)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_matches_nothing(audit, level):
    blank = np.full((1, 96, 96, 3), level, np.uint8)
    assert audit.match(blank).similarity[0] < audit.threshold
    assert not Audit.of(blank).flags(SEEN[:2]).any()


def test_the_description_is_blind_to_flips_and_quarter_turns():
    views = np.stack([SEEN[0], SEEN[0, ::-1], np.rot90(SEEN[0]), SEEN[1]])
    whole = shipped_describer()(light_of(to_floats(views)))[0][:, 0]
    assert (whole[1:3] @ whole[0]).min() > 0.999 > 0.7 > whole[3] @ whole[0]


def test_searching_some_cells_finds_what_searching_all_does(monkeypatch):
    random = torch.Generator().manual_seed(0)
    gists = torch.nn.functional.normalize(torch.randn(400, 10, GIST, generator=random), dim=2)
    asked = gists[::10] + 0.03 * torch.randn(40, 10, GIST, generator=random)
    monkeypatch.setattr(shortlist, "CELL", 40)
    cells = shortlist.Shortlist(gists)
    assert len(cells.cells) > 3 * shortlist.PROBED
    assert cells.nearest(asked, 5)[:, 0].tolist() == list(range(0, 400, 10))


def test_a_stored_index_gives_the_same_matches(audit):
    restored = Audit(Descriptions.of_arrays(audit.frames.arrays()))
    assert np.array_equal(restored.match(OTHERS[:4]), audit.match(OTHERS[:4]))


@pytest.mark.slow
def test_teaching_lowers_the_loss():
    schedule = replace(teaching.SCHEDULE, batch=12, steps=30, window=10)
    history = fit_network(teaching.Lessons, SEEN, schedule)[1]
    assert history[-1]["loss"] < history[0]["loss"] - 0.3
