from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tide.atlas.atlas import Atlas
from tide.data.overlays import find_overlays, masked
from tide.data.phantom import phantom
from tide.study.atlas_kits import Gallery

SCENES = phantom(videos=48, length=1, size=96)
FRAMES = replace(SCENES, patients=(np.arange(48) // 8).astype(str))
NAMES = ["DOE, J.", "MUSTERMANN M.", "LI W. 1961"]


def written_on(frames, chosen, place, colour):
    images = frames.images.copy()
    for index in np.flatnonzero(chosen):
        image = Image.fromarray(images[index])
        text = f"{NAMES[index // 8 % 3]}\n2021-03-{index:02}"
        ImageDraw.Draw(image).text(place, text, fill=colour, font_size=9)
        images[index] = image
    return replace(frames, images=images)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    ("chosen", "place", "colour"),
    [
        (np.ones(48, bool), (2, 2), "white"),
        (np.ones(48, bool), (15, 60), "black"),
        (FRAMES.patients == "1", (10, 35), "white"),
    ],
)
def test_planted_text_is_masked(chosen, place, colour, known):
    planted = written_on(
        FRAMES if known else replace(FRAMES, patients=np.full(48, "")), chosen, place, colour
    )
    mask = find_overlays(planted)
    left = masked(planted, mask).images.astype(int) - masked(FRAMES, mask).images
    assert np.abs(left).max() < 40
    assert mask.mean() < 0.35


def test_a_mark_on_the_border_of_one_frame_is_masked():
    images = FRAMES.images.copy()
    images[5, 1:4, 1:4] = 255
    assert find_overlays(replace(FRAMES, images=images))[1:4, 1:4].all()


@pytest.mark.parametrize("frames", [FRAMES, phantom(size=96), phantom(), FRAMES[:2]])
def test_clean_frames_are_left_alone(frames):
    assert not find_overlays(frames).any()


def test_a_fibre_pattern_is_not_text_but_a_logo_is(atlas):
    mask = Gallery(Atlas(atlas)).overlays
    assert mask[4:10, 4:23].all() and mask.mean() < 0.03
