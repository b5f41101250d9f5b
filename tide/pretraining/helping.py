"""With few real frames, do synthetic images add more than ordinary augmentation does?"""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from tide.data.frames import CLASSES, Frames
from tide.experiments.patient_folds import Fold
from tide.experiments.run import Run
from tide.experiments.store import Job
from tide.models.base import to_bytes, to_floats
from tide.models.probe import probe_scores
from tide.pretraining import trials, views
from tide.profiles import ADAPTING, REAL
from tide.records import Record
from tide.sharing.budget import with_steps
from tide.usefulness import Tested, against_real_frames

COUNTS = (25, 100)  # real frames of each class
ADDED = 200  # images of each class, of either kind
STEPS = 150
AUGMENTED, SYNTHETIC = "augmented", "synthetic"
ROWS = {
    REAL: (REAL,),
    AUGMENTED: (REAL, AUGMENTED),
    SYNTHETIC: (REAL, SYNTHETIC),
    "both": (REAL, AUGMENTED, SYNTHETIC),
}


def few_of(frames: Frames, count: int) -> Frames:
    order = np.random.default_rng(0).permutation(len(frames))
    return frames[np.concatenate([order[frames.labels[order] == c][:count] for c in CLASSES])]


@torch.random.fork_rng(devices=[])
def augmented(frames: Frames, count: int) -> Frames:
    """Flipped, turned, cropped by up to a fifth, and changed in brightness and saturation."""
    torch.default_generator.manual_seed(0)
    copies = frames[np.arange(count) % len(frames)]
    images = views.zoomed(views.flipped(to_floats(copies.images)), 0.8, 1.0)
    grey = images.mean(1, keepdim=True)
    images = grey.lerp(images, views.uniform(images, 0.8, 1.2)) * views.uniform(images, 0.8, 1.2)
    return replace(copies, images=to_bytes(images))


def adapting_job(fold: Fold, count: int) -> Job:
    """The generator sees only the few frames that the judge has."""
    recipe = with_steps(ADAPTING, STEPS)
    return trials.training_job(few_of(fold.train, count), recipe, dict.fromkeys(CLASSES, ADDED))


def tested(run: Run, fold: Fold, count: int) -> Tested:
    real, (drawn,) = few_of(fold.train, count), run.results([adapting_job(fold, count)])
    sets = {REAL: real, AUGMENTED: augmented(real, 2 * ADDED), SYNTHETIC: trials.as_frames(drawn)}
    found = {name: (trials.features(run, x), x.labels) for name, x in sets.items()}
    test, scores = trials.features(run, fold.test), {}
    for row, sources in ROWS.items():
        inputs, labels = map(np.concatenate, zip(*(found[name] for name in sources), strict=True))
        scores[row] = probe_scores(inputs, labels, test)
    return Tested(fold.test.labels, fold.groups[fold.tested], scores)


def record_helping(run: Run) -> Record:
    folds = trials.full_size_folds(run)
    run.results([adapting_job(fold, count) for fold in folds for count in COUNTS])
    tables = {
        count: against_real_frames([tested(run, fold, count) for fold in folds], AUGMENTED)
        for count in COUNTS
    }
    facts = {"weights": trials.base().fingerprint, "added": ADDED, "steps": STEPS}
    facts["patients"] = sum(fold.test.patient_count for fold in folds)
    table = pd.concat(tables, names=["frames", "row"]).reset_index()
    return run.record("helping", facts=facts, tables={"auc": table})
