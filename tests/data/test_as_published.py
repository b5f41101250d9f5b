"""Sets as their publishers ship them, and sets past what the machine can hold."""

import os
import shutil
import zipfile

import openpyxl
import pytest
from typer.testing import CliRunner

from tide import machine
from tide.cli import app
from tide.data import tables
from tide.data.decode import encode_png
from tide.data.inspection import inspect
from tide.data.reader import read_frames
from tide.data.selection import select
from tide.errors import DataError
from tide.sharing.generating import generate
from tide.sharing.training import train

LABELS = ["N", "U"] * 4
BARE = ["Frame,Label,Fold", *(f"{i}.png,{label},{i % 4}" for i, label in enumerate(LABELS))]
ONE_HOT = [
    "image_path,Source,N,U",
    *(f"set\\imgs\\{i}.png,site,{int(x == 'N')},{float(x == 'U')}" for i, x in enumerate(LABELS)),
    "Total,,4,4",
    ",,4,4",
]


@pytest.fixture
def shipped(tmp_path, frames, save):
    def with_tables(**contents):
        for index in range(8):
            save(tmp_path / "set" / "imgs" / f"{index}.png", frames.images[index])
        for name, lines in contents.items():
            (tmp_path / "set" / f"{name}.csv").write_text("\n".join(lines))
        return tmp_path / "set"

    return with_tables


@pytest.mark.parametrize("source", ["bare.csv", "one_hot.csv", "."])
def test_bare_names_and_one_hot_labels_give_the_same_frames(shipped, frames, source):
    found = read_frames(shipped(bare=BARE, one_hot=ONE_HOT) / source, 48)
    assert (found.class_counts, found.skipped) == ({"N": 4, "U": 4}, ())
    assert (found.of_class("U").images == frames.images[1:8:2]).all()


def test_a_workbook_beside_the_images_is_used_and_what_it_omits_is_named(shipped, tmp_path):
    book = openpyxl.Workbook()
    for line in BARE[:-1]:
        book.active.append(line.split(","))
    book.save((folder := shipped()) / "labels.xlsx")
    text = read_frames(folder).describe()
    assert "classes come from labels.xlsx" in text and "imgs/7.png (not given a class" in text
    select(folder, 7, tmp_path / "picked")
    assert read_frames(tmp_path / "picked").class_counts == {"N": 4, "U": 3}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"a": BARE, "b": [x.replace(",U", ",E") for x in BARE]}, "a.csv and b.csv each give"),
        ({"a": ["Bild,Befund,Teil", *BARE[1:]]}, "seem to be: Bild, Befund, Teil.*--columns"),
        ({"a": [*ONE_HOT[:3], "2.png,site,1,1"]}, "line 4 has a 1 under both N and U"),
        ({"a": [*ONE_HOT[:8], "7.png,site,0,x"]}, "line 9, U: 'x' is not 0 or 1"),
    ],
)
def test_a_label_file_that_cannot_be_used_is_named(shipped, contents, message):
    with pytest.raises(DataError, match=message):
        read_frames(shipped(**contents))


def test_a_label_file_in_an_archive_is_named(shipped, tmp_path):
    archive = shutil.make_archive(tmp_path / "packed", "zip", shipped(labels=BARE))
    with pytest.raises(DataError, match=r"labels\.csv may give the classes"):
        read_frames(archive)


def test_tables_that_give_no_other_classes_leave_the_folders_alone(tree, shipped):
    name = next(tree.rglob("*.png")).name
    (tree / "boxes.csv").write_text(f"file,label\n{name},a box")
    assert read_frames(tree).layout == "class folders"
    assert read_frames(shipped(ages=["patient,age", "1,50"])).class_counts == {"imgs": 8}


def test_folders_and_a_table_that_disagree_are_not_chosen_between(shipped):
    folder = shipped(labels=BARE)
    (folder / "site").mkdir()
    (folder / "imgs" / "0.png").rename(folder / "site" / "0.png")
    with pytest.raises(DataError, match=r"labels\.csv gives other classes than the folders"):
        read_frames(folder)


def test_a_bare_name_in_two_folders_is_not_guessed_at(shipped):
    folder = shipped(labels=BARE)
    shutil.copytree(folder / "imgs", folder / "masks")
    assert len(read_frames(folder / "labels.csv")) == 8
    shutil.copytree(folder / "imgs", folder / "more")
    with pytest.raises(DataError, match=r"0\.png, which could be .*imgs.* or .*more"):
        read_frames(folder / "labels.csv")


