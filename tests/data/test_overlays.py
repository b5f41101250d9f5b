import os
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tide.atlas.atlas import Atlas
from tide.data import fixed_marks
from tide.data.lettering import NO_BOXES, mask_of, text_in, text_of
from tide.data.overlays import Overlays
from tide.data.phantom import phantom
from tide.data.reader import read_frames
from tide.study.atlas_kits import Gallery

SCENES = phantom(videos=24, length=1, size=96)
FRAMES = replace(SCENES, patients=(np.arange(24) // 12).astype(str))
LARGE = phantom(videos=1, length=1, size=224).images[0]
UNREAD = [NO_BOXES] * len(FRAMES)


@pytest.mark.parametrize(
    ("text", "centre", "angle", "colour", "size"),
    [
        ("DOE JANE", (112, 112), 0, "white", 18),
        ("DOE JANE 1961", (9, 112), 90, "white", 16),
        ("4400017", (150, 214), 180, "yellow", 14),
        ("Mustermann", (100, 150), 37, "black", 20),
        ("1961-03-12", (190, 100), 250, "cyan", 12),
        ("LI WU", (112, 40), 305, "blue", 26),
    ],
)
def test_text_is_found_in_a_single_frame(write_on, text, centre, angle, colour, size):
    written, ink = write_on(LARGE, text, centre, angle, colour, size)
    mask = mask_of(text_in([written])[0], 224)
    assert mask[ink].all() and mask.mean() < 0.2


def test_text_too_small_to_survive_resizing_is_found_in_the_file(write_on, save, tmp_path):
    large = np.asarray(Image.fromarray(LARGE).resize((640, 640)))
    written, ink = write_on(large, "DOE JANE 1961", (200, 420), 0, "white", 14)
    save(tmp_path / "ulcer" / "wide.jpg", np.pad(written, ((0, 0), (80, 80), (0, 0))))
    frames = read_frames(tmp_path, 32)
    assert mask_of(text_of(frames, tmp_path)[0], 640)[ink].all()
    assert not len(text_of(frames, frames)[0])
    given = [Image.open(next(tmp_path.rglob("*.*")))]
    assert mask_of(text_of(read_frames(given, frames.size), given)[0], 640)[ink].all()


def test_the_ocr_reports_to_nobody():
    text_in([LARGE])
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize("frames", [FRAMES, phantom(4, 8), FRAMES[:2]])
def test_clean_frames_are_left_alone(frames):
    overlays = Overlays.of(frames, text_in(frames.images))
    assert not len(overlays.found) and not overlays.marks.any()


def test_hidden_pixels_owe_nothing_to_the_text(write_on):
    images = np.stack(
        [write_on(SCENES.images[0], t, (48, 60), 0, "white", 11)[0] for t in ("DOE", "ROE")]
    )
    boxes = text_in(images[:1]) * 2
    overlays = Overlays.of(replace(FRAMES[:2], images=images), boxes)
    assert np.array_equal(overlays.hidden(images[0], 0), overlays.hidden(images[1], 1))


def test_text_that_was_missed_in_one_frame_is_hidden_there_too():
    box = np.array([[[0.2, 0.2], [0.6, 0.2], [0.6, 0.3], [0.2, 0.3]]])
    overlays = Overlays.of(FRAMES, [NO_BOXES, *[box] * 6, *UNREAD[7:]])
    assert overlays.found.tolist() == list(range(12))  # that patient's frames, and no others


def scribbled(images):
    """A mark that no OCR can read, such as a signature."""
    sheet = Image.new("1", (96, 96))
    ImageDraw.Draw(sheet).line([(20 + 4 * i, 60 + 7 * (i * i % 3)) for i in range(12)], 1)
    images, ink = images.copy(), np.array(sheet)
    images[:, ink] = 255
    return images, ink


def test_a_fixed_mark_needs_no_reading():
    images, ink = scribbled(FRAMES.images)
    text = Overlays.of(replace(FRAMES, images=images), UNREAD).text(0)
    assert text[ink].all() and text.mean() < 0.2


@pytest.mark.parametrize("opacity", [1, 0.15])
def test_a_mark_or_its_ghost_is_found_among_generated_images(opacity):
    clean = phantom(videos=64, length=1, size=96).images
    marked, ink = scribbled(clean)
    assert fixed_marks.in_generated(opacity * marked + (1 - opacity) * clean)[ink].all()


def test_a_mark_on_the_border_of_one_frame_is_masked():
    images = FRAMES.images.copy()
    images[5, 1:4, 1:4] = 255
    assert Overlays.of(replace(FRAMES, images=images), UNREAD).marks[1:4, 1:4].all()


def test_a_fibre_pattern_is_not_text_but_a_logo_goes(atlas):
    gallery = Gallery(Atlas(atlas))
    gallery.draw(0)
    before, text, after = (pictures[0] for pictures in gallery.masked())
    assert before[4:10, 4:23].any() and not after[4:10, 4:23].any() and text.mean() < 0.03


def test_a_line_along_the_rim_of_every_frame_is_no_mark():
    images = FRAMES.images.copy()
    images[:, 1, 20:76, 2] = 200
    assert not fixed_marks.in_frames(images).any()
