"""What an evaluation and a datasheet tell an ethics board."""

import hashlib
import re
import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from typer.testing import CliRunner

from tide.cli import app
from tide.data.phantom import phantom
from tide.errors import DataError
from tide.names import RANDOM_FEATURES
from tide.sharing import evaluation_report
from tide.sharing.comparison import read_comparison
from tide.sharing.evaluating import evaluate
from tide.sharing.generating import generate
from tide.sharing.plain_verdict import plain_verdict

REAL, UNSEEN = (x := phantom(60, 1, 32))[x.patients < "phantom-30"], x[x.patients >= "phantom-30"]


def nameless(frames):
    return replace(frames, patients=np.full(len(frames), ""))


ALIKE = nameless(phantom(40, 1, 32, seed=1))


def judge(real, synthetic, **options):
    return evaluate(real, synthetic, backbone=RANDOM_FEATURES, **options)


def written(frames, folder, save):
    paths = [f"{label}/{index:03}.png" for index, label in enumerate(frames.labels)]
    for path, image in zip(paths, frames.images, strict=True):
        save(folder / path, image)
    return paths


def test_a_spoiled_class_is_told_apart_and_named_in_the_verdict():
    spoiled = ALIKE.images.copy()
    spoiled[ALIKE.targets == 1] = spoiled[ALIKE.targets == 1][..., ::-1]
    good, bad = (
        judge(REAL, x, held_out=UNSEEN).figures for x in (ALIKE, replace(ALIKE, images=spoiled))
    )
    assert good["auc_told_apart"] < 70 < bad["auc_told_apart"]
    assert "poor" in " ".join(plain_verdict(bad, True)).replace(
        "Nothing marks the fidelity as poor", ""
    )
    assert "Nothing marks" in " ".join(plain_verdict(good, True))
    assert bad["classes"]["abnormal"]["precision"] == 0 < bad["classes"]["normal"]["precision"]
    for name, frames in (("real", REAL), ("held_out", UNSEEN), ("synthetic", ALIKE)):
        assert {
            c: own[f"{name}_images"] for c, own in good["classes"].items()
        } == frames.class_counts
    assert np.mean([x["auc_real"] for x in good["classes"].values()]) == pytest.approx(
        good["auc_real"]
    )
    assert "not judged" in good["summary"][-1]  # these features are random


def test_the_sheet_shows_no_copy_no_text_and_no_real_frames(write_on, monkeypatch):
    shown, sheet = [], evaluation_report.sheet
    monkeypatch.setattr(evaluation_report, "sheet", lambda rows: shown.append(rows) or sheet(rows))
    real, drawn = phantom(24, 1, 96), nameless(phantom(10, 1, 96, seed=1))
    drawn.images[0] = real.images[0, ::-1]
    drawn.images[1] = write_on(drawn.images[1], "DOE 1961", (48, 48))[0]
    result = judge(real, drawn)
    public = {image.tobytes() for row in shown[0].values() for image in row}
    assert len(public) > 5 and public <= {image.tobytes() for image in drawn.images[2:]}
    assert str(result).startswith("1 of 10 images were flagged as copies")
    swapped = judge(drawn, real).folder
    assert (result.folder / "figures" / "images.png").exists()
    assert not (swapped / "figures" / "images.png").exists()


def test_without_ids_only_their_absence_is_said_of_patients():
    for unseen in (None, nameless(UNSEEN)):
        result = judge(nameless(REAL), ALIKE, held_out=unseen)
        page = re.sub(r"<[^>]*>", "", (result.folder / "report.html").read_text())
        assert re.findall(r"(?i)patient\w* \w+", page) == ["Patient ids"]


def test_the_evaluation_names_the_checksum_of_the_datasheet(tmp_path):
    out, stated = tmp_path / "set", {"source": "Ward | <b>7</b>", "approval": "REC\n12"}
    options = [x for key, text in stated.items() for x in (f"--{key}", text)]
    CliRunner().invoke(app, ["generate", "--count", "3", "--out", str(out), *options])
    sheet = generate(count=1, out=out, licence="CC BY 4.0").datasheet
    for fact in (
        r"Ward \| \<b\>7",
        "| REC 12 |",
        "CC BY 4.0 |",
        "Contact | not stated",
        str(date.today()),
    ):
        assert fact in sheet
    listing = (out / "checksums.txt").read_bytes()
    sums = dict(line.split("  ")[::-1] for line in listing.decode().splitlines())
    files = {f"{x.parent.name}/{x.name}": x.read_bytes() for x in out.glob("*/*.png")}
    assert sums == {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    checksum, real = hashlib.sha256(listing).hexdigest(), phantom(6, 1)
    result = judge(real, shutil.make_archive(tmp_path / "sent", "zip", tmp_path, "set"))
    assert checksum in sheet and checksum in (result.folder / "report.html").read_text()
    next(out.glob("normal/*")).unlink()
    assert judge(real, out).figures["checksum"] not in (checksum, None)


def test_sets_are_judged_at_the_size_of_the_smaller_images(tmp_path, save):
    for name, side in (("real", 150), ("drawn", 128)):
        written(phantom(4, 1, side, seed=side), tmp_path / name, save)
    save(
        tmp_path / "drawn" / "normal" / "thumbnail.png", ndimage.zoom(REAL.images[0], (0.5, 0.5, 1))
    )
    assert judge(tmp_path / "real", tmp_path / "drawn").figures["size"] == 128


@pytest.fixture
def listed(tmp_path, save):
    frames = phantom(12, 1, 32)
    paths = [path.replace("/", "\\") for path in written(frames, tmp_path, save)]

    def with_parts(*parts):
        columns = {"File": paths, "Class": frames.labels, "Official split": np.resize(parts, 12)}
        pd.DataFrame(columns).to_csv(tmp_path / "frames.csv", sep=";", index=False)
        return tmp_path / "frames.csv"

    return with_parts


@pytest.mark.parametrize(
    ("parts", "sizes"),
    [(("Train", "TRAIN ", "val", "test"), (6, 3, 12)), (("training", "Validation"), (6, 6, 12))],
)
def test_a_publishers_split_is_followed(listed, parts, sizes):
    sets = read_comparison(listed(*parts), ALIKE, None, None, split="official split")
    assert (len(sets.real), len(sets.unseen), sum(map(len, sets.audited))) == sizes


@pytest.mark.parametrize(
    ("parts", "column", "message"),
    [
        (("train", "2"), "Official split", "line 3: expected train.*'2'"),
        (("train", ""), "Official split", "line 3"),
        (("test",), "Official split", "some frames as train"),
        (("train", "test"), "fold", "no header with.*fold.*Official split"),
    ],
)
def test_a_split_that_is_not_plain_is_refused(listed, parts, column, message):
    with pytest.raises(DataError, match=message):
        read_comparison(listed(*parts), ALIKE, None, None, split=column)
