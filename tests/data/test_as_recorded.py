"""Pictures as recorders and hospitals export them."""

import io
from fractions import Fraction

import av
import cv2
import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from tide.atlas.cases import read_case, read_cases
from tide.data.reader import read_frames
from tide.data.selection import select
from tide.data.square import squared
from tide.errors import DataError


def tissue(seed, height, width):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(height, width)), 3)
    return ((0.55 + 0.15 * noise / noise.std()).clip(0, 1)[..., None] * (250, 160, 130)).astype(
        "u1"
    )


def near(first, second, within=6):
    return np.abs(np.asarray(first, int) - second).mean() < within


def recorded(path, frames, codec="mpeg4", prepare=lambda _: None, **options):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, options, bit_rate=8_000_000)
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        prepare(stream)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return path


def selected(source, count=1):
    select(source, count, out := source.with_name("picked"))
    return [np.asarray(Image.open(file)) for file in sorted(out.iterdir())]


@pytest.mark.parametrize("panel", ["black", "navy", "silver"])
@pytest.mark.parametrize("left", [0, 30, 250])
@pytest.mark.parametrize("is_upright", [False, True])
def test_the_square_is_that_of_the_field_of_view(panel, left, is_upright):
    frame, view = Image.new("RGB", (480, 216), panel), Image.new("L", (216, 216))
    for row in range(5):
        ImageDraw.Draw(frame).text((300 if left < 99 else 9, 30 * row), "ID 0000 TEST " * 2, "red")
    ImageDraw.Draw(view).ellipse((0, 0, 215, 215), 255)
    frame.paste(Image.fromarray(tissue(0, 216, 216)), (left, 0), view)
    expected = frame.crop((left, 0, left + 216, 216))
    if is_upright:
        frame, expected = (x.transpose(Image.Transpose.TRANSPOSE) for x in (frame, expected))
    assert near(squared(frame), np.asarray(expected), 8)


@pytest.mark.parametrize("shape", [(216, 384), (592, 576)])
def test_a_centred_field_of_view_keeps_the_middle_exactly(shape):
    pixels, (top, left) = tissue(1, *shape), (np.array(shape) - min(shape)) // 2
    pixels[:, :20] = pixels[:, -24:] = 0
    middle = pixels[top : top + min(shape), left : left + min(shape)]
    assert np.array_equal(squared(Image.fromarray(pixels)), middle)


def test_a_videos_square_stays_put_when_a_frame_goes_dark(tmp_path):
    frames = np.zeros((3, 192, 352, 3), np.uint8)
    frames[:, :, 160:] = tissue(0, 192, 192)
    frames[2, :, 280:] = 0
    case = read_case(recorded(tmp_path / "panel.mp4", frames))
    assert near(case.frames, frames[:, :, 160:], 8)


@pytest.mark.parametrize("stored", [(96, 80), (64, 160)])
def test_pixels_that_are_not_square_are_stretched(tmp_path, stored):
    shown = Image.fromarray(tissue(0, 96, 160))

    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(160 * stored[0], 96 * stored[1])

    frames = [np.asarray(shown.resize(stored[::-1]))] * 2
    assert near(shown, selected(recorded(tmp_path / "v.mp4", frames, prepare=prepare))[0])


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_video_is_turned_and_mirrored_as_its_flag_says(tmp_path, turns, is_mirrored):
    picture = tissue(0, 64, 96)
    path = recorded(tmp_path / "v.mp4", [picture] * 2)
    # MP4 keeps the matrix in the track's header: (x, y) is shown at (x, y) @ matrix.
    matrix = np.linalg.matrix_power([[0, 1], [-1, 0]], turns) @ np.diag([1 - 2 * is_mirrored, 1])
    content = bytearray(path.read_bytes())
    start = content.index(b"tkhd") + 44
    content[start : start + 24] = (np.c_[matrix, [0, 0]] << 16).astype(">i4").tobytes()
    path.write_bytes(content)
    turned = np.rot90(picture, -turns)
    assert near(turned[:, ::-1] if is_mirrored else turned, selected(path)[0])


def test_an_interlaced_video_has_no_combs(tmp_path):
    scene, frames = tissue(0, 96, 256), []
    for start in range(0, 96, 16):
        frames.append(scene[:, start : start + 128].copy())
        frames[-1][1::2] = scene[1::2, start + 8 : start + 136]

    def combs(picture):
        return np.abs(np.diff(picture.astype(int), axis=0)).mean()

    found = selected(recorded(tmp_path / "v.mpg", frames, "mpeg2video", flags="+ildct+ilme"), 6)
    assert max(map(combs, found)) < 2 * combs(scene) < combs(frames[0]) / 2


