"""The base on SEE-AI's test blocks, and adapted to frames that it never saw."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tide.audit.index import Audit
from tide.data import see_ai
from tide.data.datasets import named_frames
from tide.data.frames import Frames
from tide.experiments import generation
from tide.experiments.atlas import stand_ins, trial
from tide.experiments.executor import results_of
from tide.experiments.features import features_job
from tide.experiments.patient_folds import Fold, patient_folds
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, Slot, cached
from tide.metrics.fidelity import fidelity
from tide.models.base import Generator
from tide.models.codec import SIZE
from tide.models.probe import fitted_probe, probe_scores
from tide.names import BASE, KATHER, SEE_AI_BLOCKS
from tide.profiles import ADAPTING, LAPTOP, LATENT_SWELL, REAL, SWELL, Recipe
from tide.records import Record
from tide.sharing.budget import lasting
from tide.sharing.lineage import SCRATCH, Parent
from tide.sharing.model import SHIPPED, Model
from tide.usefulness import Tested

SHARE = 250  # images in one job
SECOND_OPINION = 1000  # images of each set, for the slower backbone
MOST_TILES, MOST_DRAWN = 1600, 800
Counts = dict[str, int]


def base() -> Model:
    return Model(SHIPPED / BASE)


def evenly(frames: Frames, count: int) -> Frames:
    return frames[np.linspace(0, len(frames) - 1, min(count, len(frames))).astype(int)]


def drawn_by(generators: dict[str, Generator], counts: Counts) -> Result:
    return Result({c: generators[c].sample(n, seed) for seed, (c, n) in enumerate(counts.items())})


def as_frames(drawn: Result) -> Frames:
    labels = np.repeat(list(drawn.arrays), [len(x) for x in drawn.arrays.values()])
    images, names = np.concatenate(list(drawn.arrays.values())), np.arange(len(labels)).astype(str)
    return Frames(images, labels, np.full(len(labels), ""), names)


def features(run: Run, frames: Frames, backbone: str = "") -> np.ndarray:
    shares = (frames[start : start + SHARE] for start in range(0, len(frames), SHARE))
    jobs = [features_job(backbone or run.profile.probe_backbone, x, 3 * SHARE) for x in shares]
    return np.concatenate([result.arrays["features"] for result in run.results(jobs)])


def draw_shipped(weights: str, counts: Counts) -> Result:
    """`weights` is the base's fingerprint."""
    return drawn_by(base().generators, counts)


def train_and_draw(
    frames: Frames, recipe: Recipe, start: str, counts: Counts, *, checkpoint: Slot | None = None
) -> Result:
    """`start` is the base's fingerprint, or "scratch"."""
    classes = list(frames.class_counts)
    first = None if start == SCRATCH else Parent(base()).first_weights(frames, classes)
    trained = generation.fit_generator(
        frames, recipe, classes=classes, start=first, checkpoint=checkpoint
    )
    drawn = drawn_by(generation.restore(recipe, frames.size, [trained], classes), counts)
    return Result(drawn.arrays, trained.facts["summary"])


def training_job(frames: Frames, recipe: Recipe, counts: Counts) -> Job:
    start = base().fingerprint if recipe.network == LATENT_SWELL else SCRATCH
    seconds = recipe.seconds(len(frames))
    return cached("train", train_and_draw, frames, recipe, start, counts, seconds=seconds)


def judged(run: Run, frames: Frames, test: Frames) -> dict[str, float]:
    """How near `frames` lie to `test`, and what a probe taught by them alone scores there."""
    ours, theirs = features(run, frames), features(run, test)
    scores = probe_scores(ours, frames.labels, theirs)
    present = np.isin(np.unique(frames.labels), test.labels)
    auc = Tested(test.labels, test.patients, {"": scores[:, present]}).aucs("")[0]
    return {"images": len(frames), **fidelity(theirs, ours), "auc": float(auc)}


