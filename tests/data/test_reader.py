import io
import shutil
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tide.data.datasets import named_frames
from tide.data.frames import take_in_place
from tide.data.layouts import normal_and_abnormal
from tide.data.reader import read_frames
from tide.errors import DataError


@pytest.fixture
def build(tmp_path, frames, save):
    def build_tree(*names):
        for name, image in zip(names, frames.images, strict=False):
            save(tmp_path / "set" / name, image)
        return tmp_path / "set"

    return build_tree


def test_class_folders_with_patients(tree, frames):
    found = read_frames(tree, 48)
    assert (found.digest, found.patients.tolist()) == (frames.digest, frames.patients.tolist())


@settings(derandomize=True, deadline=None)
@given(st.permutations(range(7)), st.integers(0, 7))
def test_taking_in_place_equals_indexing(order, count):
    images = np.arange(7 * 4 * 4 * 3).reshape(7, 4, 4, 3)
    rows = np.array(order)[:count]
    assert np.array_equal(take_in_place(images.copy(), rows), images[rows])


def test_reading_holds_the_frames_once(tmp_path, frames, save):
    for index in range(400):
        save(tmp_path / "normal" / f"{index}.png", frames.images[index % len(frames)])
    tracemalloc.start()
    held = read_frames(tmp_path, 192).images.nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * held


@pytest.mark.parametrize("form", ["zip", "tar", "gztar"])
def test_an_archive_reads_as_its_folder(tree, form):
    archive = shutil.make_archive(tree.with_name("packed"), form, tree.parent, tree.name)
    packed, plain = read_frames(archive), read_frames(tree)
    assert (packed.digest, packed.summary()) == (plain.digest, plain.summary())


def test_clutter_and_upper_case_change_nothing(tree):
    clean = read_frames(tree)
    for name in (
        ".DS_Store",
        "normal/._00.png",
        "normal/Thumbs.db",
        "__MACOSX/normal/a.png",
        "README.md",
    ):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_bytes(b"\0\5\26\7")
    first = next(tree.glob("normal/*/*.png"))
    first.rename(first.with_suffix(".PNG"))
    (tree / "normal" / "loop").symlink_to(tree)
    messy = read_frames(tree)
    assert (messy.digest, messy.summary()) == (clean.digest, clean.summary())


def test_every_file_left_out_is_named(tree, frames, save):
    whole = next(tree.glob("normal/*/*.png")).read_bytes()
    bad = {"normal/cut.png": whole[:200], "normal/empty.jpg": b"", "normal/scan.dcm": b"x"}
    for name, content in bad.items():
        (tree / name).write_bytes(content)
    (tree / "normal" / "gone.png").symlink_to("nowhere")
    save(tree / "loose.png", frames.images[0][::-1])
    found = read_frames(tree)
    assert len(found) == len(frames)
    assert {entry.path for entry in found.skipped} == {*bad, "normal/gone.png", "loose.png"}


def test_an_image_under_two_labels_is_named_twice_and_used_never(tree, frames):
    shutil.copy(next(tree.glob("normal/*/*.png")), tree / "abnormal" / "again.png")
    found = read_frames(tree)
    assert len(found) == len(frames) - 1
    assert ["abnormal and normal" in entry.reason for entry in found.skipped] == [True, True]


@pytest.mark.parametrize("name", ["../x.png", "/x.png", "a/../../x.png", "..\\x.png", "C:/x.png"])
def test_a_zip_entry_outside_its_folder_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, b"")
    with pytest.raises(DataError, match="outside its folder"):
        read_frames(tmp_path / "a.zip")


def test_a_tar_link_outside_its_folder_is_refused(tmp_path):
    link = tarfile.TarInfo("normal/x.png")
    link.type, link.linkname = tarfile.SYMTYPE, "../../elsewhere.png"
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.addfile(link, io.BytesIO())
    with pytest.raises(DataError, match="outside its folder"):
        read_frames(tmp_path / "a.tar")


@pytest.mark.parametrize("form", ["zip", "tar", "gztar"])
def test_an_archive_cut_short_is_an_error(tree, form):
    with open(shutil.make_archive(tree.with_name("cut"), form, tree), "r+b") as archive:  # noqa: PTH123
        archive.truncate(30_001)
    with pytest.raises(DataError, match="damaged"):
        read_frames(archive.name)


