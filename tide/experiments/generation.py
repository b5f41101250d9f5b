"""Train one generator on each class, as the paper does, and draw synthetic sets from them."""

import platform
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import torch

from tide.data.frames import CLASSES, Frames
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, Slot
from tide.metrics.psnr import psnr
from tide.models.base import Generator, count_parameters
from tide.models.catalogue import GENERATORS
from tide.models.trainer import Checkpoint, best_device, place, train
from tide.models.vae import Vae
from tide.profiles import Recipe
from tide.records import Record

CHECKPOINT_SECONDS = 10


def build(recipe: Recipe, size: int) -> Generator:
    return GENERATORS[recipe.network](size=size, **recipe.options)


def as_arrays(tensors: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def as_tensors(result: Result) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array) for name, array in result.arrays.items()}


def hardware() -> str:
    device = best_device().type
    if device == "cpu":
        return f"{platform.machine()} CPU, {torch.get_num_threads()} thread(s)"
    return torch.cuda.get_device_name() if device == "cuda" else "Apple GPU"


def fit_generator(recipe: Recipe, images: np.ndarray, seed: int, slot: Slot) -> Result:
    saved, saved_at = slot.load(), time.monotonic()

    def keep(progress: float, take: Callable[[], Checkpoint]) -> None:
        nonlocal saved_at
        if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
            state = take()
            slot.save(
                Result(as_arrays(state.tensors), {"history": state.history, "progress": progress})
            )
            saved_at = time.monotonic()

    model, history = train(
        partial(build, recipe, images.shape[1]),
        images,
        recipe.schedule,
        seed=seed,
        resume=Checkpoint(as_tensors(saved), saved.facts["history"]) if saved else None,
        on_window=keep,
    )
    steps = history[-1]["step"]
    summary = {
        "frames": len(images),
        "steps": steps,
        "epochs": steps * recipe.schedule.batch / len(images),
        "images_per_second": steps * recipe.schedule.batch / sum(row["seconds"] for row in history),
        "hardware": hardware(),
        "parameters": sum(map(count_parameters, model.parts().values())),
    }
    if isinstance(model, Vae):
        summary |= {"psnr": psnr(images, model.reconstruct(images)), "kl": history[-1]["kl"]}
    return Result(as_arrays(model.state_dict()), {"history": history, "summary": summary})


def restore(recipe: Recipe, frames: Frames, trained: Result) -> Generator:
    model = build(recipe, frames.images.shape[1])
    model.attach(frames.images)
    model.load_state_dict(as_tensors(trained))
    return place(model).eval()


def draw_set(recipe: Recipe, frames: Frames, repeat: int, _: Slot, *trained: Result) -> Result:
    """As many images of each class as there are real frames of it."""
    drawn = {}
    for index, (label, result) in enumerate(zip(CLASSES, trained, strict=True)):
        real = frames.of_class(label)
        drawn[label] = restore(recipe, real, result).sample(
            len(real), len(CLASSES) * repeat + index
        )
    return Result(drawn)


def training_jobs(run: Run, method: str) -> list[Job]:
    recipe, jobs = run.profile.generators[method], []
    for seed, label in enumerate(CLASSES):
        frames = run.frames.of_class(label)
        inputs = {"frames": frames.digest, "recipe": recipe.settings(), "seed": seed}
        compute = partial(fit_generator, recipe, frames.images, seed)
        jobs.append(Job("train", inputs, compute, recipe.seconds(len(frames))))
    return jobs


def sampling_job(run: Run, method: str, repeat: int = 0) -> Job:
    recipe = run.profile.generators[method]
    compute = partial(draw_set, recipe, run.frames, repeat)
    seconds = len(run.frames) / (4 * recipe.rate)
    return Job("sample", {"repeat": repeat}, compute, seconds, tuple(training_jobs(run, method)))


def train_generators(run: Run, method: str) -> dict[str, Generator]:
    """Each class's generator, trained now or read from the store."""
    results = run.results(training_jobs(run, method))
    recipe = run.profile.generators[method]
    return {
        label: restore(recipe, run.frames.of_class(label), result)
        for label, result in zip(CLASSES, results, strict=True)
    }


def synthetic_set(run: Run, method: str, repeat: int = 0) -> dict[str, np.ndarray]:
    return run.results([sampling_job(run, method, repeat)])[0].arrays


def record_training(run: Run, method: str) -> Record:
    results = dict(zip(CLASSES, run.results(training_jobs(run, method)), strict=True))
    curves = [pd.DataFrame(r.facts["history"]).assign(label=label) for label, r in results.items()]
    tables = {
        "summary": pd.DataFrame(
            {"label": label, **r.facts["summary"]} for label, r in results.items()
        ),
        "history": pd.concat(curves).drop(columns="seconds"),
    }
    return run.record("training", method, tables=tables)
