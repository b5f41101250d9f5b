"""Installed otherwise than in our environment: as a wheel, and with the oldest dependencies."""

import os
import subprocess
import sys
import tomllib

import pytest

from tide import paths

pytestmark = pytest.mark.slow


def test_a_wheel_holds_its_notebooks_templates_and_weights(tmp_path, tree):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--target", tmp_path / "site", paths.ROOT], check=True)
    environment = {k: v for k, v in os.environ.items() if k not in ("TIDE_OUT", "TIDE_DATA")}

    def tide(*arguments):
        command = [sys.executable, "-m", "tide", *arguments]
        where = {"cwd": tmp_path, "env": environment | {"PYTHONPATH": str(tmp_path / "site")}}
        return subprocess.run(command, capture_output=True, text=True, **where)

    assert "Run it in a clone" in tide("figures").stderr  # so this is the installed copy
    assert tide("reproduce", "--profile", "smoke", "turing").returncode == 0
    assert (tmp_path / "tide-output" / "smoke" / "report.html").exists()
    assert tide("generate", "--count", "2", "--out", "set").returncode == 0
    assert tide("atlas", "build", tree, "--out", "atlas", "--signature", "sift").returncode == 0
    assert tide("study", "make", "training", "atlas", "--out", "study").returncode == 0
    assert list(tmp_path.glob("site/tide/bundled/figures/records/*/*/*.json"))


def test_the_oldest_allowed_readers_and_command_line_work(tmp_path):
    project = tomllib.loads((paths.ROOT / "pyproject.toml").read_text())["project"]
    needed = [*project["dependencies"], *project["optional-dependencies"]["dicom"]]
    tried = ("av>", "openpyxl>", "pillow>", "pydicom>", "typer>")
    oldest = [line.replace(">=", "==") for line in needed if line.startswith(tried)]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary", ":all:"]
    subprocess.run([*pip, "--target", tmp_path, *oldest], check=True)
    where = {"cwd": paths.ROOT, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    for command in ([], ["train"], ["atlas", "query"], ["study", "make", "turing"]):
        subprocess.run([sys.executable, "-m", "tide", *command, "--help"], check=True, **where)
    tests = [f"tests/data/test_{name}.py" for name in ("as_recorded", "decode", "depth", "tables")]
    subprocess.run([sys.executable, "-m", "pytest", "-q", *tests], check=True, **where)
