"""How long a generator trains on a user's frames."""

from dataclasses import replace
from functools import partial

from tide.data.frames import Frames
from tide.experiments import generation
from tide.experiments.executor import shared_threads, worker_count
from tide.models.trainer import LEAST_STEPS, seconds_a_step, using_threads
from tide.profiles import Recipe
from tide.schedule import Schedule

USUAL_CLASS = 480  # frames


def at_this_machines_rate(recipe: Recipe, frames: Frames) -> Recipe:
    classes = list(frames.class_counts)
    build = partial(generation.build, recipe, frames.size, len(classes))
    with using_threads(shared_threads(generation.training_jobs(recipe, frames, classes))):
        step = seconds_a_step(build, frames.images[:: -(-len(frames) // 64)], recipe.schedule)
    return replace(recipe, rate=recipe.schedule.batch / step)


def with_steps(recipe: Recipe, steps: int, seconds: float = 0) -> Recipe:
    window = min(Schedule.window, max(1, steps // 5))
    schedule = replace(recipe.schedule, steps=steps, epochs=0, window=window, seconds=seconds)
    return replace(recipe, schedule=schedule)


def lasting(recipe: Recipe, seconds: float) -> Recipe:
    steps = round(seconds * recipe.rate / recipe.schedule.batch)
    return with_steps(recipe, max(LEAST_STEPS, steps), seconds)


def budgeted(recipe: Recipe, frames: Frames, minutes: float | None) -> Recipe:
    """The minutes are for all of the model's networks together."""
    if minutes is None:  # epochs would take hours on a large set, and no time on a small one
        return with_steps(recipe, recipe.schedule.total_steps(USUAL_CLASS))
    alone = lasting(recipe, 60 * minutes)
    jobs = generation.training_jobs(alone, frames, list(frames.class_counts))
    return lasting(recipe, 60 * minutes / -(-len(jobs) // worker_count(jobs)))
