import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from tide import profiles
from tide.errors import TideError, UnavailableError
from tide.experiments import classification
from tide.experiments.run import open_run
from tide.records import load_records
from tide.reproduce.compute import compute
from tide.reproduce.publish import is_publishable

ON_A_BARE_NODE = """
import sys
absent = "av platformdirs pydicom rapidocr openpyxl "
absent += "IPython ipykernel ipywidgets nbformat papermill jupyter_client"
sys.modules.update(dict.fromkeys(absent.split()))
from tide.cli import main
main()
"""


def kinds(folder):
    return {(record.kind, record.method) for record in load_records(folder / "records")}


def test_the_important_results_come_first_and_need_no_jupyter(tmp_path):
    command = [sys.executable, "-c", ON_A_BARE_NODE, "compute", "--profile", "smoke"]
    command += ["--retrain", "", "--out", tmp_path / "run"]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    assert said[2:6] == [
        "TIDE: training",
        "TIDE: samples and their audit",
        "Real frames: Table I",
        "TIDE: Table I",
    ]
    assert kinds(tmp_path / "run") >= {("sheet", "tide"), ("auc", "real"), ("auc", "tide")}
    run = open_run("smoke", out=tmp_path / "run")
    assert not run.store.missing(classification.classifier_jobs(run, "tide"))


def test_it_stops_in_time_and_goes_on(quick, tmp_path, monkeypatch, request):
    def endless(*_):
        for _ in range(3000):
            time.sleep(0.01)

    monkeypatch.setattr("tide.models.vae.COLLAPSED_KL", -1)
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in a shell's background job
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    assert compute("smoke", retrain="", out=tmp_path)
    stored = {file: file.stat().st_mtime_ns for file in tmp_path.glob("store/*/*.safetensors")}
    with monkeypatch.context() as slowed:
        slowed.setattr(classification, "record_auc", endless)
        started = time.monotonic()
        assert not compute("smoke", out=tmp_path, minutes=0.1)
        assert time.monotonic() - started < 6
    assert compute("smoke", retrain="endovae", out=tmp_path)
    assert ("auc", "endovae") in kinds(tmp_path)
    assert all(file.stat().st_mtime_ns == written for file, written in stored.items())


def test_without_the_frames_it_does_not_train_on_the_phantom():
    with pytest.raises(UnavailableError, match="To supply it"):
        compute("paper", minutes=1)


@pytest.mark.parametrize("minutes", [0, -1, float("nan")])
def test_a_time_that_makes_no_sense_is_refused(minutes):
    with pytest.raises(TideError, match="minutes"):
        compute("smoke", minutes=minutes)


@pytest.mark.slow
def test_the_published_size_leaves_small_records_that_can_be_published(tree, tmp_path, monkeypatch):
    def briefly(recipe):
        schedule = replace(recipe.schedule, epochs=0, steps=2, batch=2, window=1)
        return replace(recipe, schedule=schedule)

    paper = profiles.PAPER
    generators = {method: briefly(recipe) for method, recipe in paper.generators.items()}
    short = replace(
        paper, generators=generators, classifier=briefly(paper.classifier), folds=2, repeats=2
    )
    monkeypatch.setitem(profiles.PROFILES, "paper", short)
    monkeypatch.setattr("tide.experiments.executor.WORTH_A_PROCESS", float("inf"))
    monkeypatch.setattr("tide.models.vae.COLLAPSED_KL", -1)
    assert compute("paper", tree, retrain="", out=tmp_path / "run")
    records = load_records(tmp_path / "run" / "records")
    assert {record.kind for record in records} >= {"training", "sheet", "auc", "pixel-diversity"}
    assert all(is_publishable(replace(record, dataset="Kvasir-Capsule")) for record in records)
    assert all(file.stat().st_size < 300_000 for file in tmp_path.glob("run/records/*/*/*"))
