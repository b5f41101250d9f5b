"""`tide reproduce`: run the notebooks, then draw the report from their records."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from tide import paths
from tide.data.left_out import lines_for
from tide.experiments import cluster
from tide.experiments.executor import compute_missing, dismiss_workers
from tide.experiments.run import Run, open_run
from tide.experiments.status import WORK, status
from tide.models.backbones import why_unavailable
from tide.names import COMMITTED
from tide.records import REFERENCE_RUN, load_reference
from tide.report.reproduction import write_reproduction
from tide.reproduce.freshness import Stamps
from tide.reproduce.notebooks import execute, find_notebooks, notices_of, work_of
from tide.reproduce.publish import provenance

NEEDING_WEIGHTS = {"diversity": "backbone", "atlas": "probe_backbone", "auc": "probe_backbone"}
EARLY_WORK = ("training", "auc")


def reproduce(
    profile: str = "",
    data: str = "",
    abnormal: str = "",
    retrain: str = "",
    out: str = "",
    names: Sequence[str] = (),
    scheduler: str = "",
    seed: int = 0,
) -> Path:
    """Returns the path of the report."""
    notebooks = find_notebooks(names)
    if scheduler:
        os.environ[cluster.SCHEDULER] = scheduler  # the notebooks' kernels inherit it
    run = open_run(profile, data, abnormal, retrain, out, download=True, seed=seed)
    unavailable = list(run.notices)
    parameters = {
        "profile": run.profile.name,
        "data": data,
        "abnormal": abnormal,
        "retrain": retrain,
        "out": str(run.out),
        "download": True,
        "seed": seed,
    }
    with FileLock(run.out / ".lock"):  # a second run waits, then finds everything done
        run_notebooks(run, notebooks, parameters)
        raised = (n for notebook in find_notebooks() for n in notices_of(notebook, run.out))
        notices = [*dict.fromkeys([*unavailable, *raised]), *run.frames.notes]
        notices += lines_for(run.frames.skipped)
        committed = load_reference(paths.FIGURES) if unavailable else []
        headline = write_reproduction(
            run.out,
            run.dataset.name,
            run.profile.name,
            run.computed(),
            run.reference(),
            notices,
            [record for record in committed if record.dataset in COMMITTED],
        )
    print(*notices, f"Open {run.out / 'report.html'}", headline, sep="\n")
    return run.out / "report.html"


def run_notebooks(run: Run, notebooks: Sequence[Path], parameters: dict[str, object]) -> None:
    for work in {work for notebook in notebooks for work in work_of(notebook)} & {*NEEDING_WEIGHTS}:
        # Tried again now, or a notebook that once did without them would count as fresh.
        why_unavailable(getattr(run.profile, NEEDING_WEIGHTS[work]))
    stamps = Stamps(run, parameters | {REFERENCE_RUN: os.environ.get(REFERENCE_RUN)})
    stale = [notebook for notebook in notebooks if not stamps.is_fresh(notebook)]
    planned = dict.fromkeys(work for notebook in stale for work in work_of(notebook))
    print(status(run, *planned, notebooks=max(1, len(stale))), flush=True)
    # TIDE's larger class keeps one core for minutes; the others meanwhile take what waits for none.
    early = [job for work in planned if work in EARLY_WORK for job in WORK[work](run)]
    compute_missing([job for job in run.store.missing(early) if not job.needs], run.store)
    dismiss_workers()
    for place, notebook in enumerate(notebooks, start=1):
        print(f"[{place}/{len(notebooks)}] {notebook.stem}", flush=True)
        if stamps.is_fresh(notebook):
            print("  unchanged", flush=True)
            continue
        started, before = time.monotonic(), stamps.results()
        marks = provenance(run.dataset.name, run.profile)
        execute(notebook, run.out / "notebooks", parameters, marks)
        stamps.renew(notebook, before)
        print(f"  done in {time.monotonic() - started:.0f} s", flush=True)
