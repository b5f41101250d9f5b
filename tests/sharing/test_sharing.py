import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tide.data.frames import Frames
from tide.data.lettering import text_in
from tide.data.phantom import phantom
from tide.data.reader import read_frames
from tide.errors import DataError, TideError
from tide.experiments import checkpoints, generation
from tide.models.trainer import seconds_a_step
from tide.names import RANDOM_FEATURES
from tide.profiles import LAPTOP, METHODS
from tide.sharing import evaluating, usefulness
from tide.sharing.evaluating import evaluate
from tide.sharing.generating import generate
from tide.sharing.model import SHIPPED, Model, open_model
from tide.sharing.training import FEWER_SIZES, SIZES, hold_out, train

FRAMES = phantom(videos=30, length=2, size=32)
BRIEFLY = {"minutes": 0.001, "keep_overlays": True, "say": lambda _: None}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(FRAMES, tmp_path_factory.mktemp("model"), **BRIEFLY)


def contents(folder, pattern="*.png"):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob(pattern)}


def judge(real, synthetic, **options):
    return evaluate(real, synthetic, backbone=RANDOM_FEATURES, **options)


def test_patients_are_held_out_and_the_folder_warns(model):
    split = pd.read_csv(model / "split.csv")
    assert split.groupby("patient")["part"].nunique().max() == 1
    assert 0.1 < (split["part"] == "held out").mean() < 0.3
    assert "as sensitive as the frames" in (model / "README.txt").read_text()
    assert len(open_model(model).audit.frames) == len(split)


