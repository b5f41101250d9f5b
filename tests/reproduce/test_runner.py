import json
import re
import subprocess
import sys

import nbformat
import pytest

from tide import paths
from tide.atomic import write_atomically
from tide.errors import TideError
from tide.experiments import survey
from tide.experiments.run import open_run
from tide.reproduce import freshness, runner
from tide.reproduce.lab import copy_for_lab
from tide.reproduce.notebooks import execute, find_notebooks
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


def test_the_links_of_lab_copies_lead_where_the_notebooks_do():
    folder = copy_for_lab()
    for notebook in find_notebooks():
        own, copied = (
            re.findall(r"\]\((\.\./[^)#]+)", path.read_text())
            for path in (notebook, folder / notebook.name)
        )
        for link, moved in zip(own, copied, strict=True):
            target = (notebook.parent / link).resolve()
            if target.is_relative_to(paths.ROOT / "output"):
                target = paths.output_root() / target.relative_to(paths.ROOT / "output")
            assert (folder / moved).resolve() == target


@pytest.fixture
def story(checkout, monkeypatch):
    """Two notebooks, and a stand-in for papermill that records a result and says what it ran."""
    ran = []

    def run_quickly(notebook, folder, parameters, _):
        ran.append(notebook.stem[:2])
        if "data" in notebook.stem:
            survey.record_frames(open_run("smoke", out=parameters["out"]))
        write_atomically(folder / notebook.name, "")

    def again(names=("1", "14"), **options):
        ran.clear()
        reproduce("smoke", names=names, **options)
        return ran

    monkeypatch.setattr(runner, "execute", run_quickly)
    monkeypatch.setattr(runner, "write_reproduction", lambda *_: "")
    return again


def test_only_what_changed_runs_again(story, checkout):
    assert story(["14"]) == ["14"] and story(["1"]) == ["01"]
    assert story() == ["14"]  # it had not seen the first one's results
    assert story() == []
    with (checkout / "notebooks" / "01_data.ipynb").open("a") as notebook:
        notebook.write("\n")
    assert story() == ["01"]
    next((paths.output_root() / "smoke" / "records").rglob("*.json")).unlink()
    assert story() == ["01", "14"]
    assert story(retrain="swell") == ["01", "14"]


def test_a_change_to_the_code_runs_everything_again(story, tmp_path, monkeypatch):
    (code := tmp_path / "package").mkdir()
    monkeypatch.setattr(freshness, "PACKAGE", code)
    story()
    (code / "model.py").write_text("WIDTH = 2")
    assert story() == ["01", "14"]


def test_a_notebooks_notice_reaches_the_report_each_time(checkout):
    notebook = nbformat.read(path := find_notebooks()[0], 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    notebook.cells = [*code[:2], nbformat.v4.new_code_cell("run.notice('Nobody was tested.')")]
    nbformat.write(notebook, path)
    for _ in range(2):
        assert "Nobody was tested." in reproduce("smoke", names=["0"]).read_text()
