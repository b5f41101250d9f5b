import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from tide.atlas import building
from tide.atlas.atlas import Atlas
from tide.atlas.cases import read_case, read_cases
from tide.cli import app
from tide.data.fibre_phantom import fibre_video
from tide.errors import DataError, TideError
from tide.names import RANDOM_FEATURES

NEW = fibre_video("carcinoma", 4, seed=50).frames


def tide(*arguments):
    return CliRunner().invoke(app, ["atlas", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_commands_go_from_files_to_an_answer(cases, tmp_path, film, save):
    for index, case in enumerate(cases):
        path = tmp_path / "data" / case.label / case.patient / str(index)
        film(path.with_suffix(".mp4"), case.frames) if index % 2 else save(
            path.with_suffix(".png"), case.frames[0]
        )
    tide("build", tmp_path / "data", "--out", tmp_path / "atlas", "--signature", "sift")
    query = film(tmp_path / "new.avi", NEW)
    answer = json.loads(tide("query", tmp_path / "atlas", query, "-k", 3, "--json"))
    assert [n["label"] for n in answer["neighbours"]] == ["carcinoma"] * 3 and answer[
        "vote"
    ] == "carcinoma"
    assert all((tmp_path / "data" / n["path"]).exists() for n in answer["neighbours"])
    tide("add", tmp_path / "atlas", query, "--label", "CARCINOMA")
    assert "0.0000  carcinoma  new.avi" in tide("query", tmp_path / "atlas", query)
    assert json.loads(tide("evaluate", tmp_path / "atlas", "--json"))["methods"][0]["accuracy"] > 80
    assert "4 frames as 1 piece" in tide("mosaic", query, "--out", tmp_path / "mosaic.png")
    assert max(Image.open(tmp_path / "mosaic.png").size) > 600


def test_an_atlas_holds_no_pickle_and_a_newer_one_is_refused(atlas):
    assert {path.suffix for path in atlas.glob("[!.]*")} == {".json", ".safetensors"}
    manifest = atlas / "atlas.json"
    manifest.write_text(manifest.read_text().replace('"format_version": 2', '"format_version": 3'))
    with pytest.raises(TideError, match="newer tide"):
        Atlas(atlas)


def test_the_better_signature_is_the_default(cases, tmp_path):
    said = []
    built = building.build(cases, tmp_path / "a", backbone=RANDOM_FEATURES, say=said.append)
    scores = dict(part.split() for part in said[0].split(": ")[1].split(", "))
    assert int(scores[built.signature][:-1]) == max(int(score[:-1]) for score in scores.values())
    featured = building.build(cases, tmp_path / "b", "features", backbone=RANDOM_FEATURES)
    assert featured.query(cases[4], 1)["neighbours"][0]["path"] == cases[4].name


def test_a_kill_during_add_leaves_the_atlas_whole(atlas, tmp_path, save, cases):
    new = save(tmp_path / "new.png", NEW[0])
    script = (
        "import os, sys; from tide.atlas import building, storage;"
        "storage.commit = lambda *_: os._exit(9); building.add(*sys.argv[1:], label='x')"
    )
    assert subprocess.run([sys.executable, "-c", script, atlas, new]).returncode == 9
    assert len(Atlas(atlas)) == len(cases)
    assert [len(building.add(atlas, new, label="x")) for _ in range(2)] == [len(cases) + 1] * 2


def test_odd_queries(atlas, cases, tmp_path, save, film):
    opened, video = Atlas(atlas), film(tmp_path / "whole.mp4", NEW)
    many = opened.query(film(tmp_path / "one.mp4", NEW[:1]), k=99)
    assert len(many["neighbours"]) == len(cases) and "only 18" in many["notes"][0]
    (tmp_path / "cut.mp4").write_bytes(video.read_bytes()[:5000])
    picture = save(tmp_path / "cut.png", NEW[0])
    picture.write_bytes(picture.read_bytes()[:900])
    save(tmp_path / "blank.png", NEW[0] * 0 + 7)
    for name, message in (
        ("cut.mp4", "cut short"),
        ("cut.png", "unreadable"),
        ("blank.png", "is blank"),
    ):
        with pytest.raises(DataError, match=message):
            opened.query(tmp_path / name)


def test_folders_of_frames_are_read_in_time_order(tmp_path, save):
    for number, frame in zip((2, 9, 10, 100), NEW, strict=True):
        save(tmp_path / "data" / "normal" / "p1" / "clip" / f"frame{number}.png", frame)
    save(tmp_path / "data" / "normal" / "p2" / "dark" / "frame1.png", NEW[0] * 0)
    assert np.array_equal(read_case(tmp_path / "data" / "normal" / "p1" / "clip").frames, NEW)
    (case,), skipped = read_cases(tmp_path / "data", clips=True)
    assert (case.label, case.patient, len(case.frames), skipped[0].reason) == (
        "normal",
        "p1",
        4,
        "blank",
    )


def test_judgements_teach_the_atlas(atlas, cases, tmp_path):
    def table(name, *lines):
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    query = replace(cases[0], frames=NEW)
    before = Atlas(atlas).query(query)
    pairs = [
        f"{a.name};{b.name};{'1,9' if a.label == b.label else -2}" for a in cases for b in cases
    ]
    learned = building.learn(
        atlas,
        table("ratings.csv", "Simulated ratings", "A;B;Rating", *pairs),
        table(
            "errors.csv",
            "path,error rate",
            *(f"{c.name},{40 + i % 3}%" for i, c in enumerate(cases)),
        ),
        table(
            "concepts.csv", "path,disorder", *(f"{c.name},{c.label == 'carcinoma'}" for c in cases)
        ),
    ).query(query)
    assert learned["neighbours"][0]["distance"] != before["neighbours"][0]["distance"]
    assert learned["difficulty_calibrated"] and learned["difficulty"] == pytest.approx(
        0.41, abs=0.03
    )
    assert learned["concepts"]["disorder"] > 0.5
    for line, message in (
        ("nobody,0.1", "not in the atlas"),
        ("0,0.1", "several"),
        ("normal/0,40", "0 to 1"),
    ):
        with pytest.raises(DataError, match=f"line 2.*{message}"):
            building.learn(atlas, errors=table("bad.csv", "path,error_rate", line))


def test_cases_filed_twice_score_as_if_filed_once(cases, tmp_path):
    once = [replace(case, frames=case.frames[:1]) for case in cases]
    again = [replace(case, name=f"z/{case.name}", patient=f"z {case.patient}") for case in once]
    first, second = (
        building.evaluate(building.build(given, tmp_path / str(len(given)), "sift").folder)
        for given in (once, once + again)
    )
    assert first == second


def test_a_patient_added_under_another_spelling_or_none_is_not_a_stranger(atlas, cases):
    before = building.evaluate(atlas)["patients"]
    respelled = cases[0].patient.upper().replace("-", " 0")
    for frame, patient in enumerate((respelled, "")):
        building.add(atlas, [replace(cases[0], patient=patient, frames=NEW[frame : frame + 1])])
    result = building.evaluate(atlas)
    assert (result["patients"], result["cases"]) == (before, len(cases) + 1)
    assert Atlas(atlas).same_patient(0)[len(cases)]


def test_a_case_added_again_under_another_id_joins_the_two(atlas, cases):
    again = [replace(cases[0], patient="other"), replace(cases[0], patient="other", frames=NEW)]
    assert building.add(atlas, again).same_patient(0)[-1]


def test_a_query_by_words_waits_for_no_large_library(atlas, tmp_path, save):
    script = (
        "import sys; from tide.atlas.atlas import Atlas; Atlas(sys.argv[1]).query(sys.argv[2]);"
        "sys.exit(sorted({'torch', 'sklearn', 'matplotlib'} & sys.modules.keys()) or 0)"
    )
    subprocess.run(
        [sys.executable, "-c", script, atlas, save(tmp_path / "a.png", NEW[0])], check=True
    )