def test_training_again_mends_a_damaged_model(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    damaged = bytearray((path := copy / "weights-0.safetensors").read_bytes())
    damaged[-1] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(TideError, match="damaged"):
        generate(copy, count=1, out=tmp_path / "set")
    train(FRAMES, copy, **BRIEFLY)
    mended, whole = (open_model(folder).read("weights-0").arrays for folder in (copy, model))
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


def remembering(model, monkeypatch, every, seen=None):
    """The model, made to return a turned training frame as all but each `every`th image."""
    opened = open_model(model)
    seen = FRAMES.images if seen is None else seen
    for label, generator in opened.generators.items():
        opened.fixed[label] = np.zeros(seen.shape[1:3], bool)

        def images_from(noise, draw=generator.images_from):
            images, copied = draw(noise), np.arange(len(noise)) % every != every - 1
            images[copied] = np.rot90(seen[np.arange(copied.sum()) % len(seen)], axes=(1, 2))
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


def test_a_copy_of_a_held_out_frame_is_a_copy(model, tmp_path, monkeypatch):
    split = open_model(model).read_split()
    unseen = split.frames[split.held_out]
    assert judge(FRAMES, unseen, model=model).figures["copy_rate"] == 1
    assert judge(FRAMES[~split.held_out], unseen, held_out=unseen).figures["copy_rate"] == 1
    with pytest.raises(TideError, match="match a training frame"):
        generate(remembering(model, monkeypatch, 99, unseen.images), count=1, out=tmp_path / "set")


def test_a_lost_index_is_rebuilt_from_the_frames_or_nothing_is_drawn(model, tmp_path):
    for name, lost in (("a", ["index.*"]), ("b", ["index.*", "frames.*"])):
        shutil.copytree(model, tmp_path / name, ignore=shutil.ignore_patterns(*lost))
    assert open_model(tmp_path / "a").audit.flags(FRAMES.images).all()
    with pytest.raises(TideError, match=r"frames\.safetensors is missing"):
        generate(tmp_path / "b", count=1, out=tmp_path / "set")


def test_adding_to_a_set_goes_on_where_it_stopped(model, tmp_path):
    generate(model, count=40, out=tmp_path / "once")
    for count in (7, 20, 13):
        generate(model, count=count, out=tmp_path / "thrice")
    assert contents(tmp_path / "once", "*.*") == contents(tmp_path / "thrice", "*.*")


def test_a_top_up_never_repeats_an_image_even_a_removed_one(model, tmp_path):
    generate(model, count=9, out=(out := tmp_path / "set"))
    first = contents(out)
    next((out / "abnormal").iterdir()).unlink()
    generate(model, count=2, out=out, classes=["ABNORMAL"])
    generate(model, count=10, out=out, seed=1, balanced=True)
    assert len(set((first | contents(out)).values())) == 21
    manifest = pd.read_csv(out / "manifest.csv")
    assert set(manifest["path"]) == set(contents(out)) and manifest["index"].max() == 20
    assert manifest["label"].value_counts().tolist() == [10, 10]
    assert "20 synthetic images" in (out / "datasheet.md").read_text()
    with pytest.raises(TideError, match="another model"):
        generate(count=1, out=out)


@pytest.mark.parametrize(("ids", "reason"), [(True, "one patient"), (False, "one scene")])
def test_a_class_of_one_lesion_is_written_only_when_named(tmp_path, ids, reason):
    lesion, normal = phantom(2, 24, 32, seed=3).of_class("abnormal"), FRAMES.of_class("normal")
    columns = ("images", "labels", "patients", "names")
    frames = Frames(*(np.r_[getattr(lesion, c), getattr(normal, c)] for c in columns))
    frames = frames if ids else replace(frames, patients=np.full(len(frames), ""))
    model = train(frames, tmp_path / "model", **BRIEFLY)
    assert f"abnormal, since {reason}" in str(generate(model, count=4, out=tmp_path / "set"))
    assert read_frames(tmp_path / "set").class_counts == {"normal": 4}
    generate(model, count=2, out=tmp_path / "set", classes=["abnormal"])
    assert f"by name, although {reason}" in (tmp_path / "set" / "datasheet.md").read_text()
    support = judge(frames, tmp_path / "set", model=model).figures["classes"]
    assert support["abnormal"]["largest_share"] == 1 and not support["normal"]["thin"]


def test_holding_out_does_not_leave_a_class_too_thin():
    three = np.isin(FRAMES.patients, ["phantom-01", "phantom-02", "phantom-04"])
    for order in (1, -1):
        frames = FRAMES[(FRAMES.targets == 0) & (FRAMES.patients < "phantom-05") | three][::order]
        assert not hold_out(frames)[frames.targets == 1].any()


def test_no_patient_is_on_both_sides_whatever_the_ids(tmp_path):
    forms = ["{}", "{:02}", "{}.0", "P {}", ""]
    numbers = np.array([int(patient[-2:]) for patient in FRAMES.patients])
    ids = np.array([forms[i % 5].format(number) for i, number in enumerate(numbers)])
    model = train(replace(FRAMES, patients=ids), tmp_path / "model", **BRIEFLY)
    split = pd.read_csv(model / "split.csv")
    assert split.groupby(split["path"].str[-7:-5])["part"].nunique().max() == 1
    assert len(split) == (ids != "").sum() and split["part"].nunique() == 2


def test_held_out_frames_of_training_patients_are_not_tested_on():
    first = np.strings.endswith(FRAMES.names, "0")
    later = (FRAMES.patients > "phantom-19") | (~first & (FRAMES.patients > "phantom-15"))
    unseen = replace(FRAMES[later], patients=np.strings.upper(FRAMES.patients[later]))
    figures = judge(FRAMES[~later], FRAMES[:8], held_out=unseen).figures
    assert figures["held_out_images"] == 20 and "4 held-out frames" in " ".join(figures["limits"])


def test_classes_may_be_numbers():
    real, drawn = (phantom(12, 2, 32, seed) for seed in (0, 1))
    named = judge(real, drawn).figures
    real, drawn = (replace(x, labels=(1 - x.targets).astype(str)) for x in (real, drawn))
    numbered = judge(real, drawn).figures
    assert all(numbered[key] == named[key] for key in ("auc_real", "auc_mean_colour"))


def test_random_features_give_no_verdict(monkeypatch):
    real, drawn = (phantom(45, 2, 32, seed) for seed in (0, 1))
    real, drawn = (replace(x, labels=x.targets.astype(str)) for x in (real, drawn))
    unseen = real.patients > "phantom-29"
    # A probe that is always right, and mean colour at chance, leave nothing else in the way.
    monkeypatch.setattr(usefulness, "colour_scores", lambda *given: np.ones((len(given[2]), 2)))
    truth = {
        image.tobytes(): t
        for x in (real, drawn)
        for image, t in zip(x.images, x.labels, strict=True)
    }
    monkeypatch.setattr(
        evaluating,
        "extract_features",
        lambda _, images, quick: np.array(
            [[float(truth[x.tobytes()]), x.mean() / 255] for x in images]
        ),
    )

    def verdict(reason):
        monkeypatch.setattr(evaluating, "why_unavailable", lambda _: reason)
        return evaluate(real[~unseen], drawn, held_out=real[unseen]).figures["verdict"]

    assert verdict("") == "equivalent"
    assert verdict("Offline.") == "no verdict"


def test_black_frames_are_not_trained_on(tmp_path):
    with pytest.raises(DataError, match="all but black"):
        train(replace(FRAMES, images=FRAMES.images // 64), tmp_path / "model", **BRIEFLY)
    assert not (tmp_path / "model").exists()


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
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 0)
    fit, resumed_from = checkpoints.fit_network, []

    def interrupted(*args, on_window, resume, **options):
        def stop(progress, take):
            on_window(progress, take)
            if not resumed_from[-1] and len(resumed_from) == 1 and progress > 0.3:
                raise KeyboardInterrupt

        resumed_from.append(resume)
        return fit(*args, on_window=stop, resume=resume, **options)

    monkeypatch.setattr(checkpoints, "fit_network", interrupted)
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
        (FRAMES, {"minutes": 0.0005}, "cannot be cut"),
        (FRAMES, {"method": "tide"}, "started with method swell"),
        (FRAMES[:50], {}, "other frames"),
        (FRAMES, {"method": "gan"}, "Expected a model"),
        (FRAMES, {"size": 300}, "32 to 256"),
        (replace(FRAMES, labels=FRAMES.labels[::-1]), {}, "other frames"),
        (FRAMES, {"method": "stylegan2", "size": 64}, r"out of \[96\]"),
        (FRAMES, {"minutes": 0}, "more than 0"),
    ],
)
def test_other_settings_are_refused(model, frames, options, message):
    with pytest.raises(TideError, match=message):
        train(frames, model, **BRIEFLY | options)


