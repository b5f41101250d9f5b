import json
import subprocess
import sys

import nbformat
import pytest

from tide import paths
from tide.errors import TideError
from tide.reproduce.notebooks import copy_for_lab, execute, find_notebooks
from tide.reproduce.runner import reproduce


def tide(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "tide", *arguments], capture_output=True, text=True
    )


def test_without_the_data_it_says_so_and_keeps_the_recorded_results_apart(tmp_path, capsys):
    page = reproduce(out=str(tmp_path / "out"), names=["data"])
    printed = capsys.readouterr().out.splitlines()
    assert "Kvasir-Capsule is not available" in printed[0]
    assert printed[-1].startswith("Nothing was recomputed on real frames")
    assert printed[-1] in page.read_text().splitlines()[0]
    assert page.parent == tmp_path / "out" / "smoke"
    phantom, recorded = (
        (page.parent / part / "data_frames.csv").read_text() for part in ("figures", "recorded")
    )
    assert "Phantom" in phantom and "Kvasir" not in phantom
    assert "Kvasir" in recorded and "Phantom" not in recorded


def test_own_data_from_the_command_line(tree, tmp_path):
    (tree / "normal" / "broken.png").touch()
    done = tide("reproduce", "--profile", "smoke", "--data", tree, "--out", tmp_path / "out", "1")
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "out" / "report.html").read_text()
    assert "broken.png" in done.stdout and "broken.png" in page
    assert "This page shows real frames" in page and "Kvasir" not in page
    suffixes = {path.suffix for path in (tmp_path / "out" / "figures").glob("data_*")}
    assert suffixes == {".csv", ".md", ".tex", ".png", ".pdf"}
    assert (tmp_path / "out" / "notebooks" / "01_data.ipynb").exists()
    assert (tmp_path / "out" / ".gitignore").read_text().endswith("*\n")


def test_inspect_prints_json_or_a_bare_error(tree):
    found = json.loads(tide("inspect", tree, "--json").stdout)
    assert (found["classes"], found["patients"], found["skipped"]) == (
        {"abnormal": 12, "normal": 24},
        6,
        [],
    )
    failed = tide("inspect", tree / "absent")
    assert (failed.returncode, failed.stderr) == (1, f"Error: {tree / 'absent'} does not exist.\n")


def test_unknown_parameters_are_rejected_at_every_level(tmp_path):
    with pytest.raises(TideError, match="no parameter profle"):
        execute(find_notebooks()[0], tmp_path, {"profle": "smoke"}, {})
    assert tide("reproduce", "--profle", "smoke").returncode == 2
    made = subprocess.run(
        ["make", "help", "PROFLE=smoke"], cwd=paths.ROOT, capture_output=True, text=True
    )
    assert made.returncode and "PROFLE" in made.stderr


def test_a_failed_notebook_is_not_left_as_a_finished_one(tmp_path):
    notebook = nbformat.read(find_notebooks()[0], 4)
    notebook.cells[2:] = [nbformat.v4.new_code_cell("1 / 0")]
    nbformat.write(notebook, tmp_path / "bad.ipynb")
    with pytest.raises(TideError, match="ZeroDivisionError"):
        execute(tmp_path / "bad.ipynb", tmp_path / "out", {}, {})
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["bad.unfinished.ipynb"]


def test_notebooks_are_found_by_number_topic_or_file():
    assert [n.stem for n in find_notebooks(["turing", "5", "notebooks/01_data.ipynb"])] == [
        "01_data",
        "05_auc",
        "07_turing",
    ]
    with pytest.raises(TideError, match="No notebook"):
        find_notebooks(["table"])


def test_lab_copies_keep_a_readers_edits():
    (copy_for_lab() / "01_data.ipynb").write_text("mine")
    assert (copy_for_lab() / "01_data.ipynb").read_text() == "mine"
