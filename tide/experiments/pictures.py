"""Rows of pictures: examples, reconstructions, a latent walk, and sheets of screened samples."""

import numpy as np

from tide.audit.index import Audit
from tide.data.frames import CLASSES, Frames
from tide.experiments.generation import sampling_job, synthetic_set, train_generators
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, cached
from tide.models.vae import Vae
from tide.profiles import TIDE
from tide.records import Record

ROW = 8
SCREENED = 128  # samples of each class from which a sheet's row is filled


def examples(run: Run, label: str) -> np.ndarray:
    images = run.frames.of_class(label).images
    return images[np.unique(np.linspace(0, len(images) - 1, ROW).astype(int))]


def record_examples(run: Run) -> Record:
    return run.record(
        "examples", pictures={label.capitalize(): examples(run, label) for label in CLASSES}
    )


def record_reconstructions(run: Run) -> Record:
    rows = {}
    for label, model in train_generators(run, TIDE).items():
        assert isinstance(model, Vae)
        frames = examples(run, label)
        start, end = model.encode(frames[[0, -1]])
        rows[f"Real {label}"] = frames
        rows[f"Reconstructed {label}"] = model.reconstruct(frames)
        rows[f"Latent walk, {label}"] = model.images_from(np.linspace(start, end, len(frames)))
    return run.record("reconstructions", TIDE, pictures=rows)


def record_real_beside_synthetic(run: Run) -> Record:
    drawn = synthetic_set(run, TIDE)
    rows: dict[str, np.ndarray] = {}
    for label in CLASSES:
        rows |= {f"Real {label}": examples(run, label), f"TIDE {label}": drawn[label][:ROW]}
    return run.record("beside", TIDE, pictures=rows)


def screen(synthetic: Result, *, frames: Frames) -> Result:
    audit = Audit.of(frames.images)
    scores = {c: audit.match(synthetic.arrays[c][:SCREENED]).similarity for c in CLASSES}
    return Result(scores, {"threshold": audit.threshold})


def screening_job(run: Run, method: str) -> Job:
    drawn, seconds = sampling_job(run, method), 2 + len(run.frames) / 400
    return cached("screen", screen, drawn, frames=run.frames, seconds=seconds)


def passing(screened: Result) -> dict[str, np.ndarray]:
    """The places, among each class's first samples, of those that resemble no real frame."""
    return {c: np.flatnonzero(screened.arrays[c] < screened.facts["threshold"]) for c in CLASSES}


def record_sheet(run: Run, method: str) -> Record:
    """Sheets get committed, so they hold only samples that pass."""
    (screened,) = run.results([screening_job(run, method)])
    drawn, passed = synthetic_set(run, method), passing(screened)
    rows = {label: drawn[label][kept[:ROW]] for label, kept in passed.items() if len(kept)}
    facts = {
        "screened": sum(map(len, screened.arrays.values())),
        "passed": sum(map(len, passed.values())),
        "threshold": screened.facts["threshold"],
    }
    return run.record("sheet", method, facts=facts, pictures=rows)