def test_five_images_in_a_folder_named_after_a_patient(tmp_path, save):
    for index in range(5):
        save(tmp_path / "Jane Doe" / f"{index}.png", FRAMES.images[index])
    trained = train(tmp_path / "Jane Doe", tmp_path / "model", size=32, **BRIEFLY)
    assert list(open_model(trained).names().values()) == ["frames"]
    figures = judge(tmp_path / "Jane Doe", FRAMES[40:45], model=trained).figures
    assert "Jane" not in repr(
        judge(tmp_path / "Jane Doe", phantom(2, 2, 96).of_class("normal")).figures
    )
    assert figures["auc_real"] is None and "needs two classes" in " ".join(figures["limits"])


def test_labels_stay_text_and_any_generator_takes_any_classes(tmp_path, monkeypatch):
    monkeypatch.setattr("tide.models.vae.COLLAPSED_KL", -1)
    frames = replace(FRAMES, labels=np.resize(["=cmd()", "../up", "<b>"], len(FRAMES)))
    model = train(
        frames, tmp_path / "model", "tide", names=dict.fromkeys(frames.labels, ""), **BRIEFLY
    )
    generate(model, count=6, out=tmp_path / "set")
    assert len(contents(tmp_path / "set")) == 6
    assert "'=cmd()" in (tmp_path / "set" / "manifest.csv").read_text()
    assert "<b>" not in (tmp_path / "set" / "datasheet.md").read_text()


def test_moving_text_reaches_neither_training_nor_the_datasheet_untold(tmp_path, write_on):
    frames = phantom(videos=16, length=1, size=96)
    for index in (2, 9, 15):
        frames.images[index] = write_on(frames.images[index], "DOE 1961", (48, 20 + 4 * index))[0]
    model = open_model(train(frames, tmp_path / "model", **BRIEFLY | {"keep_overlays": False}))
    stored = model.read_split().frames.images
    assert np.flatnonzero((stored != frames.images).any((1, 2, 3))).tolist() == [2, 9, 15]
    assert not any(map(len, text_in(stored)))
    assert Image.open(model.folder / "overlays.png").width == 3 * 96
    generate(model, count=1, out=tmp_path / "set")
    assert "painted over in 3 frames" in (tmp_path / "set" / "datasheet.md").read_text()
    assert judge(frames, frames, model=model.folder).figures["copy_rate"] == 1


@pytest.mark.parametrize("method", ["swell", "tide", "tsgan", "cyclegan", "stylegan2"])
def test_no_generator_passes_on_a_mark_that_the_search_missed(tmp_path, monkeypatch, method):
    monkeypatch.setattr("tide.models.vae.COLLAPSED_KL", -1)
    frames = phantom(videos=16, length=1, size=96)
    code = np.random.default_rng(0).integers(2, size=(30, 7)).repeat(2, 0).repeat(2, 1)
    frames.images[:, 18:78, :14] = 255 * code[..., None]
    model = open_model(train(frames, tmp_path / "model", method, **BRIEFLY))
    noise = np.random.default_rng(0).normal(size=(4, model.generators["normal"].noise_size))
    drawn = model.draw("normal", noise)[:, 18:78, :14].mean((0, 3))
    edges = np.diff(code, axis=0)
    assert abs((np.diff(drawn, axis=0) * edges)[edges != 0].mean()) < 2  # of 255 in the frames


def test_an_image_with_text_is_dropped(tmp_path, monkeypatch, write_on):
    model, draw = open_model(), Model.draw

    def with_text(*given):
        images = draw(*given)
        images[0] = write_on(images[0], "DOE 1961", (48, 48), 30)[0]
        return images

    monkeypatch.setattr(Model, "draw", with_text)
    assert "Dropped for text: 1." in str(generate(model, count=2, out=tmp_path, classes=["normal"]))
    assert not any(map(len, text_in(read_frames(tmp_path).images)))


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
