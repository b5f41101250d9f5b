import os
import signal
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from tide.errors import TideError
from tide.experiments import classification, cluster
from tide.experiments.run import open_run

pytestmark = pytest.mark.slow


@pytest.fixture
def workers(tmp_path, monkeypatch):
    """A scheduler on loopback, and two workers, each in a folder of its own."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local,
        Client(local) as client,
    ):
        started = []
        for name in "ab":
            (folder := tmp_path / f"worker-{name}").mkdir()
            command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
            options = ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
            started.append(
                subprocess.Popen(
                    [*command, *options], cwd=folder, env=os.environ | {"TMPDIR": str(folder)}
                )
            )
        try:
            client.wait_for_workers(2, timeout=120)
            yield client
        finally:
            for worker in started:
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_serial_numbers_though_a_worker_is_killed(
    workers, tmp_path, monkeypatch
):
    serial = open_run("smoke", out=tmp_path / "serial")
    jobs = classification.classifier_jobs(serial, "endovae")
    expected, killed = serial.results(jobs), []
    pids = workers.run(os.getpid)

    def kill_a_busy_worker():
        while not (busy := [worker for worker, tasks in workers.processing().items() if tasks]):
            time.sleep(0.05)
        os.kill(pids[busy[0]], signal.SIGKILL)
        killed.append(busy[0])

    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    monkeypatch.setenv(cluster.SCHEDULER, workers.scheduler.address)
    monkeypatch.setattr("tide.experiments.executor.compute", lambda *_: pytest.fail("ran here"))
    found = replace(serial, out=tmp_path / "cluster").results(jobs)
    assert killed and len(workers.nthreads()) == 1
    assert all(
        np.array_equal(a.arrays["scores"], b.arrays["scores"])
        for a, b in zip(expected, found, strict=True)
    )


def test_an_absent_scheduler_is_named(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        monkeypatch.setenv(cluster.SCHEDULER, f"tcp://127.0.0.1:{free.getsockname()[1]}")
    with pytest.raises(TideError, match="No Dask scheduler answers"):
        classification.record_auc(open_run("smoke"), "real")
