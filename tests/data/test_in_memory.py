import numpy as np
import pytest
from PIL import Image

from tide.atlas.cases import read_case
from tide.data.reader import as_frames, native_sides, read_frames
from tide.errors import DataError

WIDE = np.random.default_rng(0).integers(0, 256, (12, 40, 56, 3), np.uint8)


@pytest.mark.parametrize("pixels", [WIDE, WIDE[..., 0]], ids=["colour", "grey"])
@pytest.mark.parametrize("form", [np.asarray, list, lambda a: [Image.fromarray(x) for x in a]])
def test_pictures_read_as_their_files_do(tmp_path, save, pixels, form):
    for index, picture in enumerate(pixels):
        save(tmp_path / "frames" / f"{index:02}.png", picture)
    given = read_frames(form(pixels), 24)
    assert (given.digest, given.patient_count) == (read_frames(tmp_path, 24).digest, 0)
    assert np.array_equal(read_case(form(pixels)).frames, read_case(tmp_path / "frames").frames)
    assert np.array_equal(read_case(form(pixels)[0]).frames, read_case(tmp_path).frames[:1])


def test_a_pil_image_is_turned_upright_and_left_as_it_was():
    image = Image.fromarray(WIDE[0, :, :40])
    image.getexif()[0x0112] = 3
    assert np.array_equal(read_frames([image], 40).images[0], WIDE[0, ::-1, 39::-1])
    assert np.array_equal(image, WIDE[0, :, :40])


def test_a_mapping_gives_classes_by_the_rules_for_folders():
    given = {"ulcer": WIDE[:3], "Ulcer": WIDE[3:4], "normal": WIDE[[0, 4]], "NA": WIDE[5:6]}
    found = read_frames(given)
    assert found.class_counts == {"normal": 1, "ulcer": 3}
    assert [entry.path for entry in found.skipped] == ["NA/000000", "normal/000000", "ulcer/000000"]


def test_only_square_arrays_of_one_size_keep_it():
    squares = WIDE[:, :, :40]
    assert np.array_equal(as_frames(squares).images, squares)
    assert as_frames({"a": list(squares)}).size == 40
    assert as_frames(squares, 24).size == 24
    assert as_frames(WIDE).size == as_frames([squares[0], squares[1, :20, :20]]).size == 96
    assert min(native_sides([WIDE[0], Image.new("RGB", (30, 50))])) == 30


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (WIDE / 255, "uint8.*float64"),
        (WIDE.transpose(0, 3, 1, 2), r"got \(3, 40, 56\)"),
        (WIDE[0, :, :, :2], r"got \(40, 56, 2\)"),
        (WIDE[None], r"got \(12, 40, 56, 3\)"),
        (WIDE[:, :0], r"got \(0, 56, 3\)"),
        (["a.png"], "got str"),
        ({"normal": "a-folder"}, "got str"),
        (None, "got NoneType"),
        ([Image.new("I;16", (8, 8))], "8 bits"),
        ([], "no usable image"),
    ],
)
def test_what_is_no_picture_is_an_error(given, message):
    with pytest.raises(DataError, match=message):
        as_frames(given)
