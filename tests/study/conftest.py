import itertools
import json
import re
import shutil
import subprocess
import time
from dataclasses import replace

import pytest
from scipy import ndimage

from tide.atlas.atlas import Atlas
from tide.data.phantom import phantom
from tide.study.atlas_kits import make_similarity, make_training
from tide.study.turing import make_turing


@pytest.fixture(scope="session")
def sets():
    """Real frames, and blurred ones of other scenes with a grey border, as if synthetic."""
    real, other = phantom(videos=24, length=2), phantom(videos=40, length=2, seed=1)
    return real, replace(
        other, images=ndimage.gaussian_filter(other.images, 1, axes=(1, 2)).clip(15)
    )


@pytest.fixture
def study(sets, tmp_path):
    make_turing(*sets, tmp_path / "study", readers="Ana,=Ben,<i>Cy</i>", count=12, seed=0)
    return tmp_path / "study"


@pytest.fixture
def inside():
    def embedded(kit):
        return json.loads(re.search(r'application/json">(.*?)</script>', kit.read_text())[1])

    return embedded


@pytest.fixture(scope="session")
def kits(sets, built_atlas, tmp_path_factory):
    """A small study of each kind."""
    folder = tmp_path_factory.mktemp("kits")
    make_turing(*sets, folder / "turing", readers=1, count=12, seed=0)
    make_similarity(built_atlas, folder / "similarity", readers=1, count=2, seed=0)
    names = {label: label for label in Atlas(built_atlas).classes.tolist()}
    make_training(built_atlas, folder / "training", count=2, seed=0, names=names)
    return {path.name: path for path in folder.iterdir()}


class Firefox:
    """Driven by WebDriver BiDi, since Playwright drives only its own build."""

    def __init__(self, link, downloads):
        self.link, self.downloads, self.numbers = link, downloads, itertools.count()
        self.call("session.new", capabilities={})
        self.tab = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        number = next(self.numbers)
        self.link.send(json.dumps({"id": number, "method": method, "params": params}))
        return next(x for x in map(json.loads, self.link) if x.get("id") == number)["result"]

    def open(self, file):
        self.call("browsingContext.navigate", context=self.tab, url=file.as_uri(), wait="complete")

    def press(self, keys):
        codes = [key.replace("Enter", "\ue007") for key in keys]
        moves = [{"type": move, "value": code} for code in codes for move in ("keyDown", "keyUp")]
        actions = [{"type": "key", "id": "keys", "actions": moves}]
        self.call("input.performActions", context=self.tab, actions=actions)

    def downloaded(self):
        for _ in range(300):
            if files := [file for file in self.downloads.glob("*.json") if file.stat().st_size]:
                return files[0].rename(files[0].with_suffix(".taken"))
            time.sleep(0.1)
        pytest.fail("Firefox saved no file")


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    from websockets.sync.client import connect

    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs firefox on PATH")
    profile, downloads = tmp_path_factory.mktemp("firefox"), tmp_path_factory.mktemp("downloads")
    settings = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    # Whatever Firefox would fetch for itself goes to a closed port.
    settings |= {"network.proxy.type": 1, "network.proxy.socks": "127.0.0.1"}
    settings |= {"network.proxy.socks_port": 9, "network.proxy.failover_direct": False}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(x)});" for name, x in settings.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "ws://" in line)
            with connect(f"{address}/session", proxy=None) as link:
                yield Firefox(link, downloads)
        finally:
            process.terminate()
