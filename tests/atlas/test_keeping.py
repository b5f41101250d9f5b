import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from tide.atlas import building, keeping, storage
from tide.atlas.atlas import Atlas
from tide.atlas.wording import as_text
from tide.cli import app
from tide.data.decode import encode_jpeg
from tide.data.fibre_phantom import fibre_video
from tide.errors import TideError
from tide.names import RANDOM_FEATURES

NEW = fibre_video("carcinoma", 2, seed=50).frames


def tide(*arguments):
    return CliRunner().invoke(app, ["atlas", *map(str, arguments)], catch_exceptions=False).stdout


def everything_in(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir())


def traces(cases):
    marks = ((x.name, x.patient, x.digest, encode_jpeg(x.frames[0])) for x in cases)
    return {x.encode() if isinstance(x, str) else x for own in marks for x in own}


@pytest.fixture
def stills(cases):
    return [replace(case, frames=case.frames[:1]) for case in cases[::2]]


def test_an_atlas_without_a_patient_does_not_depend_on_them(stills, tmp_path):
    """Two atlases that differ only in that patient's pixels end as one."""
    patient, left, said = stills[0].patient, [], []
    other = [
        replace(x, frames=x.frames[:, ::-1] // 2) if x.patient == patient else x for x in stills
    ]
    lines = [f"{case.name},{number % 2}" for number, case in enumerate(stills)]
    (table := tmp_path / "concepts.csv").write_text("\n".join(["path,round", *lines]))
    for name, cases in (("a", stills), ("b", other)):
        folder = building.build(cases, tmp_path / name, "features", backbone=RANDOM_FEATURES).folder
        building.learn(folder, concepts=table)
        gone = traces(case for case in cases if case.patient == patient)
        assert all(trace in everything_in(folder) for trace in gone)
        left.append(keeping.remove(folder, patient=patient.upper(), say=said.append))
        assert not any(trace in everything_in(folder) for trace in gone)
        assert len(list(folder.glob("*.safetensors"))) == 3
    np.testing.assert_equal(*((atlas.learned, atlas.vectors) for atlas in left))
    assert "concepts" not in left[0].learned and "--concepts" in said[0]
    kept = next(case for case in stills if case.patient != patient)
    assert encode_jpeg(kept.frames[0]) in everything_in(folder)  # not compressed a second time
    assert left[0].query(kept, 1)["neighbours"][0]["path"] == kept.name


@pytest.mark.parametrize(("killed_in", "is_done"), [("commit", False), ("sweep", True)])
@pytest.mark.parametrize("change", ["remove(folder, case=name)", "relabel(folder, 'x', case=name)"])
def test_a_kill_leaves_the_old_atlas_or_the_new(stills, tmp_path, change, killed_in, is_done):
    folder, name = building.build(stills[:3], tmp_path / "a", "sift").folder, stills[0].name
    script = (
        "import os, sys; from tide.atlas import keeping, storage; folder, name = sys.argv[1:];"
        f"storage.{killed_in} = lambda *_: os._exit(9); keeping.{change}"
    )
    assert subprocess.run([sys.executable, "-c", script, folder, name]).returncode == 9
    filed = Atlas(folder).cases[["name", "label"]].values.tolist()
    assert ([name, stills[0].label] not in filed) == is_done
    with pytest.raises(TideError, match="not in the atlas"):
        keeping.remove(folder, patient="nobody")
    assert len(list(folder.glob("*.safetensors"))) == 3


def test_relabelling_a_case_a_patient_and_a_class(atlas, cases):
    def labels():
        return Atlas(atlas).cases["label"].value_counts().to_dict()

    tide("relabel", atlas, "--label", "ADENOMA", "--to", "Polyp")
    assert labels() == {"Polyp": 6, "normal": 6, "carcinoma": 6}
    other = next(case for case in cases if case.label == "normal")
    tide("relabel", atlas, "--case", other.name, "--to", "polyp")
    assert labels()["Polyp"] == 7 and Atlas(atlas).query(other, 1)["vote"] == "Polyp"
    tide("relabel", atlas, "--patient", other.patient, "--to", "unclear")
    assert labels()["unclear"] == sum(case.patient == other.patient for case in cases)


@pytest.mark.parametrize("options", [{}, {"patient": "nobody"}, {"patient": "a", "case": "b"}])
def test_a_choice_that_is_not_plain_changes_nothing(atlas, options):
    before = storage.read_manifest(atlas)
    with pytest.raises(TideError):
        keeping.remove(atlas, **options)
    assert storage.read_manifest(atlas) == before


def test_a_query_is_a_picture_or_many(atlas, save, tmp_path):
    opened, file = Atlas(atlas), save(tmp_path / "new.png", NEW[0])
    alone = [opened.query(x, 3) for x in (file, NEW[1])]
    assert opened.query(Image.fromarray(NEW[0]), 3) == alone[0] != alone[1]
    assert opened.query(NEW, 3) == opened.query([file, NEW[1]], 3) == alone
    answer = json.loads(
        tide("query", atlas, file, "-k", 3, "--json", "--picture", tmp_path / "n.png")
    )
    assert answer == alone[0] and Image.open(tmp_path / "n.png").width > 3 * 200


def test_an_answer_counts_neighbours_and_says_what_it_rests_on(atlas, cases, save, tmp_path):
    text = as_text(Atlas(atlas).query(cases[0]))
    assert "of 5 neighbours, from" in text and "%" not in text and "1 is hard" in text
    assert f"itself a case of the atlas, {cases[0].name}" in text and "no patient id" not in text
    assert Atlas(atlas).query(NEW[0])["notes"] == []
    building.add(atlas, save(tmp_path / "new.png", NEW[1]), label="carcinoma")
    assert "no patient id" in as_text(Atlas(atlas).query(NEW[0]))


def test_the_difficulty_is_that_of_the_class_that_is_shown(atlas, save, tmp_path):
    opened = building.add(atlas, save(tmp_path / "new.png", NEW[1]), label="rare")
    query = replace(opened.case(0), frames=NEW[:1])
    histogram = opened.encode([query])["sift"][0]
    answers = [opened.query(query, k, balanced) for k, balanced in ((18, False), (18, True))]
    assert answers[0]["vote"] != answers[1]["vote"]
    for answer in answers:
        expected = opened.difficulty(opened.context.attributes(histogram, answer["vote"]))
        assert answer["difficulty"] == pytest.approx(expected, abs=1e-3)
