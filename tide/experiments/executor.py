"""Compute the jobs that the store lacks, on every core."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import joblib
from filelock import FileLock
from joblib.externals.loky import get_reusable_executor
from tqdm import tqdm

from tide.experiments import cluster
from tide.experiments.store import Job, Result, Store
from tide.machine import cores
from tide.models.allocator import return_freed_memory
from tide.models.trainer import best_device, using_threads

WORTH_A_PROCESS = 8.0  # seconds of work that repay starting workers
MOST_WORKERS = 6  # each takes about half a gigabyte
CPU_STEPS = {"baseline", "gaussian", "mine", "retrieve", "disturb", "track", "perceive"}

# joblib replaces a worker that has grown, between two jobs. Nothing is lost.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")


def results_of(jobs: list[Job], store: Store, share_cores: bool = False) -> list[Result]:
    compute_missing(jobs, store, share_cores)
    return [store.load(job) for job in jobs]


def worker_count(jobs: list[Job]) -> int:
    on_cpu = best_device().type == "cpu" or all(job.step in CPU_STEPS for job in jobs)
    worth_it = on_cpu and sum(job.seconds for job in jobs) > WORTH_A_PROCESS
    return min(cores(), MOST_WORKERS, len(jobs)) if worth_it else 1


def fixed_threads(job: Job) -> int:
    """Rounding depends on the thread count, so it is fixed by the step, not by what else runs.

    Generators train two at a time; the other steps are many and small.
    """
    return max(1, cores() // 2) if job.step == "train" else 1


def shared_threads(jobs: list[Job]) -> int:
    """Where speed comes first, the jobs divide every core among them."""
    return cores() // worker_count(jobs)


def compute_missing(jobs: list[Job], store: Store, share_cores: bool = False) -> None:
    jobs = list({job.key: job for job in jobs}.values())
    waiting = [job for job in jobs if not store.has(job)]
    if not waiting:
        return
    compute_missing([need for job in waiting for need in job.needs], store)
    waiting = [job for job in waiting if not store.has(job)]  # some were also needs
    threads = {
        job: shared_threads(waiting) if share_cores else fixed_threads(job)
        for job in sorted(waiting, key=lambda job: -job.seconds)
    }
    with progress_of(waiting, store):
        if cluster.address() and not share_cores:
            sent = {
                job: threads.pop(job) for job in list(threads) if job.step in cluster.SENT_STEPS
            }
            if sent:
                cluster.compute_on_cluster(sent, store)
        # `max_nbytes=None` keeps joblib from leaving frames in a temporary folder.
        joblib.Parallel(worker_count(waiting), batch_size=1, max_nbytes=None)(
            joblib.delayed(compute)(job, store, count) for job, count in threads.items()
        )


def dismiss_workers() -> None:
    """They would otherwise wait for more work, and hold their memory meanwhile."""
    get_reusable_executor(reuse=True).shutdown()


def compute(job: Job, store: Store, threads: int = 1) -> None:
    slot, checkpoint = store.slot(job), store.checkpoint(job)
    slot.path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(slot.path.with_suffix(".lock")):  # a second run waits, then finds the result
        if store.has(job):
            return
        with using_threads(threads):
            slot.save(job.compute(checkpoint, *map(store.load, job.needs)))
        checkpoint.path.unlink(missing_ok=True)
    return_freed_memory()


@contextmanager
def progress_of(jobs: list[Job], store: Store) -> Iterator[None]:
    """One bar for all the workers, read from their results and checkpoints."""
    title = ", ".join(dict.fromkeys(job.step for job in jobs))
    style = "  {desc} {percentage:3.0f}%|{bar:30}| {elapsed} gone, {remaining} left"
    finished = threading.Event()

    def done() -> float:
        return sum(store.share_done(job) * job.seconds for job in jobs)

    def follow() -> None:
        total = sum(job.seconds for job in jobs)
        with tqdm(
            desc=title, total=total, initial=done(), bar_format=style, delay=3, smoothing=0
        ) as bar:
            while not finished.wait(2):
                bar.update(max(0, done() - bar.n))
            bar.update(max(0, done() - bar.n))

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        finished.set()
        follower.join()
