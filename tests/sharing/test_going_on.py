"""Training further, starting from another model, and drawing smaller images."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tide.cli import app
from tide.data.phantom import phantom
from tide.errors import TideError
from tide.experiments import checkpoints
from tide.models.base import to_floats
from tide.names import RANDOM_FEATURES
from tide.sharing import lineage
from tide.sharing.evaluating import evaluate
from tide.sharing.generating import generate
from tide.sharing.model import START, open_model
from tide.sharing.support import Support
from tide.sharing.training import hold_out, train

BRIEFLY = {"minutes": 0.001, "keep_overlays": True, "say": lambda _: None}
LONGER = BRIEFLY | {"minutes": 0.002}


def hospital(seed):
    frames = phantom(videos=20, length=2, size=48, seed=seed)
    return replace(frames, patients=np.char.add(f"site{seed}-", frames.patients))


FIRST, SECOND, THIRD = map(hospital, range(3))


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    return train(FIRST, tmp_path_factory.mktemp("parent"), **BRIEFLY)


@pytest.fixture(scope="module")
def child(parent, tmp_path_factory):
    return train(SECOND, tmp_path_factory.mktemp("child"), start_from=parent, **BRIEFLY)


def closeness(first, second):
    """The correlation of two Swells' weights in one large layer."""
    layers = (x.arrays["coarse.first.0.expand.weight"].ravel() for x in (first, second))
    return np.corrcoef(*layers)[0, 1]


def test_more_minutes_go_on_from_the_weights_once(child, tmp_path):
    before = open_model(child)
    after = open_model(train(SECOND, shutil.copytree(child, tmp_path / "copy"), **LONGER))
    assert after.steps >= before.steps + 10 and after.card.minutes == 0.002
    assert after.fingerprint != before.fingerprint
    begun = closeness(after.weights[0], before.read(START))
    assert closeness(after.weights[0], before.weights[0]) > max(0.8, begun)
    assert open_model(train(SECOND, after.folder, **LONGER)).fingerprint == after.fingerprint
    assert f"{after.steps} steps" in generate(after, count=1).datasheet


@pytest.mark.parametrize("unsaved", [["model.json"], ["model.json", "weights-1.safetensors"]])
def test_a_stop_while_saving_gives_no_network_its_extra_minutes_twice(tmp_path, unsaved):
    options = {"method": "memoriser"}
    before = shutil.copytree(train(FIRST, tmp_path / "a", **BRIEFLY | options), tmp_path / "b")
    saved = open_model(train(FIRST, tmp_path / "a", **LONGER | options)).weights[0]
    for name in unsaved:
        shutil.copy(before / name, tmp_path / "a")
    resumed = open_model(train(FIRST, tmp_path / "a", **LONGER | options))
    assert resumed.card.minutes == 0.002 and resumed.weights[0].facts == saved.facts
    steps = [x.weights[1].facts["history"][-1]["step"] for x in (resumed, open_model(before))]
    assert steps[0] > steps[1]


def test_each_classs_generator_goes_on_from_its_own_weights(tmp_path):
    options = {"method": "memoriser"}
    before = open_model(train(FIRST, tmp_path, **BRIEFLY | options)).weights
    after = open_model(train(FIRST, tmp_path, **LONGER | options)).weights
    largest = max(before[0].arrays, key=lambda name: before[0].arrays[name].size)
    gaps = [[abs(x.arrays[largest] - y.arrays[largest]).mean() for y in before] for x in after]
    assert np.argmin(gaps, axis=1).tolist() == [0, 1] and np.min(gaps) > 0


def test_a_model_draws_as_before_until_its_further_training_ends(parent, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 0)
    fit, resumed = checkpoints.fit_network, []

    def interrupted(*args, on_window, resume, **options):
        def stop(progress, take):
            on_window(progress, take)
            if not resume:
                raise KeyboardInterrupt

        resumed.append(resume is not None)
        return fit(*args, on_window=stop, resume=resume, **options)

    monkeypatch.setattr(checkpoints, "fit_network", interrupted)
    copy = shutil.copytree(parent, tmp_path / "copy")
    with pytest.raises(KeyboardInterrupt):
        train(FIRST, copy, **LONGER)
    assert np.array_equal(*(generate(folder, count=2).images for folder in (copy, parent)))
    assert open_model(train(FIRST, copy, **LONGER)).steps > open_model(parent).steps
    assert resumed == [False, True]


