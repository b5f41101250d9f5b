import shutil

import numpy as np
import pytest

from tide.atlas.cases import SIDE, read_cases
from tide.data.reader import read_frames
from tide.errors import DataError

PICTURES = np.random.default_rng(0).integers(0, 256, (7, 32, 32, 3), np.uint8)
ROWS = """path,label,patient
ulcer/p1/0.png,ulcer,p1
ulcer/p1/0.png,ulcer,p1
ulcer/p2/1.png,Ulcer,p2
normal/p3/2.png,normal,p3
normal/p3/3.png,normal,p3
normal/p3/3.png,ulcer,p3
normal/p3/empty.png,normal,p3
gone.png,normal,p3
loose.png,,p3
"""


@pytest.fixture
def messy(tmp_path, save):
    names = ["ulcer/p1/0", "ulcer/p2/1", "normal/p3/2", "normal/p3/3", "loose", "ulcer/masks/5"]
    for name, picture in zip([*names, "Ulcer./p4/6"], PICTURES, strict=True):
        save(tmp_path / "set" / f"{name}.png", picture)
    save(tmp_path / "set" / "ulcer/p3/again.png", PICTURES[3])
    for name in ("normal/p3/empty.png", "normal/scan.dcm", "normal/bare", "README.md"):
        (tmp_path / "set" / name).touch()
    (tmp_path / "set" / "rows.csv").write_text(ROWS)
    shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")
    return tmp_path


@pytest.mark.parametrize(
    ("source", "kept", "left_out"), [("set", 4, 7), ("set.zip", 4, 7), ("set/rows.csv", 3, 5)]
)
def test_cases_and_frames_agree(messy, source, kept, left_out):
    frames, (cases, skipped) = read_frames(messy / source, SIDE), read_cases(messy / source)
    assert (len(cases), len(skipped), tuple(skipped)) == (kept, left_out, frames.skipped)
    assert {(c.name, c.label, c.patient, c.frames.tobytes()) for c in cases} == set(
        zip(frames.names, frames.labels, frames.patients, map(bytes, frames.images), strict=True)
    )


@pytest.mark.parametrize("read", [read_frames, read_cases])
def test_both_refuse_a_file_of_two_patients(messy, read):
    (messy / "set" / "rows.csv").write_text(ROWS + "ulcer/p2/1.png,ulcer,p9")
    with pytest.raises(DataError, match=r"lines 4 and 11.*different patients"):
        read(messy / "set" / "rows.csv")


def test_a_table_lists_videos_and_folders_of_frames(messy, film):
    film(messy / "film.mp4", PICTURES)
    (messy / "bare").mkdir()
    paths = ("film.mp4", "gone.mp4", "bare", "set/ulcer", "set/ulcer/p1/0.png")
    (messy / "rows.csv").write_text("\n".join(["path,label", *(f"{path},a" for path in paths)]))
    cases, skipped = read_cases(messy / "rows.csv")
    lengths = {case.name: len(case.frames) for case in cases}
    assert lengths == {"film.mp4": 7, "set/ulcer": 4, "set/ulcer/p1/0.png": 1}
    assert [entry.path for entry in skipped] == ["bare", "gone.mp4"]
