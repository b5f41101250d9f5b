"""`tide reproduce`: run the notebooks, then draw the report from their records."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from tide import paths
from tide.experiments import cluster
from tide.experiments.atlas.retrieval import live_jobs
from tide.experiments.run import Run, open_run
from tide.experiments.status import WORK, status
from tide.names import COMMITTED, PHANTOM
from tide.profiles import TITLES
from tide.records import load_reference, of_kind
from tide.report.comparison import against_reference
from tide.report.page import Section, draw_all, write_report
from tide.reproduce.notebooks import execute, find_notebooks
from tide.reproduce.publish import provenance

IN_THE_LEDGER = ("auc", "diversity")


def reproduce(
    profile: str = "",
    data: str = "",
    abnormal: str = "",
    retrain: str = "",
    out: str = "",
    names: Sequence[str] = (),
    scheduler: str = "",
) -> Path:
    """Returns the path of the report."""
    notebooks = find_notebooks(names)
    if scheduler:
        os.environ[cluster.SCHEDULER] = scheduler  # the notebooks' kernels inherit it
    run = open_run(profile, data, abnormal, retrain, out, download=True)
    work = [
        name
        for name in WORK
        if any(
            name in notebook.stem or ("ledger" in notebook.stem and name in IN_THE_LEDGER)
            for notebook in notebooks
        )
    ]
    atlas = [live_jobs] if any("atlas" in notebook.stem for notebook in notebooks) else []
    print(status(run, *work, *atlas, notebooks=len(notebooks)), flush=True)
    parameters = {
        "profile": run.profile.name,
        "data": data,
        "abnormal": abnormal,
        "retrain": retrain,
        "out": str(run.out),
        "download": True,
    }
    for place, notebook in enumerate(notebooks, start=1):
        print(f"[{place}/{len(notebooks)}] {notebook.stem}", flush=True)
        started = time.monotonic()
        with FileLock(run.out / ".lock"):  # a second run waits, then finds the results stored
            execute(
                notebook,
                run.out / "notebooks",
                parameters,
                provenance(run.dataset.name, run.profile),
            )
        print(f"  done in {time.monotonic() - started:.0f} s", flush=True)
    page = run.out / "report.html"
    summary = headline(run)
    write_report(page, summary, notes(run), sections(run))
    print(*notes(run), f"Open {page}", summary, sep="\n")
    return page


def headline(run: Run) -> str:
    if run.dataset.name == PHANTOM:
        cause = "Kvasir-Capsule is not available, so " if run.notices else ""
        return (
            f"Nothing was recomputed on real frames: {cause}the smoke profile ran on the phantom."
        )
    rows = "; ".join(TITLES[record.method] for record in of_kind(run.computed(), "auc")) or "none"
    return f"{run.dataset.name}, {run.profile.name} profile. Rows of Table I computed here: {rows}."


def notes(run: Run) -> list[str]:
    computed, found = run.computed(), list(run.notices)
    if len(of_kind(computed, "pixel-diversity")) > len(of_kind(computed, "feature-diversity")):
        found.append(
            f"Diversity of features is missing: it needs the weights of {run.profile.backbone}."
        )
    return [*found, *map(str, run.frames.skipped)]


def sections(run: Run) -> list[Section]:
    exhibits = draw_all(run.records())
    exhibits[2:2] = against_reference(run.computed(), run.reference())  # under Table I
    heading = "On the phantom" if run.dataset.name == PHANTOM else "Results"
    found = [Section(heading, run.out / "figures", exhibits)]
    if run.notices:
        recorded = [
            record for record in load_reference(paths.FIGURES) if record.dataset in COMMITTED
        ]
        found.append(
            Section(
                "Recorded results on real frames, redrawn", run.out / "recorded", draw_all(recorded)
            )
        )
    return found