def test_the_user_names_the_columns(shipped):
    table = shipped(labels=["画像,label,所見 1", *BARE[1:]]) / "labels.csv"

    def inspected(columns):
        return CliRunner().invoke(app, ["inspect", str(table), "--columns", columns])

    assert "  0: 2\n  1: 2\n" in inspected("path=画像, Label=所見 1").output
    assert "with 画像 and Befund columns" in str(inspected("path=画像,label=Befund").exception)
    assert "Expected columns as" in str(inspected("file").exception)


@pytest.mark.parametrize(("encoding", "is_read"), [("utf-8", True), ("cp932", False)])
def test_a_zips_names_without_their_flag(tmp_path, frames, encoding, is_read):
    name = "ポリープ".encode(encoding)
    with zipfile.ZipFile(path := tmp_path / "set.zip", "w") as archive:
        archive.writestr("~" * len(name) + "/0.png", encode_png(frames.images[0]))
    path.write_bytes(path.read_bytes().replace(b"~" * len(name), name))
    if is_read:
        assert read_frames(path).class_counts == {"ポリープ": 1}
    else:
        with pytest.raises(DataError, match="not in UTF-8"):
            read_frames(path)


def test_awkward_names_pass_through_training_and_a_manifest(tree, tmp_path):
    first = next(tree.rglob("*.png"))
    first.rename(first.with_name(os.fsdecode(b"l\xe9sion.png")))
    (tree / "abnormal").rename(tree / "-1")
    names = {"-1": "-1"}
    train(tree, tmp_path / "m", size=32, minutes=0.001, keep_overlays=True, say=str, names=names)
    assert "l%E9sion.png" in (tmp_path / "m" / "split.csv").read_text()
    generate(tmp_path / "m", count=2, out=tmp_path / "set", classes=["-1", "normal"], balanced=True)
    assert read_frames(tmp_path / "set" / "manifest.csv").class_counts == {"-1": 1, "normal": 1}


def test_a_long_list_of_what_was_left_out_goes_to_a_file(tree, tmp_path):
    for index in range(200):
        (tree / "normal" / f"{index}.{'doc' if index % 4 else 'jpg'}").write_text("no picture")
    lines = read_frames(tree).describe().splitlines()
    assert len(lines) < 10 and lines[-2].startswith("  150 such as normal/1.doc (not a supported")
    (listed,) = (tmp_path / "output" / "left-out").glob("*/*.csv")
    assert str(listed) in lines[-3] and len(listed.read_text().splitlines()) == 201


def test_inspect_finds_what_the_reader_does_where_the_frames_would_not_fit(tree, monkeypatch):
    shutil.copy(next(tree.glob("normal/phantom-00/*")), tree / "normal/phantom-03/twin.png")
    (tree / "normal" / "broken.png").write_text("")
    expected = read_frames(tree).summary()
    assert expected["notes"] and expected["skipped"]
    monkeypatch.setattr(machine, "free_memory", lambda: 10**5)
    monkeypatch.setattr("tide.data.reader.decode_all", lambda *_: pytest.fail("it began to read"))
    with pytest.raises(DataError, match=r"38 frames at 96 px need .* GB of memory"):
        read_frames(tree)
    found = inspect(tree)
    assert found.summary() == expected and found.images.nbytes < 200 * len(found)


def test_a_table_whose_first_files_are_missing_stops_there(tmp_path, monkeypatch):
    rows = (f"gone/{index}.png,normal" for index in range(5000))
    (tmp_path / "t.csv").write_text("\n".join(["path,label", *rows]))
    read, line = [], tables.Line
    monkeypatch.setattr(tables, "Line", lambda *cells: read.append(1) or line(*cells))
    with pytest.raises(DataError, match=r"None of the first 100 files .* such as gone/0\.png"):
        read_frames(tmp_path / "t.csv")
    assert len(read) == 100


@pytest.mark.parametrize(("limit", "cores"), [("1", 1), ("64", 8), ("", 8), ("0", 8)])
def test_a_limit_on_threads_is_kept(monkeypatch, limit, cores):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    assert machine.cores() == cores