def count_copies(indexed: Frames, *sets: Frames) -> Result:
    audit = Audit.of(indexed.images)
    return Result(facts={"rates": [float(audit.flags(x.images).mean()) for x in sets]})


def record_base(run: Run) -> Record:
    """Beside as many real training frames, of the same classes, as there are test frames."""
    parts = see_ai.read_parts(SIZE)
    training, test, weights = parts["training"], parts["test"], base().fingerprint
    real = evenly(training, len(test))
    job = cached("sample", draw_shipped, weights, real.class_counts, seconds=len(real) / 10)
    drawn = as_frames(results_of([job], run.store, share_cores=True)[0])
    probe = fitted_probe(features(run, real), real.labels)
    audit = cached("audit", count_copies, training, test, drawn, seconds=len(training) / 50)
    copies, rows, named = results_of([audit], run.store, True)[0].facts["rates"], [], []
    # The real frames that are named and audited are the test's, which the probe has not seen.
    sides = zip((REAL, SWELL), (real, drawn), (test, drawn), copies, strict=True)
    for source, frames, unseen, copy_rate in sides:
        few = (
            features(run, evenly(x, SECOND_OPINION), run.profile.backbone) for x in (test, frames)
        )
        second = {f"second_{name}": value for name, value in fidelity(*few).items()}
        rows.append(
            {"source": source, **judged(run, frames, test), **second, "copy_rate": copy_rate}
        )
        right = probe.predict(features(run, unseen).astype(np.float64)) == unseen.labels
        named.append(pd.Series(right, name=source).groupby(unseen.labels).mean())
    tables = {
        "sets": pd.DataFrame(rows),
        "named": pd.concat(named, axis=1).reset_index(names="label"),
    }
    return run.record("base", data=SEE_AI_BLOCKS, facts={"weights": weights}, tables=tables)


def full_size_folds(run: Run) -> list[Fold]:
    """Those of the test on unseen patients, with the frames at the base's size."""
    assert run.dataset.source
    return patient_folds(replace(run, dataset=named_frames(run.dataset.source, SIZE)))


def kathers_split(run: Run) -> tuple[Frames, Frames]:
    def of(cases: stand_ins.StandIn) -> Frames:
        rows = [(x.frames[0], x.label, x.patient, x.name) for x in cases.cases]
        images, labels, patients, names = map(np.array, zip(*rows, strict=True))
        return Frames(images, labels, patients, names)

    known, new = map(of, trial.by_last_patients(stand_ins.kather(run.download)))
    return evenly(known, MOST_TILES), new


def adapting_row(run: Run, train: Frames, test: Frames, start: str, minutes: int) -> dict:
    real = evenly(train, MOST_DRAWN)
    row = {"start": start, "minutes": minutes, "size": train.size}
    if start == REAL:
        return row | judged(run, real, test)
    recipe = lasting(ADAPTING if start == BASE else LAPTOP.generators[SWELL], 60 * minutes)
    (drawn,) = results_of([training_job(train, recipe, real.class_counts)], run.store, True)
    return row | judged(run, as_frames(drawn), test) | {"steps": drawn.facts["steps"]}


def record_adapting(run: Run) -> list[Record]:
    """Each training has the whole machine, for minutes that the clock keeps."""
    fold, records = full_size_folds(run)[0], []
    for name, split, longest in (
        ("", (fold.train, fold.test), 20),
        (KATHER, kathers_split(run), 5),
    ):
        starts = (REAL, 0), (SCRATCH, longest), (BASE, 5)
        table = pd.DataFrame(adapting_row(run, *split, *start) for start in starts)
        facts = {
            "training": len(split[0]),
            "test": len(split[1]),
            "patients": split[1].patient_count,
        }
        facts |= {"weights": base().fingerprint}  # type: ignore[dict-item]
        records.append(run.record("adapting", data=name, facts=facts, tables={"sets": table}))
    return records
