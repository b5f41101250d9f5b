"""What version 0.1.0 stored opens whole. It made the archives here, from the phantom."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from tide.atlas import building, keeping
from tide.atlas.atlas import Atlas
from tide.atlas.regions import matched
from tide.data.phantom import phantom
from tide.data.reader import read_frames
from tide.errors import TideError
from tide.experiments import classification
from tide.experiments.atlas.stand_ins import phantom_cases
from tide.experiments.run import open_run
from tide.experiments.store import Slot
from tide.names import RANDOM_FEATURES
from tide.records import load_records
from tide.sharing.evaluating import evaluate
from tide.sharing.generating import generate
from tide.sharing.model import open_model
from tide.sharing.training import train
from tide.study.scoring import score

FRAMES = phantom(12, 2, 32)


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "stored")
    return tmp_path / "stored"


def test_a_model_draws_the_same_images_and_keeps_its_files(stored, tmp_path):
    before = {path: path.read_bytes() for path in (stored / "swell").iterdir()}
    generate(stored / "swell", count=4, out=tmp_path / "set")
    now, then = (read_frames(folder, 32) for folder in (tmp_path / "set", stored / "swell-images"))
    assert now.names.tolist() == then.names.tolist()
    assert np.abs(now.images.astype(int) - then.images).max() <= 1
    assert all(path.read_bytes() == content for path, content in before.items())
    assert "were not searched" in (tmp_path / "set" / "datasheet.md").read_text()


def test_a_model_is_evaluated_resumed_and_indexed_anew(stored):
    model = train(FRAMES, stored / "swell", say=lambda _: None)
    assert open_model(model).audit.flags(FRAMES.images[:, ::-1]).all()
    assert evaluate(FRAMES, FRAMES, model=model, backbone=RANDOM_FEATURES).figures["copy_rate"] == 1


def test_a_model_is_trained_further_and_started_from(stored, tmp_path):
    before, quietly = open_model(stored / "swell"), {"keep_overlays": True, "say": lambda _: None}
    steps, minutes = before.steps, (before.card.minutes or 0) + 0.001
    assert open_model(train(FRAMES, before.folder, minutes=minutes, **quietly)).steps > steps
    others = phantom(12, 2, 32, seed=1)
    child = train(others, tmp_path / "child", minutes=0.001, start_from=before.folder, **quietly)
    assert open_model(child).audit.flags(FRAMES.images).all()


@pytest.mark.parametrize("method", ["swell", "tide"])
def test_a_name_in_a_models_frames_or_classes_stays_there(stored, tmp_path, method):
    model = open_model(stored / f"{method}-with-a-name")
    ink = model.read_split().frames.images.min((0, 3)) == 255
    beside = ndimage.binary_dilation(ink) & ~ink

    def contrast(images):
        return abs(images[:, ink].mean() - images[:, beside].mean())

    assert contrast(model.generators["normal"].sample(4, 0)) > 60
    generate(model, count=8, out=tmp_path / "set")
    drawn = read_frames(tmp_path / "set", 48)
    assert contrast(drawn.images) < 5 and list(drawn.class_counts) == ["class-1", "normal"]
    assert "Doe" not in (tmp_path / "set" / "datasheet.md").read_text()


def test_an_atlas_gives_the_same_answer(stored):
    case = phantom_cases(patients=2, length=1)[0]
    now = Atlas(stored / "atlas").query(replace(case, frames=case.frames[:1]), 3)
    then = json.loads((stored / "atlas-answer.json").read_text())
    assert [n["path"] for n in now["neighbours"]] == [n["path"] for n in then["neighbours"]]
    assert now["vote"] == then["vote"]


@pytest.mark.parametrize("backbone", ["random", pytest.param("dino", marks=pytest.mark.slow)])
def test_an_atlas_of_features_answers_as_before_and_can_be_kept(backbone, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1-atlases.zip"), tmp_path)
    atlas, (query, *_, other, _) = Atlas(tmp_path / backbone), phantom_cases(patients=2, length=1)
    now, then = (
        atlas.query(query, 3),
        json.loads((tmp_path / f"{backbone}-answer.json").read_text()),
    )
    for new, old in zip(now["neighbours"], then["neighbours"], strict=True):
        assert new["path"] == old["path"]
        assert new["distance"] == pytest.approx(old["distance"], rel=0.03)  # bf16 rounds features
    assert now["vote"] == then["vote"] and "Build it again" in now["notes"][-1]
    assert len(matched(atlas, query, now)) == 3
    assert building.add(atlas.folder, [other]).query(other, 1)["vote"] == other.label
    renewed = keeping.remove(atlas.folder, case=other.name)
    assert renewed.query(FRAMES.images[0])["vote"] is None and renewed.query(query)["vote"]


def test_a_study_is_scored(stored):
    scores = score(stored / "study", [stored / "answers.json"]).summary()
    assert scores["equivalence"][0]["accuracy"] == 0.75


def test_a_run_keeps_its_records_and_results(stored):
    run = open_run("smoke", out=stored / "run")
    results = [Slot(path).load() for path in run.out.glob("store/classify/*")]
    assert [len(result.arrays["scores"]) for result in results] == [len(run.frames)] * 6
    (record,) = load_records(run.out / "records")
    assert record.seeds == [0]
    assert len(record.tables["folds"]) == 6 and not record.is_current  # its classifier is retired
    assert classification.record_auc(run, "real").seeds == [0]


@pytest.mark.parametrize("method", ["tide", "endovae"])
def test_a_compact_vae_opens_as_the_memoriser_that_it_was(tmp_path, method):
    shutil.unpack_archive(Path(__file__).with_name("format-1-vaes.zip"), tmp_path)
    folder = train(FRAMES, tmp_path / method, method=method, say=lambda _: None)
    model, then = open_model(folder), np.load(tmp_path / f"{method}-samples.npy")
    assert np.abs(model.generators["abnormal"].sample(4, 0).astype(int) - then).max() <= 1
    assert model.card.title == "Memoriser"
    model.save_card(model.card)
    assert open_model(folder).card == model.card


@pytest.mark.parametrize("kind", ["run", "study", "atlas"])
def test_training_leaves_other_folders_alone(stored, kind):
    with pytest.raises(TideError, match=f"holds tide's {kind}"):
        train(FRAMES, stored / kind)


def test_a_set_is_not_added_to(stored):
    with pytest.raises(TideError, match="another version"):
        generate(stored / "swell", count=1, out=stored / "swell-images")
