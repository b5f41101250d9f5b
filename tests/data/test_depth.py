import av
import cv2
import numpy as np
import pytest

from tide.atlas.cases import read_cases
from tide.data.reader import read_frames
from tide.data.selection import select


def deep(images, bits):
    return np.round(images * ((2**bits - 1) / 255)).astype(np.uint16)


@pytest.fixture
def pair(frames):
    """A bright frame, and one that is far darker."""
    return np.stack([frames.images[0], frames.images[20] // 8])


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("channels", [[0], [0, 1, 2]])
def test_a_set_is_scaled_as_a_whole(tmp_path, pair, bits, suffix, channels):
    for index, values in enumerate(deep(pair, bits)):
        cv2.imwrite(tmp_path / f"{index}.{suffix}", values[..., channels[::-1]])
    found = read_frames(tmp_path, 48).images
    assert np.array_equal(found, np.broadcast_to(pair[..., channels], pair.shape))


def test_white_text_does_not_darken_twelve_bits(tmp_path, pair):
    values = deep(pair[0, ..., 0], 12)
    values[:2, :20] = 65535
    cv2.imwrite(tmp_path / "0.png", values)
    assert np.array_equal(read_frames(tmp_path, 48).images[0, 2:, :, 0], pair[0, 2:, :, 0])


@pytest.mark.parametrize("stated", ["gray16le", "gray12le"])
def test_deep_videos_are_scaled_as_a_whole(tmp_path, pair, stated):
    (tmp_path / "set" / "ulcer").mkdir(parents=True)
    for index, values in enumerate(deep(pair[..., 0], 12)):
        with av.open(tmp_path / "set" / "ulcer" / f"{index}.mkv", "w") as container:
            stream = container.add_stream("ffv1", 5, width=48, height=48, pix_fmt=stated)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(values, stated)))
            container.mux(stream.encode())
    means = [case.frames.mean() for case in read_cases(tmp_path / "set")[0]]
    assert means == pytest.approx(pair[..., 0].mean((1, 2)), abs=1.5)
    select(tmp_path / "set" / "ulcer" / "0.mkv", 1, tmp_path / "picked")
    assert read_frames(tmp_path / "picked").images.mean() == pytest.approx(means[0], abs=1.5)
