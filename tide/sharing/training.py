"""`tide train`: hide overlays, hold patients out, index the frames, and train a generator."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from tide.atomic import write_atomically
from tide.data.decode import encode_png
from tide.data.folds import group_folds, identified, separate_groups
from tide.data.frames import Frames
from tide.data.lettering import text_of
from tide.data.overlays import Overlays, preview, previewed
from tide.data.reader import Source, as_frames
from tide.errors import DataError, TideError
from tide.experiments import generation
from tide.experiments.executor import results_of
from tide.experiments.status import duration
from tide.experiments.store import Result, Store
from tide.machine import cores
from tide.outputs import claim_output, refuse_other
from tide.profiles import LAPTOP, METHODS, REAL, SWELL, Recipe
from tide.sharing.budget import at_this_machines_rate, budgeted
from tide.sharing.classes import Names, checked, mapping_lines, names_for
from tide.sharing.lineage import Parent, parent_named, refuse_other_start
from tide.sharing.model import START, Card, Model, Split, open_model
from tide.sharing.support import is_narrow, largest_shares
from tide.text import spreadsheet

SIZES = range(32, 257, 16)
FEWER_SIZES = {"tsgan": range(32, 257, 32), "stylegan2": [96]}
HELD_OUT_PARTS = 5
BLACK = 8
NOTICE = """This folder is as sensitive as the frames that it was trained on. Do not share it.

It holds those frames, their file names and patients, an index of them, and weights that may
remember them. If it started from another model, it holds that model's frames too.
Share only what `tide generate` writes.
"""
Say = Callable[[str], None]


def hold_out(frames: Frames, known: np.ndarray | None = None) -> np.ndarray:
    """About a fifth of the patients, but never over half of a class, nor what it cannot spare.

    Nor any with a frame that is already `known` to the weights.
    """
    groups = separate_groups(frames)
    last = min(len(set(groups)), HELD_OUT_PARTS) - 1
    held = group_folds(frames.labels, groups, HELD_OUT_PARTS) == last
    if known is not None:
        held &= ~np.isin(groups, groups[known])
    for label, count in frames.class_counts.items():
        own = frames.labels == label
        if (held & own).sum() > count / 2 or is_narrow(
            *largest_shares(groups[own & ~held])
        ) > is_narrow(*largest_shares(groups[own])):
            held &= ~np.isin(groups, groups[own])
    return held


def hide_overlays(
    frames: Frames, source: Source, folder: Path
) -> tuple[np.ndarray, np.ndarray, int]:
    """In place. Returns what is black in all, the frames' fingerprints, and how many had text."""
    overlays = Overlays.of(frames, text_of(frames, source))
    originals, shown = frames.fingerprints(overlays.marks), previewed(overlays.found, len(frames))
    before, masks = frames.images[shown], np.stack([overlays.text(index) for index in shown])
    for index, image in enumerate(frames.images):
        image[:] = overlays.hidden(image, index)
    picture = preview(before, masks | overlays.marks, frames.images[shown])
    write_atomically(folder / "overlays.png", encode_png(picture))
    return overlays.marks, originals, len(overlays.found)


