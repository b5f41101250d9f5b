import re
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
from PIL import Image

import tide
from tide import paths
from tide.errors import TideError
from tide.names import RANDOM_FEATURES
from tide.report.exhibit import SHAREABLE


def test_importing_tide_loads_nothing_heavy():
    code = "import sys, tide; print({'torch', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_one_page_lists_every_name():
    listed = re.findall(r"`tide\.(\w+)", (paths.ROOT / "docs" / "api.md").read_text())
    assert {name for name in listed if callable(getattr(tide, name, None))} == set(dir(tide))


def test_images_need_no_folder_and_are_those_that_a_folder_gets(tmp_path):
    drawn, written = tide.generate(count=4), tide.generate(count=4, out=tmp_path / "set")
    assert drawn.images.shape == (4, 96, 96, 3) and np.array_equal(drawn.images, written.images)
    assert drawn.frames.class_counts == tide.read_frames(tmp_path / "set").class_counts
    assert drawn.datasheet == (tmp_path / "set" / "datasheet.md").read_text()
    assert drawn._repr_png_().startswith(b"\x89PNG") and "Drew 4 images" in repr(drawn)


def test_pictures_in_memory_go_from_training_to_an_evaluation(tmp_path):
    scenes = tide.phantom(videos=24, length=1, size=40).images
    frames = {"normal": scenes[:12], "ulcer": [Image.fromarray(image) for image in scenes[12:]]}
    model = tide.train(frames, tmp_path / "model", size=32, minutes=0.001, say=lambda _: None)
    drawn = tide.generate(model, count=6)
    result = tide.evaluate(frames, drawn, model=model, backbone=RANDOM_FEATURES)
    assert result.figures["synthetic_images"] == 6 and "Frechet distance" in repr(result)


def test_fitting_follows_its_seed_and_settings(frames):
    def fitted(seed):
        return tide.fit(tide.CompactTide, frames, epochs=6, seed=seed, latents=2, widths=(8, 8))

    first, again, other = (fitted(seed) for seed in (0, 0, 1))
    assert first.history["loss"].tolist() == again.history["loss"].tolist()
    assert first.history["loss"].tolist() != other.history["loss"].tolist()
    assert first.encode(frames.images).shape == (len(frames), 2)
    with pytest.raises(TideError, match="normal and abnormal"):
        tide.fit(tide.LbFcnLight, frames.of_class("normal"), epochs=1)


def test_a_picture_is_shareable_only_when_said_to_be(frames, monkeypatch):
    monkeypatch.setattr("tide.display.display", shown := mock.Mock())
    tide.show({"Frames": frames.images})
    tide.show({"Grey": frames.images[..., 0]}, shareable=True)
    assert [call.kwargs["metadata"][SHAREABLE] for call in shown.call_args_list] == [False, True]
