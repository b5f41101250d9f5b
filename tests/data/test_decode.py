import io

import numpy as np
import pytest
from PIL import Image

from tide.data.decode import UnreadableImageError, decode, resized
from tide.errors import DataError


def decoded(image, form="PNG", size=48, **options):
    stream = io.BytesIO()
    image.save(stream, form, **options)
    return resized(decode(stream.getvalue(), "frame", size, lambda: 65535), size)


@pytest.mark.parametrize(("mode", "form"), [("RGB", "BMP"), ("RGBA", "PNG"), ("CMYK", "TIFF")])
def test_colour_modes_give_the_same_frame(frames, mode, form):
    assert np.array_equal(
        decoded(Image.fromarray(frames.images[0]).convert(mode), form), frames.images[0]
    )


@pytest.mark.parametrize("mode", ["L", "LA", "P"])
def test_grey_and_palette_become_rgb(frames, mode):
    image = Image.fromarray(frames.images[0]).convert(mode)
    assert np.array_equal(decoded(image), np.asarray(image.convert("RGB")))


@pytest.mark.parametrize("form", ["PNG", "TIFF"])
def test_sixteen_bits_are_scaled_not_clipped(frames, form):
    grey = frames.images[0][..., 1]
    assert np.array_equal(
        decoded(Image.fromarray(grey.astype(np.uint16) * 257), form)[..., 0], grey
    )


def test_exif_rotation_is_applied(frames):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(
        decoded(Image.fromarray(np.rot90(frames.images[0])), exif=exif), frames.images[0]
    )


def test_a_wide_image_gives_its_central_square(frames):
    wide = np.pad(frames.images[0], ((0, 0), (20, 20), (0, 0)), constant_values=255)
    assert np.array_equal(decoded(Image.fromarray(wide)), frames.images[0])


def test_shrinking_is_antialiased():
    stripes = np.tile(np.uint8([0, 255]), (94, 47))
    assert np.ptp(decoded(Image.fromarray(stripes), size=16)[:, 2:-2]) < 10


@pytest.mark.parametrize("side", [7000, 20000])
def test_an_image_past_the_pixel_limit_is_refused(side):
    with pytest.raises(DataError, match="40,000,000 pixels"):
        decoded(Image.new("1", (side, side)))


def test_a_stack_of_pictures_is_not_cut_to_its_first(frames):
    first, second = map(Image.fromarray, frames.images[:2])
    with pytest.raises(UnreadableImageError, match="several pictures"):
        decoded(first, "TIFF", save_all=True, append_images=[second])
