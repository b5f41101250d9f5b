"""Real frames, pretrained weights and full-size networks: `make test-slow`."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tide import paper, paths
from tide.audit.index import Audit
from tide.data.datasets import named_frames
from tide.data.lettering import text_of
from tide.data.overlays import Overlays
from tide.data.phantom import phantom
from tide.data.selection import select
from tide.experiments import classification, diversity, generation, survey
from tide.experiments.disguises import blur
from tide.experiments.run import open_run
from tide.metrics.fidelity import frechet
from tide.metrics.vendi import vendi
from tide.models.backbones import extract_features, fetch_weights
from tide.names import DINO
from tide.profiles import LAPTOP, MEMORISER, PAPER, TIDE
from tide.records import load_reference
from tide.sharing.generating import generate
from tide.sharing.model import open_model

pytestmark = pytest.mark.slow


def supplied(name):
    path = Path(os.environ.get("TIDE_DATA", "absent"), name)
    if not path.exists():
        pytest.skip(f"TIDE_DATA has no {name}")
    return path


@pytest.fixture
def run():
    supplied("kvasir-capsule")
    return open_run("laptop")


def committed(kind, method):
    wanted = ("Kvasir-Capsule", "laptop", kind, method)
    return next(record for record in load_reference(paths.FIGURES) if record.identity == wanted)


def test_the_papers_frames_are_found(run):
    assert run.frames.class_counts == {"abnormal": 227, "normal": 728}
    assert run.frames.of_class("abnormal").patient_count == 13
    assert survey.neighboured_within(run.frames, 1) == 236
    assert named_frames(supplied("kvasir-capsule"), 96).frames.digest == run.frames.digest


def test_see_ai_is_chosen_by_rule_and_tested_on_other_blocks():
    dataset = named_frames(supplied("capsule-vision"), 96)
    assert (dataset.name, dataset.frames.class_counts) == ("SEE-AI", paper.FRAME_COUNTS)
    blocks = [{int(name[-2:]) for name in x.patients} for x in (dataset.frames, dataset.unseen)]
    assert {block % 8 for block in blocks[0]} == {0, 2, 3, 4, 7}
    assert {block % 4 for block in blocks[1]} == {1}
    assert named_frames(supplied("capsule-vision/Dataset/validation"), 32).name != "SEE-AI"


def test_compact_tide_learns_the_smaller_class_as_it_did_in_the_reference_run(run):
    """Both classes get the same epochs, so this is the one that could fall short."""
    _, abnormal = generation.training_jobs(run.profile.generators[TIDE], run.frames)
    summary = run.results([abnormal])[0].facts["summary"]
    theirs = committed("training", TIDE).tables["summary"].set_index("label").loc["abnormal"]
    assert theirs["psnr"] >= 30 and summary["psnr"] == pytest.approx(theirs["psnr"], abs=0.6)


def test_the_audit_flags_what_the_memoriser_remembers(run):
    recipe, abnormal = run.profile.generators[MEMORISER], run.frames.of_class("abnormal")
    trained = run.results(generation.training_jobs(recipe, run.frames)[1:])
    model = generation.restore(recipe, run.frames.size, trained, ["abnormal"])["abnormal"]
    assert trained[0].facts["summary"]["psnr"] >= 32
    assert Audit.of(run.frames.images).flags(model.reconstruct(abnormal.images)).mean() >= 0.97


def test_inception_gives_the_committed_diversity_of_real_frames(run):
    fetch_weights(LAPTOP.backbone, download=True)
    features = extract_features(LAPTOP.backbone, diversity.sample_of("abnormal", 227, run.frames))
    assert features.shape == (227, 2048)
    assert vendi(features) == pytest.approx(
        committed("feature-diversity", TIDE).tables["scores"]["real"][1], rel=0.05
    )


@pytest.mark.parametrize("name", ["kvasir-capsule", "see-ai"])
def test_real_tissue_is_not_taken_for_text(name):
    frames = named_frames(supplied(name), 96).frames
    assert len(Overlays.of(frames, text_of(frames, supplied(name))).found) < 0.005 * len(frames)


def test_dinov2_sees_that_swell_is_nearer_to_real_frames_than_blur_is(run):
    fetch_weights(DINO, download=True)
    real = run.frames.images[::10]
    drawn = open_model().generators["normal"].sample(len(real), 0)
    theirs, ours, blurred = (extract_features(DINO, x) for x in (real, drawn, blur(real, 4)))
    assert frechet(theirs, ours) < frechet(theirs, blurred)


def test_the_shipped_images_that_the_notebooks_show_are_no_copies(run):
    shown = [generate(count=64).images, generate(count=16, balanced=True).images]
    assert not Audit.of(run.frames.images).flags(np.concatenate(shown)).any()


def test_a_real_video_is_mined(tmp_path):
    assert select(supplied("cellvizio/S01V01.mpeg"), 10, tmp_path / "out").total == 260
    assert len({path.read_bytes() for path in (tmp_path / "out").iterdir()}) == 10


def few_steps(recipe):
    return replace(recipe, schedule=replace(recipe.schedule, epochs=0, steps=2, batch=2, window=1))


@pytest.mark.parametrize("method", PAPER.generators)
def test_the_paper_profile_runs_for_a_few_steps(method, monkeypatch):
    monkeypatch.setattr("tide.models.vae.COLLAPSED_KL", 0)  # two steps cannot fill the latents
    frames = phantom(videos=3, length=2, size=PAPER.size)
    recipe = few_steps(PAPER.generators[method])
    if recipe.pretrained:
        fetch_weights(recipe.pretrained, download=True)
    trained = generation.fit_generator(frames, recipe)
    drawn = generation.draw_set(0, trained, trained, recipe=recipe, frames=frames)
    scored = classification.fit_and_score(frames, few_steps(PAPER.classifier), (2, 0, 0), drawn)
    assert drawn.arrays["normal"].shape == (4, 96, 96, 3)
    assert np.isfinite(scored.arrays["scores"]).all()
