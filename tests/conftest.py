import os
import re
import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
from hypothesis import settings
from PIL import Image, ImageDraw

from tide import paths, profiles
from tide.atlas import building
from tide.data import kvasir
from tide.data.phantom import phantom
from tide.experiments.atlas import stand_ins

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
CLOSED_PORT = "http://127.0.0.1:9"


@pytest.fixture(autouse=True)
def sandbox(request, tmp_path, monkeypatch):
    """No test writes to the checkout or the user's cache, or asks the real servers for frames."""
    monkeypatch.setenv("TIDE_OUT", str(tmp_path / "output"))
    monkeypatch.setenv("TIDE_DEVICE", "cpu")  # a GPU draws other random numbers
    monkeypatch.setenv("TIDE_COLUMNS", "")
    monkeypatch.setattr("tide.data.download.PAUSE_SECONDS", 0)
    monkeypatch.delenv("TIDE_PROFILE", raising=False)
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setenv("TIDE_DATA", str(tmp_path / "cache"))
    monkeypatch.setattr(kvasir, "LIST_URL", f"{CLOSED_PORT}/list")
    monkeypatch.setattr(kvasir, "METADATA_URL", f"{CLOSED_PORT}/metadata.csv")
    monkeypatch.setattr(kvasir, "ARCHIVES", ((f"{CLOSED_PORT}/frames.zip", None),))
    monkeypatch.setattr(stand_ins, "KATHER_URL", f"{CLOSED_PORT}/tiles.zip")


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


@pytest.fixture(scope="session")
def write_on():
    def written(image, text, centre, angle=0, colour="white", size=11):
        """The image with text on it, and where the ink is."""
        layer, picture = Image.new("L", image.shape[1::-1]), Image.fromarray(image)
        middle = np.array(layer.size) // 2
        ImageDraw.Draw(layer).text(tuple(middle), text, 255, anchor="mm", font_size=size)
        layer = layer.rotate(angle, Image.Resampling.BICUBIC, translate=tuple(centre - middle))
        picture.paste(colour, mask=layer)
        return np.asarray(picture), np.asarray(layer) > 100

    return written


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


@pytest.fixture(scope="session")
def cases():
    return stand_ins.phantom_cases(patients=3, length=3)


@pytest.fixture(scope="session")
def built_atlas(cases, tmp_path_factory):
    return building.build(cases, tmp_path_factory.mktemp("atlas"), "sift").folder


@pytest.fixture
def atlas(built_atlas, tmp_path):
    """A copy in another place, free to be changed."""
    return shutil.copytree(built_atlas, tmp_path / "atlas")


@pytest.fixture
def film():
    def write_video(path, frames):
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(path, "w") as container:
            stream = container.add_stream("mpeg4", 12, bit_rate=4_000_000)
            stream.cctx.height, stream.cctx.width = frames.shape[1:3]
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            container.mux(stream.encode())
        return path

    return write_video


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := os.environ.get("TIDE_CHROMIUM") or shutil.which("chromium")):
        pytest.skip("needs chromium on PATH, or TIDE_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on a request to anywhere but this machine."""
    context, faults = browser.new_context(has_touch=True), []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    context.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), refuse)
    context.on("weberror", lambda error: faults.append(str(error.error)))
    yield context.new_page()
    context.close()
    assert faults == []
