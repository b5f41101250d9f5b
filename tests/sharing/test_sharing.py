import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from tide.data.phantom import phantom
from tide.data.reader import read_frames
from tide.errors import DataError, TideError
from tide.experiments import generation
from tide.models.trainer import seconds_a_step
from tide.names import STAND_IN
from tide.profiles import LAPTOP, METHODS
from tide.sharing.evaluating import evaluate
from tide.sharing.generating import generate
from tide.sharing.model import SHIPPED, open_model
from tide.sharing.training import FEWER_SIZES, SIZES, hold_out, train

FRAMES = phantom(videos=30, length=2, size=32)
BRIEFLY = {"minutes": 0.001, "say": lambda _: None}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(FRAMES, tmp_path_factory.mktemp("model"), **BRIEFLY)


def contents(folder, pattern="*.png"):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob(pattern)}


def judge(real, synthetic, **options):
    return evaluate(real, synthetic, backbone=STAND_IN, **options)


def test_patients_are_held_out_and_the_folder_warns(model):
    split = pd.read_csv(model / "split.csv")
    assert split.groupby("patient")["part"].nunique().max() == 1
    assert 0.1 < (split["part"] == "held out").mean() < 0.3
    assert "as sensitive as the frames" in (model / "README.txt").read_text()
    assert len(open_model(model).audit.index.views) == (split["part"] == "training").sum()


@pytest.mark.parametrize("part", ["audit", "weights-0"])
def test_training_again_mends_a_damaged_model(model, tmp_path, part):
    copy = shutil.copytree(model, tmp_path / "copy")
    damaged = bytearray((path := copy / f"{part}.safetensors").read_bytes())
    damaged[-1] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(TideError, match="damaged"):
        generate(copy, count=1, out=tmp_path / "set")
    train(FRAMES, copy, **BRIEFLY)
    mended, whole = (open_model(folder).read(part).arrays for folder in (copy, model))
    assert all(np.array_equal(mended[name], whole[name]) for name in whole)


def test_a_class_with_one_patient_is_trained_on():
    frames = FRAMES[(FRAMES.targets == 0) | (FRAMES.patients == "phantom-01")]
    assert not hold_out(frames)[frames.targets == 1].any()


def test_an_image_depends_on_its_seed_and_not_on_the_count(model, tmp_path):
    for name, count, seed in (("few", 3, 1), ("many", 40, 1), ("other", 3, 2)):
        generate(model, count=count, out=tmp_path / name, seed=seed)
    few, many, other = (contents(tmp_path / name) for name in ("few", "many", "other"))
    assert len(many) == len(set(many.values())) == 40
    assert few.items() <= many.items()
    assert not set(few.values()) & set(other.values())
    assert set(pd.read_csv(tmp_path / "many" / "manifest.csv")["path"]) == set(many)


def test_nothing_of_the_real_data_is_named(model, tmp_path):
    generate(model, count=4, out=tmp_path / "set")
    written = repr(contents(tmp_path / "set", "*.*"))
    assert "phantom" not in written and str(model) not in written
    assert "not a formal guarantee" in written


def remembering(model, monkeypatch, every):
    """The model, made to return a turned training frame as all but each `every`th image."""
    opened = open_model(model)
    seen = opened.read_split().shrink_to_training().images
    for generator in opened.generators.values():

        def images_from(noise, draw=generator.images_from):
            images, copied = draw(noise), np.arange(len(noise)) % every != every - 1
            images[copied] = np.rot90(seen[: copied.sum()], axes=(1, 2))
            return images

        monkeypatch.setattr(generator, "images_from", images_from)
    return opened


def test_copies_are_dropped_and_redrawn(model, tmp_path, monkeypatch):
    opened = remembering(model, monkeypatch, every=2)
    generate(opened, count=20, out=tmp_path / "set")
    drawn = read_frames(tmp_path / "set", 32).images
    assert len(drawn) == 20 and not opened.audit.flags(drawn).any()


