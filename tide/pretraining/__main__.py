"""Pretrain the base, adapt it to Kvasir-Capsule, and put both in the package.

Each stage is stored as it finishes, so the same command goes on after a stop.
"""

from dataclasses import replace

import torch

from tide.data import see_ai
from tide.data.frames import Frames
from tide.experiments.checkpoints import as_arrays, as_tensors
from tide.experiments.run import open_run
from tide.experiments.store import Result, cached
from tide.models.backbones import fetch_weights
from tide.models.codec import SIZE
from tide.models.latent_swell import LatentSwell
from tide.models.trainer import place
from tide.names import BASE, DINO, USUAL_MODEL
from tide.pretraining import release, trials
from tide.pretraining.stages import SCHEDULES, Pretraining
from tide.profiles import ADAPTING, LAPTOP
from tide.schedule import Schedule


def run_stage(
    frames: Frames, stage: str, schedule: Schedule, before: Result | None = None
) -> Result:
    torch.manual_seed(0)
    classes = list(frames.class_counts)
    taught = place(
        Pretraining(LatentSwell(SIZE, len(classes)), DINO, frames.images, frames.indices(classes))
    )
    if before:
        taught.load_state_dict(as_tensors(before))
    history = getattr(taught, f"teach_{stage}")(schedule)
    return Result(as_arrays(taught.state_dict()), {"history": history})


def main() -> None:
    fetch_weights(DINO, download=True)
    frames, jobs = see_ai.read_parts(SIZE)["training"], []  # type: ignore[var-annotated]
    for stage, schedule in SCHEDULES.items():
        jobs.append(cached("train", run_stage, frames, stage, schedule, *jobs[-1:], seconds=600))
    run = open_run(LAPTOP.name, download=True, or_phantom=False)
    arrays = run.results(jobs[-1:])[0].arrays.items()
    weights = {k.removeprefix("model."): x for k, x in arrays if k.startswith("model.")}
    release.ship_base(Result(weights), replace(ADAPTING, schedule=SCHEDULES["flow"]), frames)
    release.audit(BASE, frames)
    release.ship_adapted(kvasir := trials.full_size_folds(run)[0].frames)
    release.audit(USUAL_MODEL, kvasir)


if __name__ == "__main__":
    main()