@pytest.mark.parametrize("kind", ["grey", "colour", "12-bit grey", "12-bit colour"])
def test_a_tiff_of_several_pages_is_a_video(tmp_path, kind):
    pages = np.stack([tissue(seed, 192, 192) for seed in range(3)])
    pages = pages[..., :1].repeat(3, 3) if "grey" in kind else pages
    stored = pages.astype(np.uint16) * 16 if "12" in kind else pages
    (tmp_path / "set" / "ulcer").mkdir(parents=True)
    path = tmp_path / "set" / "ulcer" / "stack.tif"
    cv2.imwritemulti(str(path), list(stored[..., 0] if "grey" in kind else stored[..., ::-1]))
    (case,), skipped = read_cases(tmp_path / "set")
    assert near(pages, case.frames, 1) and not skipped
    assert near(pages, read_case(path).frames, 1) and near(pages, selected(path, 3), 1)


def test_floating_point_colours_are_read_or_their_range_is_named(tmp_path):
    picture = tissue(0, 48, 48)
    for name, white in (("unit", 255), ("large", 1)):
        values = (picture[..., ::-1] / white).astype(np.float32)
        cv2.imwrite(str(tmp_path / f"{name}.tif"), values, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    found = read_frames(tmp_path, 48)
    assert np.array_equal(found.images, [picture]) and "outside 0 to 1" in found.skipped[0].reason


def exported(path, pixels, patient="MRN-4400017", kind="RGB", bits=8, as_jpeg=False):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    dataset.PatientID, dataset.PatientName = patient, "Doe^Jane"
    dataset.set_pixel_data(pixels, kind, bits)
    if as_jpeg:
        Image.fromarray(pixels).save(stream := io.BytesIO(), "JPEG", quality=95, subsampling=0)
        dataset.PixelData = pydicom.encaps.encapsulate([stream.getvalue()])
        dataset.PhotometricInterpretation = "YBR_FULL"
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGBaseline8Bit
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize("name", ["a.dcm", "IM0001", "1.2.840.17"])
@pytest.mark.parametrize("kind", ["RGB", "JPEG", "MONOCHROME1", "MONOCHROME2"])
def test_a_dicom_file_gives_the_picture_that_a_viewer_shows(tmp_path, name, kind):
    picture = tissue(0, 48, 48)
    if kind.startswith("MONO"):
        picture, values = picture[..., :1].repeat(3, 2), picture[..., 0].astype(np.uint16) * 16
        exported(tmp_path / name, 4095 - values if "1" in kind else values, kind=kind, bits=12)
    else:
        exported(tmp_path / name, picture, as_jpeg=kind == "JPEG")
    assert near(picture, read_frames(tmp_path, 48).images[0], 2)


def test_dicom_ids_group_the_frames_and_no_tag_comes_out(tmp_path):
    filed = {
        "normal/a": "4400017",
        "ulcer/b": "04400017",
        "ulcer/c": "5500",
        "ulcer/d": "Anonymous",
    }
    for seed, (folder, patient) in enumerate(filed.items()):
        exported(tmp_path / "set" / folder / "x.dcm", tissue(seed, 48, 48), patient)
        exported(tmp_path / "flat" / f"{folder}.dcm", tissue(seed, 48, 48), patient)
    for source, count in (("set", 3), ("flat", 2)):
        found = read_frames(tmp_path / source)
        assert found.patient_count == count and found.patients[0] == found.patients[1]
    select(tmp_path / "flat", 4, tmp_path / "picked")
    assert read_frames(tmp_path / "picked").patient_count == 2
    written = b"".join(bytes(x) + x.read_bytes() for x in (tmp_path / "picked").rglob("*.*"))
    assert not any(tag in written + found.describe().encode() for tag in (b"Doe", b"4400017"))


def test_a_dicom_file_of_several_frames_is_a_video(tmp_path):
    frames = np.stack([tissue(seed, 192, 192) for seed in range(3)])
    path = exported(tmp_path / "set" / "ulcer" / "clip.dcm", frames)
    (case,), _ = read_cases(tmp_path / "set")
    assert np.array_equal(case.frames, frames) and case.patient.startswith("dicom-")
    assert np.array_equal(selected(path, 3), frames)


def test_a_damaged_dicom_file_is_named(tmp_path):
    path = exported(tmp_path / "a.dcm", tissue(0, 48, 48))
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(DataError, match=r"a\.dcm \(unreadable: pydicom cannot decode"):
        read_frames(tmp_path)
