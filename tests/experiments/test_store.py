import errno
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import safetensors.numpy

from tide.errors import TideError
from tide.experiments import store as store_module
from tide.experiments.executor import results_of
from tide.experiments.store import Job, Result, Store, cached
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


def total(frames, weights, offset, *parts, scale=1):
    return Result({"value": scale * (offset + sum(part.arrays["value"] for part in parts))})


def test_every_argument_of_a_plain_function_is_in_its_key(tmp_path, frames):
    def job(*arguments, **implied):
        return cached("train", total, *arguments, seconds=1, **implied)

    first = job(frames, np.ones(2), np.ones(1))
    second = job(frames, np.ones(2), np.zeros(1), first, first, scale=3)
    assert results_of([second], Store(tmp_path))[0].arrays["value"] == 6
    others = [job(frames[1:], np.ones(2), np.ones(1)), job(frames, np.zeros(2), np.ones(1))]
    assert len({one.key for one in (first, second, *others)}) == 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[:-3],
        lambda b: b[:-1] + b"\x01",
        lambda b: b.replace(b"facts", b"faxts"),
        lambda _: b"",
    ],
)
def test_a_damaged_result_is_computed_again(tmp_path, damage):
    calls, store = [], Store(tmp_path)
    results_of([job := counting(calls)], store)
    store.slot(job).path.write_bytes(damage(store.slot(job).path.read_bytes()))
    assert (results_of([job], store)[0].arrays["value"], calls) == (1, [1, 1])


def test_a_newer_format_is_not_overwritten(tmp_path, monkeypatch):
    results_of([job := counting([])], Store(tmp_path))
    monkeypatch.setattr(store_module, "FORMAT_VERSION", 0)
    with pytest.raises(TideError, match="newer tide"):
        results_of([job], Store(tmp_path))


def test_a_result_of_the_first_release_opens(tmp_path):
    header = {"format_version": "1", "facts": '{"a": 1}'}
    safetensors.numpy.save_file({"value": np.ones(2)}, tmp_path / "old", header)
    assert store_module.Slot(tmp_path / "old").load().arrays["value"].tolist() == [1, 1]


def test_a_full_disk_is_named_and_finished_work_stays(tmp_path, monkeypatch):
    calls, store = [], Store(tmp_path)
    results_of([first := counting(calls)], store)
    with monkeypatch.context() as full:
        full.setattr(
            "os.fsync", mock.Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
        )
        with pytest.raises(OSError, match=r"No space left.*safetensors"):
            results_of([second := counting(calls, 10, (first,))], store)
    assert not list(tmp_path.glob("train/.*"))
    assert (results_of([second], store)[0].arrays["value"], calls) == (11, [1, 10, 10])


def test_a_write_that_the_system_cuts_short_keeps_the_old_result(tmp_path):
    resource = pytest.importorskip("resource")
    slot, limits = store_module.Slot(tmp_path / "result"), resource.getrlimit(resource.RLIMIT_FSIZE)
    slot.save(Result({"value": np.ones(2)}))
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large.*result"):
            slot.save(Result({"value": np.ones(10**6)}))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (slot.load().arrays["value"].tolist(), list(tmp_path.iterdir())) == ([1, 1], [slot.path])


def test_a_result_is_as_readable_as_any_new_file(tmp_path):
    store_module.Slot(tmp_path / "result").save(Result())
    (tmp_path / "other").touch()
    assert (tmp_path / "result").stat().st_mode == (tmp_path / "other").stat().st_mode


def test_two_runs_at_once_compute_a_step_once(tmp_path):
    calls = []
    job = replace(
        counting(calls), compute=lambda slot: time.sleep(0.2) or counting(calls).compute(slot)
    )
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(results_of, [[job]] * 2, [Store(tmp_path)] * 2))
    assert ([results[0].arrays["value"] for results in found], calls) == ([1, 1], [1])


TRAIN = """
import sys
from pathlib import Path
from tide.experiments import checkpoints, executor, generation, run
checkpoints.CHECKPOINT_SECONDS = 0
opened = run.open_run("smoke", out=sys.argv[1])
jobs = generation.training_jobs(opened.profile.generators["endovae"], opened.frames)
executor.compute(jobs[0], opened.store)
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