def test_a_model_that_only_copies_writes_nothing(model, tmp_path, monkeypatch):
    with pytest.raises(TideError, match="match a training frame"):
        generate(remembering(model, monkeypatch, every=99), count=5, out=tmp_path / "sets" / "a")
    assert list((tmp_path / "sets").iterdir()) == []


def test_a_model_without_its_index_draws_nothing(model, tmp_path):
    shutil.copytree(model, tmp_path / "moved", ignore=shutil.ignore_patterns("audit.*"))
    with pytest.raises(TideError, match=r"audit\.safetensors is missing"):
        generate(tmp_path / "moved", count=1, out=tmp_path / "set")


def test_a_folder_with_files_is_never_written_to(model, tree):
    before = contents(tree)
    with pytest.raises(TideError, match="has files in it"):
        generate(model, count=1, out=tree)
    with pytest.raises(TideError, match="did not write"):
        train(FRAMES, tree, **BRIEFLY)
    assert contents(tree) == before


def test_the_shipped_model_draws_and_says_that_no_filter_ran(tmp_path):
    generate(count=2, out=tmp_path / "set")
    assert read_frames(tmp_path / "set").class_counts == {"abnormal": 1, "normal": 1}
    sheet = (tmp_path / "set" / "datasheet.md").read_text()
    assert all(fact in sheet for fact in ("No copy filter ran now", "10,000", "CC BY 4.0"))
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 15e6


def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(generation, "CHECKPOINT_SECONDS", 0)
    fit, resumed_from = generation.train, []

    def interrupted(*args, on_window, resume, **options):
        def stop(progress, take):
            on_window(progress, take)
            if not resumed_from[-1] and len(resumed_from) == 1 and progress > 0.3:
                raise KeyboardInterrupt

        resumed_from.append(resume)
        return fit(*args, on_window=stop, resume=resume, **options)

    monkeypatch.setattr(generation, "train", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(FRAMES, tmp_path / "a", **BRIEFLY)
    shutil.copytree(tmp_path / "a", tmp_path / "b", ignore=shutil.ignore_patterns("store"))
    first, second = (
        open_model(train(FRAMES, tmp_path / n, **BRIEFLY)).read("weights-0") for n in "ab"
    )
    assert [checkpoint is not None for checkpoint in resumed_from] == [False, True, False]
    assert all(np.array_equal(first.arrays[name], second.arrays[name]) for name in first.arrays)


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        (FRAMES, {"minutes": 9}, "started with minutes"),
        (FRAMES, {"model": "tide"}, "started with method swell"),
        (FRAMES[:50], {}, "other frames"),
        (FRAMES, {"model": "gan"}, "Expected a model"),
        (FRAMES, {"size": 300}, "32 to 256"),
        (replace(FRAMES, labels=np.resize(["P01", "P02"], 60)), {}, "look like patients"),
        (FRAMES, {"model": "stylegan2", "size": 64}, r"out of \[96\]"),
        (FRAMES, {"minutes": 0}, "more than 0"),
        (replace(FRAMES, labels=FRAMES.patients), {}, "look like patients"),
    ],
)
def test_other_settings_are_refused(model, frames, options, message):
    with pytest.raises(TideError, match=message):
        train(frames, model, **BRIEFLY | options)


def test_five_images_in_a_folder_named_after_a_patient(tmp_path, save):
    for index in range(5):
        save(tmp_path / "Jane Doe" / f"{index}.png", FRAMES.images[index])
    trained = train(tmp_path / "Jane Doe", tmp_path / "model", size=32, **BRIEFLY)
    assert list(open_model(trained).card.classes) == ["frames"]
    figures = judge(tmp_path / "Jane Doe", FRAMES[40:45], model=trained).figures
    assert "Jane" not in repr(
        judge(tmp_path / "Jane Doe", phantom(2, 2, 96).of_class("normal")).figures
    )
    assert figures["auc_real"] is None and "needs two classes" in " ".join(figures["limits"])


