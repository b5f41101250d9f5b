from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from tide.atlas import building
from tide.cli import app
from tide.data.phantom import phantom
from tide.data.reader import read_frames
from tide.errors import TideError
from tide.names import RANDOM_FEATURES
from tide.sharing.classes import is_shareable, names_for
from tide.sharing.evaluating import evaluate
from tide.sharing.generating import generate
from tide.sharing.training import train
from tide.study.atlas_kits import make_training
from tide.study.turing import make_turing

FRAMES = phantom(videos=24, length=2, size=32)
NAMED = replace(FRAMES, labels=np.where(FRAMES.targets, "Doe Jane", "4400017"))


@pytest.mark.parametrize(
    "name",
    [
        "N",
        "U3-10",
        "U>10",
        "1",
        "Normal clean mucosa",
        "Blood - fresh",
        "01_TUMOR",
        "ForeignBody",
        "érosion",
        "Barrett's",
        "ulcerative-colitis-grade-1-2",
        "class-3",
    ],
)
def test_findings_and_short_codes_are_shared(name):
    assert is_shareable(name)


@pytest.mark.parametrize(
    "name",
    [
        "Doe Jane",
        "JD",
        "Li",
        "J.D.",
        "李",
        "4400017",
        "123",
        "P01",
        "S7",
        "Barrett",
        "Low",
        "Normal - Jane Doe",
        "ulcer_Doe",
        "ulcer J",
        "polyp 4400017",
        "ulcer 12-03-61",
        "adenoma 1961",
        "Doe Ulcer 李",
    ],
)
def test_what_could_be_a_persons_is_not(name):
    assert not is_shareable(name)


@pytest.mark.parametrize(
    ("paths", "classes", "patients"),
    [
        (["Doe Jane/adenoma", "Roe Ann/hyperplastic"], ["adenoma", "hyperplastic"], 2),
        (["Normal - Doe/adenoma", "Polyp - Roe/hyperplastic"], ["adenoma", "hyperplastic"], 2),
        (["ulcer/control_1", "ulcer/control_2", "normal/control_3"], ["normal", "ulcer"], 3),
        (["A/Blood", "A/Doe", "B/Roe", "B/Poe", "B/Moe"], ["A", "B"], 4),
        (
            ["upper-gi-tract/landmarks/pylorus", "lower-gi-tract/findings/polyps"],
            ["polyps", "pylorus"],
            0,
        ),
    ],
)
def test_the_level_with_the_findings_is_the_class(tmp_path, save, paths, classes, patients):
    for index, path in enumerate(paths):
        save(tmp_path / path / "x.png", FRAMES.images[7 * index])
    found = read_frames(tmp_path)
    assert (list(found.class_counts), found.patient_count) == (classes, patients)


def test_numbers_that_are_patients_are_not_codes():
    numbers = np.resize(["1", "2"], len(FRAMES))
    assert names_for(replace(FRAMES, labels=numbers), None) == {"1": "1", "2": "2"}
    own = replace(FRAMES, labels=numbers, patients=np.char.zfill(numbers, 2))
    assert list(names_for(own, None).values()) == ["class-1", "class-2"]


@pytest.mark.parametrize(
    ("given", "message"),
    [({"Roe": "x"}, "No class"), ({"doe jane": "X", "4400017": "x"}, "Two classes")],
)
def test_a_name_must_fit(given, message):
    with pytest.raises(TideError, match=message):
        names_for(NAMED, given)


def shared_text(*folders):
    files = (
        path for folder in folders for path in folder.rglob("*") if "private" not in path.parts
    )
    return repr(
        [
            (
                path.name,
                path.is_file() and path.suffix not in (".png", ".html") and path.read_bytes(),
            )
            for path in files
        ]
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(NAMED, tmp_path_factory.mktemp("model"), minutes=0.001, say=lambda _: None)


def test_no_name_reaches_a_set_or_its_evaluation(model, tmp_path):
    summary = generate(model, count=8, out=tmp_path / "set")
    result = evaluate(NAMED, tmp_path / "set", tmp_path / "report", model, backbone=RANDOM_FEATURES)
    text = shared_text(tmp_path) + (result.folder / "report.html").read_text() + str(result)
    assert "Doe Jane" not in text and "4400017" not in text
    assert (
        list(result.figures["classes"]) == ["class-1", "class-2"]
        and result.figures["auc_synthetic"]
    )
    assert "Doe Jane is shared as class-2" in str(summary)
    for private in (model, result.folder / "private"):
        assert "Doe Jane,class-2" in (private / "classes.csv").read_text()
    assert "Wrote 1 kit" in make_turing(NAMED, tmp_path / "set", tmp_path / "study", 1, count=4)


def test_no_other_folders_name_reaches_an_evaluation(tmp_path):
    others = phantom(videos=6, length=2, size=32, seed=1)
    held_out = replace(others[:6], labels=np.full(6, "Normal - Roe Ann"), patients=np.full(6, ""))
    drawn = replace(others[6:], labels=np.resize(["Poe Eve", "normal"], 6))
    figures = repr(evaluate(FRAMES, drawn, held_out=held_out, backbone=RANDOM_FEATURES).figures)
    assert "Roe" not in figures and "Poe" not in figures and "class-2" in figures


def test_the_user_may_give_a_name(model, tmp_path):
    names = ["--name", "doe jane=type A", "--name", "4400017"]
    CliRunner().invoke(
        app, ["generate", str(model), "--count", "2", "--out", tmp_path / "set", *names]
    )
    assert list(read_frames(tmp_path / "set").class_counts) == ["4400017", "type A"]


def test_no_name_reaches_a_training_kit(cases, tmp_path):
    named = [
        replace(c, label=c.label.replace(cases[0].label, "Doe Jane"), frames=c.frames[:1])
        for c in cases
    ]
    atlas = building.build(named, tmp_path / "atlas", "sift")
    assert "Doe Jane" in make_training(atlas.folder, tmp_path / "study", count=1)
    assert "Doe Jane" not in next((tmp_path / "study" / "kits").iterdir()).read_text()
