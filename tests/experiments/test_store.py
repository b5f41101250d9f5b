import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from tide.errors import TideError
from tide.experiments import store as store_module
from tide.experiments.executor import results_of
from tide.experiments.store import Job, Result, Store
from tide.revisions import REVISIONS


def counting(calls, value=1, needs=()):
    def compute(_, *needed):
        calls.append(value)
        return Result({"value": np.array(value + sum(result.arrays["value"] for result in needed))})

    return Job("train", {"value": value}, compute, 0.1, needs)


def test_a_step_is_computed_once_and_after_its_needs(tmp_path):
    calls = []
    job = counting(calls, 10, (counting(calls, 1), counting(calls, 2)))
    for _ in range(2):
        assert [r.arrays["value"] for r in results_of([job, job], Store(tmp_path))] == [13, 13]
    assert calls == [1, 2, 10]


def test_the_key_follows_inputs_needs_and_revision(monkeypatch):
    job = counting([])
    keys = {
        job.key,
        counting([], 2).key,
        replace(job, needs=(job,)).key,
        replace(job, seconds=9).key,
    }
    monkeypatch.setitem(REVISIONS, "train", REVISIONS["train"] + 1)
    assert len(keys | {counting([]).key}) == 4


def test_a_damaged_result_is_computed_again(tmp_path):
    calls, store = [], Store(tmp_path)
    results_of([job := counting(calls)], store)
    store.slot(job).path.write_bytes(store.slot(job).path.read_bytes()[:-3])
    assert (results_of([job], store)[0].arrays["value"], calls) == (1, [1, 1])


def test_a_newer_format_is_not_overwritten(tmp_path, monkeypatch):
    results_of([job := counting([])], Store(tmp_path))
    monkeypatch.setattr(store_module, "FORMAT_VERSION", 0)
    with pytest.raises(TideError, match="newer tide"):
        results_of([job], Store(tmp_path))


TRAIN = """
import sys
from pathlib import Path
from tide.experiments import executor, generation, run
generation.CHECKPOINT_SECONDS = 0
opened = run.open_run("smoke", out=sys.argv[1])
executor.compute(generation.training_jobs(opened, "endovae")[0], opened.store)
"""


def test_a_killed_run_resumes_to_the_same_result(tmp_path):
    killed, whole = (
        subprocess.Popen([sys.executable, "-c", TRAIN, tmp_path / name])
        for name in ("killed", "whole")
    )
    while not (saved := list(tmp_path.glob("killed/store/train/[!.]*.checkpoint.safetensors"))):
        assert killed.poll() is None
        time.sleep(0.005)
    killed.kill()
    killed.wait()
    before = store_module.Slot(saved[0]).load().facts["history"]
    subprocess.run([sys.executable, "-c", TRAIN, tmp_path / "killed"], check=True)
    assert whole.wait() == 0
    resumed, unbroken = (
        store_module.Slot(path).load()
        for path in sorted(tmp_path.glob("*/store/train/[!.]*.safetensors"))
    )
    assert (
        resumed.facts["history"][: len(before)] == before
    )  # timings too: those steps were not redone
    assert all(
        np.array_equal(array, unbroken.arrays[name]) for name, array in resumed.arrays.items()
    )
