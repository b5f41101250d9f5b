"""`tide train`: mask overlays, hold patients out, index the rest, and train a generator."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import joblib
import numpy as np
from filelock import FileLock

from tide import paths
from tide.atomic import write_atomically
from tide.data import overlays
from tide.data.decode import encode_png
from tide.data.folds import group_folds, separate_groups
from tide.data.frames import Frames
from tide.data.reader import as_frames
from tide.errors import DataError, TideError
from tide.experiments import generation
from tide.experiments.executor import results_of, shared_threads, worker_count
from tide.experiments.status import duration
from tide.experiments.store import Store
from tide.metrics.audit import Audit
from tide.models.trainer import seconds_a_step, using_threads
from tide.profiles import LAPTOP, METHODS, REAL, SWELL, TITLES, Recipe
from tide.sharing.classes import with_safe_classes
from tide.sharing.model import Card, Model, Split, open_model
from tide.text import spreadsheet

SIZES = range(32, 257, 16)
FEWER_SIZES = {"tsgan": range(32, 257, 32), "stylegan2": [96]}
HELD_OUT_PARTS = 5
LEAST_STEPS = 10
NOTICE = """This folder is as sensitive as the frames that it was trained on. Do not share it.

It holds those frames, their file names and patients, an index of them, and weights that may
remember them. Share only what `tide generate` writes.
"""
Say = Callable[[str], None]


def hold_out(frames: Frames) -> np.ndarray:
    """About a fifth of the patients, but never more than half of any class."""
    groups = separate_groups(frames)
    held = (
        group_folds(frames.labels, groups, HELD_OUT_PARTS)
        == min(len(set(groups)), HELD_OUT_PARTS) - 1
    )
    for label, count in frames.class_counts.items():
        own = frames.labels == label
        if (held & own).sum() > count / 2:
            held &= ~np.isin(groups, groups[own])
    return held


def prepare(frames: Frames, keep_overlays: bool, say: Say) -> tuple[Split, np.ndarray]:
    """The frames, masked in place, and a picture of the mask."""
    frames = with_safe_classes(frames)
    if len(frames) < 2:
        raise DataError("Training needs at least 2 frames, got 1.")
    mask = np.zeros((frames.size,) * 2, bool) if keep_overlays else overlays.find_overlays(frames)
    held = hold_out(frames)
    if not frames.has_patients:
        say("Patients are unknown or only one: blocks of file names stand in for them.")
    say(f"Held out: {held.sum():,} frames. Training on {(~held).sum():,}.")
    if lacking := sorted(set(frames.labels.tolist()) - set(frames.labels[held].tolist())):
        say(f"Too few patients to hold one out of: {', '.join(lacking)}.")
    picture = overlays.outlined(frames, mask)
    frames.images[:, mask] = 0
    return Split(frames, held, mask), picture


def timed_recipe(method: str, frames: Frames, minutes: float | None) -> Recipe:
    """The profile's recipe, with this machine's rate and, if asked, the steps that fit in."""
    recipe, classes = LAPTOP.generators[method], list(frames.class_counts)
    jobs = generation.training_jobs(recipe, frames, classes)
    build = partial(generation.build, recipe, frames.size, len(classes))
    with using_threads(shared_threads(jobs)):
        step = seconds_a_step(build, frames.images[:: -(-len(frames) // 64)], recipe.schedule)
    schedule = recipe.schedule
    if minutes is not None:
        steps = max(LEAST_STEPS, round(60 * minutes / step / -(-len(jobs) // worker_count(jobs))))
        schedule = replace(schedule, steps=steps, window=min(schedule.window, steps // 5))
    return replace(recipe, schedule=schedule, rate=schedule.batch / step)


def start(
    model: Model, method: str, split: Split, picture: np.ndarray, minutes: float | None
) -> None:
    frames = split.frames
    write_atomically(model.folder / "README.txt", NOTICE)
    write_atomically(model.folder / "overlays.png", encode_png(picture))
    listing = {"path": frames.names, "label": frames.labels, "patient": frames.patients}
    parts = np.where(split.held_out, "held out", "training")
    write_atomically(model.folder / "split.csv", spreadsheet(listing | {"part": parts}))
    model.save_split(split)
    kept = split.shrink_to_training()
    recipe, held = timed_recipe(method, kept, minutes), int(split.held_out.sum())
    masked = round(float(split.mask.mean()), 4)
    model.save_card(
        Card(
            method,
            recipe,
            frames.size,
            kept.class_counts,
            kept.patient_count,
            held,
            masked,
            minutes,
        )
    )


def refuse_changes(model: Model, **asked: object) -> None:
    for name, value in asked.items():
        if value is not None and value != (before := getattr(model.card, name)):
            raise TideError(
                f"{model.folder} was started with {name} {before or 'unset'}, not {value}. "
                "Resume it with the same settings, or name a new folder."
            )


def identity(split: Split) -> tuple[str, bytes]:
    return split.frames.digest, split.held_out.tobytes()


def finish(model: Model, kept: Frames, say: Say) -> None:
    card = model.card
    if model.slot("audit").load() is None:
        model.save_audit(Audit.of(kept.images, kept.patients if kept.has_patients else None))
    jobs, store = (
        generation.training_jobs(card.recipe, kept, list(card.classes)),
        Store(model.folder / "store"),
    )
    slots = [model.slot(f"weights-{index}") for index in range(len(jobs))]
    if not all(slot.load() for slot in slots):
        left = sum(job.seconds * (1 - store.share_done(job)) for job in jobs)
        wait = duration(left / min(len(jobs), joblib.cpu_count()))
        say(
            f"Training {TITLES[card.method]} for {card.recipe.schedule.steps:,} steps: about "
            f"{wait}."
        )
        for slot, result in zip(slots, results_of(jobs, store, share_cores=True), strict=True):
            slot.save(result)
    shutil.rmtree(store.root, ignore_errors=True)


def train(
    data: str | Path | Frames,
    out: str | Path,
    model: str | None = None,
    size: int | None = None,
    minutes: float | None = None,
    keep_overlays: bool = False,
    say: Say = print,
) -> Path:
    """Train a generator into the folder `out`, or resume it there; returns that folder."""
    method = model.casefold() if model else None
    if method is not None and (method == REAL or method not in METHODS):
        raise TideError(f"Expected a model out of {', '.join(list(METHODS)[1:])}, got {model!r}.")
    if size is not None and size not in SIZES:
        raise TideError(f"Expected a size from 32 to 256 that divides by 16, got {size}.")
    if size is not None and size not in (sizes := FEWER_SIZES.get(method or SWELL, SIZES)):
        raise TideError(f"Expected a size out of {list(sizes)} for {method}, got {size}.")
    if minutes is not None and not 0 < minutes < float("inf"):
        raise TideError(f"Expected more than 0 minutes, got {minutes}.")
    target = open_model(out)
    if target.exists:
        refuse_changes(target, method=method, size=size, minutes=minutes)
    frames = as_frames(data, target.card.size if target.exists else size)
    say(frames.describe())
    if frames is data:
        frames = replace(frames, images=frames.images.copy())  # the caller's stay as they are
    split, picture = prepare(frames, keep_overlays, say)
    given = identity(split)
    if not target.exists:
        paths.claim_output(target.folder)
    with FileLock(target.folder / ".lock"):
        if not target.exists:
            start(target, method or SWELL, split, picture, minutes)
        del frames, split  # training reads the model's own copy, and a large set fits only once
        split = target.read_split()
        if identity(split) != given:
            raise TideError(f"{target.folder} was started on other frames. Name a new folder.")
        found = (
            f"masked {split.mask.mean():.1%} of each frame" if split.mask.any() else "none masked"
        )
        say(f"Overlays: {found}. Check {target.folder / 'overlays.png'}")
        finish(target, split.shrink_to_training(), say)
    say(f"The model is in {target.folder}. It is as sensitive as the frames.")
    return target.folder
