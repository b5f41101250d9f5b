"""What a notebook or a whole run is about to do, and roughly how long that takes."""

from collections.abc import Callable

from tide import machine
from tide.data.left_out import lines_for
from tide.experiments import (
    by_epoch,
    classification,
    diversity,
    fidelity,
    generation,
    lesions,
    pictures,
    planted,
    unseen,
)
from tide.experiments.atlas import retrieval
from tide.experiments.executor import MOST_WORKERS
from tide.experiments.run import EPOCHS, LESIONS, UNSEEN, Run
from tide.experiments.store import Job
from tide.models.trainer import best_device, cpu_has_bf16
from tide.profiles import LAPTOP, TIDE

WITHOUT_BF16 = 2.5  # how much longer a default run takes on such a processor
NOTEBOOK_SECONDS = 10  # starting Python, reading the frames and drawing

# By the topic of the notebook that does it.
WORK: dict[str, Callable[[Run], list[Job]]] = {
    "training": lambda run: [generation.sampling_job(run, TIDE)],
    "generators": lambda run: [pictures.screening_job(run, method) for method in run.generators],
    "auc": classification.table_jobs,
    "epochs": lambda run: by_epoch.following_jobs(run) if EPOCHS in run.retrain else [],
    "diversity": lambda run: [
        job for m in run.generators for job in diversity.feature_jobs(run, m)
    ],
    "unseen": lambda run: (
        [*unseen.unseen_jobs(run), *fidelity.fidelity_jobs(run)] if UNSEEN in run.retrain else []
    ),
    "lesions": lambda run: lesions.lesion_jobs(run) if LESIONS in run.retrain else [],
    "copies": planted.planting_jobs,
    "atlas": retrieval.live_jobs,
}


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds"


def keys_of(jobs: list[Job]) -> set[str]:
    return {key for job in jobs for key in {job.key} | keys_of(list(job.needs))}


def expected_time(run: Run, missing: list[Job], notebooks: int, extra: float) -> str:
    device, cores = best_device().type, min(machine.cores(), MOST_WORKERS)
    work = sum(job.seconds * (1 - run.store.share_done(job)) for job in missing)
    if run.profile.name == LAPTOP.name and not cpu_has_bf16():  # only its rates assume bf16
        work *= WITHOUT_BF16
    where = f"{cores} CPU cores" if cores > 1 else "one CPU core"
    estimate = f"about {duration(work / cores + NOTEBOOK_SECONDS * notebooks + extra)} on {where}"
    return (
        estimate
        if device == "cpu"
        else f"under that of the CPU ({estimate}), on the {device} device"
    )


def status(
    run: Run, *work: str | Callable[[Run], list[Job]], notebooks: int = 1, extra_seconds: float = 0
) -> str:
    """`work` names entries of `WORK`, or gives functions like them; the rest is extra."""
    jobs = [job for one in work for job in (WORK[one] if isinstance(one, str) else one)(run)]
    missing, total = run.store.missing(jobs), len(keys_of(jobs))
    counts = " and ".join(
        f"{count:,} {label}" for label, count in reversed(run.frames.class_counts.items())
    )
    lines = [
        f"Profile: {run.profile.name} ({run.profile.scale} networks, {run.profile.size} px)",
        f"Data: {run.dataset.name}, {counts} frames",
        f"Cached: {total - len(missing)} of {total} costly steps"
        if total
        else "Cached: nothing here is costly",
        f"Expected time: {expected_time(run, missing, notebooks, extra_seconds)}",
    ]
    if (unused := sum(run.dataset.found.values()) - len(run.frames)) > 0:
        lines.append(f"Not used: {unused:,} frames that count as neither normal nor abnormal")
    lines += lines_for(run.frames.skipped)
    return "\n".join([*run.notices, *lines])
