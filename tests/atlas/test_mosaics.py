from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from tide.atlas import registration
from tide.atlas.cases import Case
from tide.atlas.mosaic import mosaic
from tide.atlas.registration import register
from tide.data.fibre_phantom import fibre_video
from tide.errors import DataError


def scene(height, width, seed=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(height, width)), 2)
    return (140 + 30 * noise / noise.std()).clip(0, 255).astype(np.uint8)[..., None].repeat(3, 2)


def fused(frames, folder, save):
    for index, frame in enumerate(frames):
        save(folder / "frames" / f"{index}.png", frame)
    track = mosaic(folder / "frames", folder / "mosaic.png")
    return track, Image.open(folder / "mosaic.png")


@pytest.mark.parametrize(("width", "step", "upright"), [(320, 224, False), (250, 120, True)])
def test_a_mosaic_shows_all_of_a_scene_that_wide_frames_cross(width, step, upright, tmp_path, save):
    strip = scene(180, 2 * step + width)
    frames = [strip[:, n * step : n * step + width] for n in range(3)]
    if upright:
        strip, *frames = (x.swapaxes(0, 1) for x in (strip, *frames))
    track, picture = fused(frames, tmp_path, save)
    assert len(track.members()) == 1
    assert picture.width / picture.height == pytest.approx(strip.shape[1] / len(strip), rel=0.02)
    drawn = np.asarray(picture.resize(strip.shape[1::-1]))
    assert np.corrcoef(drawn.ravel(), strip.ravel())[0, 1] > 0.9


def test_a_panel_beside_the_picture_stays_out_of_the_mosaic(tmp_path, save):
    strip, panel = scene(180, 400), np.full((180, 90, 3), (0, 0, 200), np.uint8)
    frames = [np.hstack([panel, strip[:, left : left + 240]]) for left in (0, 80, 160)]
    picture = np.asarray(fused(frames, tmp_path, save)[1]).astype(int)
    assert picture.shape[1] / len(picture) == pytest.approx(400 / 180, rel=0.03)
    assert (picture[..., 2] - picture[..., 0]).max() < 20


def test_a_sliver_is_refused(tmp_path, save):
    with pytest.raises(DataError, match="8 to 1"):
        fused([scene(20, 900)], tmp_path, save)


def test_a_faint_match_that_stands_out_is_followed():
    video = fibre_video("carcinoma", 8, seed=1)
    noise = np.random.default_rng(0).normal(0, 150, video.frames.shape[:3])[..., None]
    frames = (video.frames + noise * (video.frames > 0)).clip(0, 255).astype(np.uint8)
    track = register(Case("", "", "", frames).grey(), Case("", "", "", video.frames).in_view)
    assert track.confidence.max() < registration.AMPLE_CONFIDENCE and not track.pieces.any()
    assert abs(np.diff(track.positions - video.positions, axis=0)).max() < 1


def test_a_track_goes_on_after_spoiled_frames(cases):
    video, stray = fibre_video("carcinoma", 6, seed=2), cases[0].frames[:1]
    case = replace(
        cases[0], frames=np.concatenate([video.frames[:3], *[stray] * 5, video.frames[3:]])
    )
    track = register(case.grey(), case.in_view)
    assert track.pieces.tolist() == [0] * 3 + [1] * 5 + [0] * 3
    assert abs(np.diff(track.positions[track.members()[0]] - video.positions, axis=0)).max() < 0.5


def test_unrelated_frames_are_never_joined():
    case = Case("", "", "", np.stack([scene(192, 192, seed) for seed in range(25)]))
    assert len(register(case.grey(), case.in_view).members()) == 25
