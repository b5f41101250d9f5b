import shutil
from dataclasses import replace

import pytest
from hypothesis import settings
from PIL import Image

from tide import paths, profiles
from tide.data import kvasir
from tide.data.phantom import phantom

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
CLOSED_PORT = "http://127.0.0.1:9"


@pytest.fixture(autouse=True)
def sandbox(request, tmp_path, monkeypatch):
    """No test writes to the checkout or the user's cache, or asks the real servers for frames."""
    monkeypatch.setenv("TIDE_OUT", str(tmp_path / "output"))
    monkeypatch.delenv("TIDE_PROFILE", raising=False)
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setenv("TIDE_DATA", str(tmp_path / "cache"))
    monkeypatch.setattr(kvasir, "LIST_URL", f"{CLOSED_PORT}/list")
    monkeypatch.setattr(kvasir, "ARCHIVES", ((f"{CLOSED_PORT}/frames.zip", None),))


@pytest.fixture(scope="session")
def frames():
    return phantom(videos=6, length=6)


@pytest.fixture
def save():
    def save_image(path, image, **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)
        return path

    return save_image


@pytest.fixture
def tree(tmp_path, frames, save):
    """The phantom as `class/patient/frame.png`."""
    for index, (image, label) in enumerate(zip(frames.images, frames.labels, strict=True)):
        save(tmp_path / "tree" / label / frames.patients[index] / f"{index:02}.png", image)
    return tmp_path / "tree"


@pytest.fixture
def quick(monkeypatch):
    """Both CPU profiles cut to a few steps of the smoke networks."""
    smoke = profiles.SMOKE
    generators = {name: profiles.shortened(recipe, 4) for name, recipe in smoke.generators.items()}
    short = replace(
        smoke, generators=generators, classifier=profiles.shortened(smoke.classifier, 4)
    )
    monkeypatch.setitem(profiles.PROFILES, "smoke", short)
    monkeypatch.setitem(profiles.PROFILES, "laptop", replace(short, name="laptop"))
    return short


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """An empty `figures/` and a copy of `notebooks/`, in place of the project's."""
    shutil.copytree(paths.NOTEBOOKS, tmp_path / "checkout" / "notebooks")
    monkeypatch.setattr(paths, "NOTEBOOKS", tmp_path / "checkout" / "notebooks")
    monkeypatch.setattr(paths, "FIGURES", tmp_path / "checkout" / "figures")
    return tmp_path / "checkout"