def test_labels_stay_text_and_any_generator_takes_any_classes(tmp_path, monkeypatch):
    monkeypatch.setattr("tide.models.vae.COLLAPSED_KL", -1)
    frames = replace(FRAMES, labels=np.resize(["=cmd()", "../up", "<b>"], len(FRAMES)))
    generate(train(frames, tmp_path / "model", "tide", **BRIEFLY), count=6, out=tmp_path / "set")
    assert len(contents(tmp_path / "set")) == 6
    assert "'=cmd()" in (tmp_path / "set" / "manifest.csv").read_text()
    assert "<b>" not in (tmp_path / "set" / "datasheet.md").read_text()


def test_burned_in_text_reaches_neither_training_nor_samples(tmp_path):
    frames = phantom(videos=20, length=1, size=96)
    for index, pixels in enumerate(frames.images):
        image = Image.fromarray(pixels)
        ImageDraw.Draw(image).text((14, 60), "DOE 1961-03", fill="white", font_size=10)
        frames.images[index] = image
    opened = open_model(train(frames, tmp_path / "model", **BRIEFLY))
    ink = frames.images.min((0, 3)) > 200
    assert ink.any() and not opened.read_split().frames.images[:, ink].any()
    assert not opened.generators["normal"].sample(2, 0)[:, ink].any()
    seen = opened.read_split().shrink_to_training()
    assert judge(frames, seen, model=opened.folder).figures["copy_rate"] == 1


def test_an_evaluation_counts_copies_and_keeps_names_private(model, tmp_path):
    split = open_model(model).read_split()
    seen = split.frames[~split.held_out]
    result = judge(FRAMES, replace(seen, images=seen.images[:, ::-1].copy()), model=model)
    assert result.figures == json.loads((result.folder / "evaluation.json").read_text())
    assert result.figures["copy_rate"] == 1 and result.figures["membership_auc"] > 95
    assert result.figures["auc_real"] > 50
    public = {
        k: v for k, v in contents(result.folder, "*.*").items() if not k.startswith("private")
    }
    assert "report.html" in public and "phantom" not in repr(public)
    assert "phantom" in (result.folder / "private" / "nearest.csv").read_text()
    assert (result.folder / "private" / "closest_pairs.png").exists()


def test_without_held_out_frames_or_patients_the_limits_are_said():
    figures = judge(replace(FRAMES, patients=np.full(60, "")), phantom(10, 2, 32, seed=1)).figures
    assert (figures["verdict"], figures["membership_auc"]) == ("no verdict", None)
    assert figures["auc_synthetic"] is not None
    assert all(
        text in " ".join(figures["limits"]) for text in ("No frames were held", "Patient ids")
    )


def test_mismatched_classes_are_named_and_still_audited():
    figures = judge(FRAMES, replace(FRAMES, labels=np.resize(["a", "b"], 60))).figures
    assert figures["copy_rate"] == 1
    assert "synthetic: ['a', 'b']" in " ".join(figures["limits"])


def test_frames_that_are_not_held_out_are_refused(model):
    with pytest.raises(DataError, match="also among the real"):
        judge(FRAMES, FRAMES, held_out=FRAMES[:5])
    with pytest.raises(DataError, match="lack some"):
        judge(FRAMES[:20], FRAMES, model=model)


@pytest.mark.parametrize("method", list(METHODS)[1:])
@pytest.mark.parametrize("place", [0, 3])
def test_every_generator_takes_any_allowed_size(method, place):
    size = FEWER_SIZES.get(method, SIZES)[: place + 1][-1]
    images, recipe = phantom(2, 2, size).images, LAPTOP.generators[method]
    schedule = replace(recipe.schedule, batch=2)
    assert seconds_a_step(lambda: generation.build(recipe, size), images, schedule) > 0
    model = generation.build(recipe, size)
    model.prepare(images, np.zeros(4, int))
    model.attach(images)
    assert model.eval().sample(1, 0).shape == (1, size, size, 3)
