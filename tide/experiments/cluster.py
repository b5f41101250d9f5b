"""The grid of generators, folds and repeats on a Dask cluster, which shares no folder with us."""

import os
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from tide import __version__
from tide.errors import TideError
from tide.experiments.store import Job, Result, Slot, Store
from tide.models.trainer import using_threads
from tide.revisions import REVISIONS

SCHEDULER = "TIDE_SCHEDULER"
SENT_STEPS = ("train", "sample", "classify", "judge")  # the others are short, or need a backbone
ONE_AT_A_TIME = threading.Lock()  # torch's seed belongs to the whole process


def address() -> str:
    return os.environ.get(SCHEDULER, "")


def work(compute: Callable[..., Result], needs: list[Result], threads: int, code: object) -> Result:
    """On a worker. If it dies, Dask hands the job to another, where the seeds give the same."""
    if code != (__version__, REVISIONS):
        raise TideError("A worker has another version of tide. Install the same one on all.")
    with ONE_AT_A_TIME, tempfile.TemporaryDirectory() as scratch, using_threads(threads):
        return compute(Slot(Path(scratch, "checkpoint")), *needs)


def compute_on_cluster(jobs: dict[Job, int], store: Store) -> None:
    """`jobs` gives each one's threads. A result is stored as it arrives, even if others fail."""
    try:
        from distributed import Client, as_completed

        client = Client(address(), timeout=10, set_as_default=False)
    except ModuleNotFoundError as error:
        raise TideError("A scheduler needs Dask. Install it: pip install distributed") from error
    except (OSError, ValueError) as error:
        raise TideError(f"No Dask scheduler answers at {address()}.") from error
    with client:
        if not client.nthreads():
            raise TideError(f"The Dask scheduler at {address()} has no workers.")
        sent, failure = {}, None
        for job, threads in jobs.items():
            inputs = job.compute, [store.load(need) for need in job.needs], threads
            sent[client.submit(work, *inputs, (__version__, REVISIONS), pure=False)] = job
        for future in as_completed(list(sent), loop=client.loop):
            try:
                store.slot(sent.pop(future)).save(future.result())
            except Exception as error:  # any job's own error, or the cluster's
                failure = failure or error
        if failure:
            raise TideError(
                f"A step failed on the cluster: {failure!r}. Finished ones are kept."
            ) from failure