def test_a_child_has_its_parents_flows_and_its_own_classes_and_border(parent, tmp_path):
    images = (SECOND.images * 0.6).astype(np.uint8)
    images[:, :, :8] = 0
    other = replace(SECOND, images=images, labels=np.array(list("ABC"))[np.arange(40) // 2 % 3])
    model, earlier = (
        open_model(train(other, tmp_path, start_from=parent, **BRIEFLY)),
        open_model(parent),
    )
    assert closeness(model.read(START), earlier.weights[0]) == pytest.approx(1)
    assert closeness(model.weights[0], earlier.weights[0]) > 0.8
    drawn = to_floats(model.generators["C"].sample(16, 0))
    assert drawn[..., :8].max() == 0
    assert drawn.mean().item() == pytest.approx(to_floats(images).mean().item(), rel=0.2)


def test_no_class_starts_from_a_thin_one(parent):
    model = open_model(parent)
    model.support["abnormal"] = Support(1, 1, 1.0, "one patient gave all")
    mixing = lineage.Parent(model).class_mixing(["abnormal", "NORMAL", "polyp"])
    assert mixing.tolist() == [[0, 1]] * 3
    mixing = lineage.Parent(open_model(parent)).class_mixing(["abnormal", "NORMAL", "polyp"])
    assert mixing.tolist() == [[1, 0], [0, 1], [0.5, 0.5]]


def test_a_parent_of_one_patient_is_refused(tmp_path):
    train(FIRST[:2], tmp_path / "parent", **BRIEFLY)
    with pytest.raises(TideError, match="Every class"):
        train(SECOND, tmp_path / "child", start_from=tmp_path / "parent", **BRIEFLY)
    assert not (tmp_path / "child").exists()


def test_every_ancestors_frames_are_audited_even_once_it_is_gone(child, tmp_path):
    middle = shutil.copytree(child, tmp_path / "middle")
    last = train(THIRD, tmp_path / "last", start_from=middle, **BRIEFLY)
    shutil.rmtree(middle)
    for lost in ("index", "weights-0"):
        (last / f"{lost}.safetensors").unlink()
    audit = open_model(train(THIRD, last, **BRIEFLY)).audit
    assert all(audit.flags(frames.images[::4]).all() for frames in (FIRST, SECOND, THIRD))
    assert audit.flags(hospital(3).images[::4]).mean() < 0.3
    assert evaluate(THIRD, FIRST, model=last, backbone=RANDOM_FEATURES).figures["copy_rate"] == 1
    datasheet = generate(last, count=1).datasheet
    assert datasheet.count("earlier model, which were not searched") == 2
    assert "site" not in datasheet and str(tmp_path) not in datasheet


@pytest.mark.parametrize("told_by", ["pictures", "ids"])
def test_no_patient_that_the_parent_learned_is_held_out(parent, tmp_path, told_by):
    learned = open_model(parent).read_split().shrink_to_training()
    again = {
        "pictures": replace(learned, patients=np.char.add("renamed ", learned.patients)),
        "ids": replace(learned, images=THIRD.images[: len(learned)]),
    }[told_by]
    frames = again.followed_by(replace(SECOND, names=np.char.add("new/", SECOND.names)))
    assert hold_out(frames)[: len(again)].any()
    split = pd.read_csv(train(frames, tmp_path, start_from=parent, **BRIEFLY) / "split.csv")
    held = split.query("part == 'held out'")["patient"]
    assert len(held) and held.str.startswith("site1").all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 64}, "draws at 48 px"),
        ({"method": "tide"}, "Only Swell"),
        ({"start_from": "no"}, "not a model"),
    ],
)
def test_a_start_that_cannot_work_is_refused_at_once(parent, tmp_path, options, message):
    with pytest.raises(TideError, match=message):
        train(SECOND, tmp_path / "model", **BRIEFLY | {"start_from": parent} | options)
    assert not (tmp_path / "model").exists()


def test_a_model_keeps_its_start(parent, child):
    for frames, folder, same, other in (
        (FIRST, parent, "scratch", child),
        (SECOND, child, parent, "scratch"),
    ):
        train(frames, folder, start_from=same, **BRIEFLY)
        with pytest.raises(TideError, match="was not started from"):
            train(frames, folder, start_from=other, **BRIEFLY)


def test_a_set_of_smaller_images_keeps_its_size_and_is_judged_at_it(parent, tmp_path):
    command = ["generate", str(parent), "--count", "6", "--out", str(out := tmp_path / "set")]
    assert CliRunner().invoke(app, [*command, "--size", "32"]).exit_code == 0
    more, whole = generate(parent, count=2, out=out), generate(parent, count=8)
    assert more.images.shape == (2, 32, 32, 3) and "at 48 px and shrunk to 32" in more.datasheet
    assert more.images.mean((1, 2)) == pytest.approx(whole.images[6:].mean((1, 2)), abs=1)
    assert evaluate(FIRST, out, model=parent, backbone=RANDOM_FEATURES).figures["size"] == 32
    for size, message in ((40, "holds images of 32 px"), (49, "to the model's 48"), (0, "from 32")):
        with pytest.raises(TideError, match=message):
            generate(parent, count=1, out=out, size=size)