@pytest.mark.parametrize(
    ("names", "classes", "patients"),
    [
        (["a/1.png", "b/2.png"], {"a": 1, "b": 1}, 0),
        (["1.png", "2.png"], {"set": 2}, 0),
        (["x/y/a/p1/1.png", "x/y/b/p2/2.png"], {"a": 1, "b": 1}, 2),
        (["train/a/1.png", "test/a/2.png", "test/b/3.png"], {"a": 2, "b": 1}, 0),
        (["p1/normal/1.png", "p1/ulcer/2.png", "p2/normal/3.png"], {"normal": 2, "ulcer": 1}, 2),
        (["normal/p1/1.png", "normal/p2/2.png"], {"normal": 2}, 2),
        (
            ["normal/1.png", "abnormal/ulcer/2.png", "abnormal/polyp/3.png"],
            {"abnormal": 2, "normal": 1},
            0,
        ),
        (["a/0123456789abcdef_1.png", "b/0123456789abcdef_7.png"], {"a": 1, "b": 1}, 1),
        (["a/frame_1.png", "b/frame_7.png"], {"a": 1, "b": 1}, 0),
        (
            ["training/Normal/SEE-AI/1.png", "validation/Erosion/KID/2.png"],
            {"Erosion": 1, "Normal": 1},
            0,
        ),
    ],
)
def test_layouts(build, names, classes, patients):
    found = read_frames(build(*names))
    assert (found.class_counts, found.patient_count) == (classes, patients)


@pytest.mark.parametrize(
    ("classes", "abnormal", "expected"),
    [
        (["Normal", "ulcer", "polyp"], [], {"abnormal": 2, "normal": 1}),
        (["Normal", "ulcer", "polyp"], ["ULCER"], {"abnormal": 1, "normal": 1}),
        (["0", "1", "2"], ["2"], {"abnormal": 1, "normal": 2}),
        (["Normal clean mucosa", "Ulcer", "Pylorus"], [], {"abnormal": 1, "normal": 1}),
    ],
)
def test_which_classes_are_abnormal(build, classes, abnormal, expected):
    found = read_frames(build(*(f"{label}/1.png" for label in classes)))
    assert normal_and_abnormal(found, abnormal).class_counts == expected


@pytest.mark.parametrize(
    ("abnormal", "message"),
    [([], "Say which"), (["c"], "No class"), (["a", "b"], "Expected normal")],
)
def test_unclear_classes_are_an_error(build, abnormal, message):
    with pytest.raises(DataError, match=message):
        normal_and_abnormal(read_frames(build("a/1.png", "b/1.png")), abnormal)


@pytest.mark.parametrize(
    "folders",
    [
        ("inflammatory", "polypoid", "normal-small-bowel", "normal-colon"),
        ("abnormal", "abnormal", "normal", "normal"),
    ],
)
def test_kid_is_chosen_and_cropped_as_the_authors_did(tmp_path, save, folders):
    stems = ("inflammatory1", "polypoid1", "normalsb1", "normalcolon1")
    for shade, (folder, stem) in enumerate(zip(folders, stems, strict=True)):
        framed = np.pad(np.full((320, 320), 10 * shade, np.uint8), 20, constant_values=255)
        save(tmp_path / "kid" / folder / f"{stem}.png", framed)
    save(tmp_path / "kid" / folders[0] / "annotations" / "inflammatory1m.png", framed[::2])
    dataset = named_frames(tmp_path / "kid", 96)
    shades = {
        label: np.unique(dataset.frames.of_class(label).images).tolist()
        for label in ("abnormal", "normal")
    }
    assert (dataset.name, shades) == ("KID", {"abnormal": [0], "normal": [20]})


def test_a_folder_does_not_become_public_by_its_name(tree):
    assert (
        named_frames(tree.rename(tree.with_name("Kvasir-Capsule")), 48).name
        == "Own data: Kvasir-Capsule"
    )


def test_nothing_to_read_is_an_error(tmp_path):
    with pytest.raises(DataError, match="no usable image"):
        read_frames(tmp_path)
    with pytest.raises(DataError, match="does not exist"):
        read_frames(tmp_path / "absent")


def test_a_misspelt_normal_does_not_become_abnormal(build):
    with pytest.raises(DataError, match="nromal"):
        normal_and_abnormal(read_frames(build("normal/1.png", "nromal/1.png", "ulcer/1.png")))


def test_one_class_however_it_is_typed(build):
    names = ("érosion/1.png", "érosion/2.png", "E\u0301rosion./3.png", "normal/4.png")
    assert read_frames(build(*names)).class_counts == {"normal": 1, "érosion": 3}


def test_a_tar_cut_between_two_entries_is_an_error(tree, tmp_path):
    path = tmp_path / "cut.tar"
    with tarfile.open(shutil.make_archive(tmp_path / "cut", "tar", tree)) as archive:
        boundary = archive.getmembers()[-1].offset
    path.write_bytes(path.read_bytes()[:boundary])
    with pytest.raises(DataError, match="cut short"):
        read_frames(path)
