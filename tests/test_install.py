"""Installed otherwise than in our environment: as a wheel."""

import os
import subprocess
import sys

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