def usable(frames: Frames, say: Say) -> Frames:
    frames = identified(frames)
    say(frames.describe())
    if len(frames) < 2:
        raise DataError("Training needs at least 2 frames, got 1.")
    if np.percentile(frames.images[:: -(-len(frames) // 64)], 90) < BLACK:
        raise DataError("The frames are all but black. Export them again, at their full range.")
    return frames


def start(
    model: Model,
    method: str,
    frames: Frames,
    minutes: float | None,
    searched: Source | None,
    names: dict[str, str],
    parent: Parent | None,
    say: Say,
) -> None:
    """`searched` is where to look for text, if anywhere. `frames` cannot be used after."""
    write_atomically(model.folder / "README.txt", NOTICE)
    known = parent.may_know(frames) if parent else np.zeros(len(frames), bool)
    held = hold_out(frames, known)
    if known.any():
        say(
            f"{known.sum():,} frames share a picture or a patient id with what the earlier model "
            "learned, so their patients cannot be held out."
        )
    if not frames.has_patients:
        say("Patients are unknown or only one: blocks of file names stand in for them.")
    say(f"Held out: {held.sum():,} frames. Training on {(~held).sum():,}.")
    if lacking := sorted(set(frames.labels.tolist()) - set(frames.labels[held].tolist())):
        say(f"Too few patients to hold one out of: {', '.join(lacking)}.")
    if searched is None:
        mask, originals, with_text = np.zeros((frames.size,) * 2, bool), frames.fingerprints(), None
    else:
        mask, originals, with_text = hide_overlays(frames, searched, model.folder)
        say(f"Frames with text hidden: {with_text:,}. Check {model.folder / 'overlays.png'}")
    listing = {"path": frames.names, "label": frames.labels, "patient": frames.patients}
    parts = np.where(held, "held out", "training")
    write_atomically(model.folder / "split.csv", spreadsheet(listing | {"part": parts}))
    model.save_split(Split(frames, held, mask, originals))
    kept = frames.shrink_to(~held)
    recipe = LAPTOP.generators[method]
    if parent:
        parent.hand_down(model, kept)
        recipe = replace(recipe, options=parent.model.card.recipe.options)
    card = Card(
        method,
        budgeted(at_this_machines_rate(recipe, kept), kept, minutes),
        kept.size,
        kept.class_counts,
        kept.patient_count,
        held_out=int(held.sum()),
        masked=round(float(mask.mean()), 4),
        minutes=minutes,
        with_text=with_text,
        names=names,
        ancestors=parent.ancestors if parent else [],
    )
    model.save_card(card)


def refuse_changes(model: Model, minutes: float | None, **asked: object) -> None:
    if minutes and minutes < (model.card.minutes or 0):
        raise TideError(
            f"{model.folder} was given {model.card.minutes:g} minutes, which cannot be cut to "
            f"{minutes:g}. Give as many to resume it, or more to train it further."
        )
    for name, value in asked.items():
        if value is not None and value != (before := getattr(model.card, name)):
            raise TideError(
                f"{model.folder} was started with {name} {before}, not {value}. "
                "Resume it with the same settings, or name a new folder."
            )


def refuse_other_frames(model: Model, frames: Frames) -> None:
    split = model.read_split()
    stored = set(zip(split.originals, split.frames.labels, strict=True))
    same = bool(split.is_among(frames).all() and split.has(identified(frames)).all())
    if same and len(model.card.classes) > 1:  # a lone class is only a folder's name
        same = stored <= set(zip(frames.fingerprints(split.mask), frames.labels, strict=True))
    if not same:
        raise TideError(f"{model.folder} was started on other frames. Name a new folder.")


def fitted(
    model: Model, recipe: Recipe, frames: Frames, starts: list[Result], say: Say
) -> list[Result]:
    jobs = generation.training_jobs(recipe, frames, list(model.card.classes), starts)
    store = Store(model.folder / "store")
    left = sum(job.seconds * (1 - store.share_done(job)) for job in jobs)
    say(f"Training {model.card.title}: about {duration(left / min(len(jobs), cores()))}.")
    return results_of(jobs, store, share_cores=True)


def finish(model: Model, say: Say) -> None:
    card, slots = model.card, list(map(model.slot, model.weight_names))
    if not all(slot.load() for slot in slots):
        kept = model.read_split().shrink_to_training()
        starts = [model.read(START)] if card.ancestors else []
        for slot, result in zip(slots, fitted(model, card.recipe, kept, starts, say), strict=True):
            slot.save(result)


def train_further(model: Model, minutes: float, say: Say) -> None:
    """To `minutes` in all. Until that is done, the model draws as it did."""
    card, kept, earlier = model.card, model.read_split().shrink_to_training(), model.weights
    more = budgeted(card.recipe, kept, minutes - (card.minutes or 0))
    # Each network notes its own minutes, so a stop among these writes makes none take them twice.
    behind = [index for index, x in enumerate(earlier) if x.facts.get("minutes") != minutes]
    say(f"Going on from step {model.steps:,}.")
    results = fitted(model, replace(more, seed=model.steps), kept, earlier, say) if behind else []
    for index in behind:
        history, result = earlier[index].facts["history"], results[index]
        later = [
            row | {"step": row["step"] + history[-1]["step"]} for row in result.facts["history"]
        ]
        facts = result.facts | {"history": history + later, "minutes": minutes}
        model.slot(model.weight_names[index]).save(Result(result.arrays, facts))
    model.save_card(replace(card, recipe=budgeted(card.recipe, kept, minutes), minutes=minutes))


def report_classes(model: Model, say: Say) -> None:
    for line in mapping_lines(model.names()):
        say(line)
    for label, support in model.support.items():
        if support.thin:
            say(f"`tide generate` will leave out {label} unless it is named: {support.thin}.")


def train(
    data: Source,
    out: str | Path,
    method: str | None = None,
    size: int | None = None,
    minutes: float | None = None,
    keep_overlays: bool = False,
    say: Say = print,
    names: Names | None = None,
    start_from: str | Path | None = None,
) -> Path:
    """Train a generator into the folder `out`, or go on with the one there; returns that folder.

    `start_from` is another model's folder, or "scratch".
    """
    method = method.casefold() if method else None
    if method is not None and (method == REAL or method not in METHODS):
        raise TideError(f"Expected a model out of {', '.join(list(METHODS)[1:])}, got {method!r}.")
    if size is not None and size not in SIZES:
        raise TideError(f"Expected a size from 32 to 256 that divides by 16, got {size}.")
    if size is not None and size not in (sizes := FEWER_SIZES.get(method or SWELL, SIZES)):
        raise TideError(f"Expected a size out of {list(sizes)} for {method}, got {size}.")
    if minutes is not None and not 0 < minutes < float("inf"):
        raise TideError(f"Expected more than 0 minutes, got {minutes}.")
    target = open_model(out)
    if target.exists:
        refuse_changes(target, minutes, method=method, size=size)
        refuse_other_start(target, start_from)
        frames = as_frames(data, target.card.size)
    else:
        refuse_other(target.folder, "model")
        parent = parent_named(start_from, method, size)
        frames = usable(as_frames(data, parent.model.card.size if parent else size), say)
        shared = names_for(frames, names)
        claim_output(target.folder, "model")
    with FileLock(target.folder / ".lock"):
        if target.exists:
            refuse_other_frames(target, frames)
            if given := checked(names, target.card.classes):
                target.save_card(replace(target.card, names=target.names(given)))
        else:
            if isinstance(data, Frames):  # the caller's stay as they are
                frames = replace(frames, images=frames.images.copy())
            searched = None if keep_overlays else data
            start(target, method or SWELL, frames, minutes, searched, shared, parent, say)
            del parent
        del frames  # training reads the model's own copy, and a large set fits only once
        report_classes(open_model(out), say)
        finish(model := open_model(out), say)
        if minutes and minutes > (model.card.minutes or 0):
            train_further(model, minutes, say)
        shutil.rmtree(model.folder / "store", ignore_errors=True)
    say(f"The model is in {target.folder}. It is as sensitive as the frames.")
    return target.folder
