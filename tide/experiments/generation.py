"""Train generators, one on each class as the paper does or one on all, and draw synthetic sets."""

import platform
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch

from tide.data.frames import CLASSES, Frames
from tide.experiments.checkpoints import as_arrays, as_tensors, fit_resumably
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, Slot, cached
from tide.metrics.psnr import psnr
from tide.models.base import Generator, count_parameters
from tide.models.catalogue import network_named
from tide.models.trainer import best_device, place
from tide.models.vae import Vae
from tide.profiles import Recipe
from tide.records import Record

MOST_RECONSTRUCTED = 2048  # all of a large class would double its memory


def build(recipe: Recipe, size: int, classes: int = 1) -> Generator:
    conditioning = {"classes": classes} if recipe.conditional else {}
    return network_named(recipe.network)(**{"size": size} | conditioning | recipe.options)


def hardware() -> str:
    device = best_device().type
    if device == "cpu":
        return f"{platform.machine()} CPU, {torch.get_num_threads()} thread(s)"
    return torch.cuda.get_device_name() if device == "cuda" else "Apple GPU"


def fit_generator(
    frames: Frames,
    recipe: Recipe,
    seed: int = 0,
    *,
    classes: Sequence[str] = CLASSES,
    start: Result | None = None,
    checkpoint: Slot | None = None,
) -> Result:
    images, labels = frames.images, frames.indices(classes) if recipe.conditional else None
    network = partial(build, recipe, images.shape[1], len(classes))
    model, history = fit_resumably(
        checkpoint, network, images, recipe.schedule, labels, seed, start=start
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
        few = images[:: -(-len(images) // MOST_RECONSTRUCTED)]
        summary |= {"psnr": psnr(few, model.reconstruct(few)), "kl": history[-1]["kl"]}
    return Result(as_arrays(model.state_dict()), {"history": history, "summary": summary})


def training_jobs(
    recipe: Recipe, frames: Frames, classes: Sequence[str] = CLASSES, starts: Sequence[Result] = ()
) -> list[Job]:
    """`starts` holds each network's first weights. They are in no key, so the recipe must tell."""
    parts = [frames] if recipe.conditional else [frames.of_class(label) for label in classes]
    return [
        cached(
            "train",
            fit_generator,
            part,
            recipe,
            len(parts) * recipe.seed + index,
            classes=classes,
            start=starts[index] if starts else None,
            seconds=recipe.seconds(len(part)),
        )
        for index, part in enumerate(parts)
    ]


def restore(
    recipe: Recipe,
    size: int,
    trained: Sequence[Result],
    classes: Sequence[str] = CLASSES,
    frames: Frames | None = None,
) -> dict[str, Generator]:
    """Each class's generator, from the results of `training_jobs`. Only TS-GAN needs `frames`."""
    generators = {}
    for index, label in enumerate(classes):
        model = build(recipe, size, len(classes))
        if frames:
            model.attach(frames.of_class(label).images)
        model.load_state_dict(as_tensors(trained[0 if recipe.conditional else index]))
        generators[label] = place(model).eval().of_class(index)
    return generators


def draw_set(repeat: int, *trained: Result, recipe: Recipe, frames: Frames) -> Result:
    """As many images of each class as there are real frames of it."""
    generators = restore(recipe, frames.size, trained, frames=frames)
    return Result(
        {
            label: generators[label].sample(frames.class_counts[label], len(CLASSES) * repeat + i)
            for i, label in enumerate(CLASSES)
        }
    )


def drawing_job(recipe: Recipe, frames: Frames, repeat: int = 0) -> Job:
    trained = training_jobs(recipe, frames)
    seconds = len(frames) / (recipe.rate / 5 if recipe.conditional else 4 * recipe.rate)
    return cached(
        "sample", draw_set, repeat, *trained, recipe=recipe, frames=frames, seconds=seconds
    )


def sampling_job(run: Run, method: str, repeat: int = 0) -> Job:
    return drawing_job(run.profile.generators[method], run.frames, repeat)


def trained(run: Run, method: str) -> list[Result]:
    return run.results(training_jobs(run.profile.generators[method], run.frames))


def train_generators(run: Run, method: str) -> dict[str, Generator]:
    """Each class's generator, trained now or read from the store."""
    recipe = run.profile.generators[method]
    return restore(recipe, run.profile.size, trained(run, method), frames=run.frames)


def synthetic_set(run: Run, method: str, repeat: int = 0) -> dict[str, np.ndarray]:
    return run.results([sampling_job(run, method, repeat)])[0].arrays


def record_training(run: Run, method: str) -> Record:
    labels = ["both"] if run.profile.generators[method].conditional else CLASSES
    results = dict(zip(labels, trained(run, method), strict=True))
    curves = [pd.DataFrame(r.facts["history"]).assign(label=label) for label, r in results.items()]
    tables = {
        "summary": pd.DataFrame(
            {"label": label, **r.facts["summary"]} for label, r in results.items()
        ),
        "history": pd.concat(curves).drop(columns="seconds"),
    }
    return run.record("training", method, tables=tables)
