"""Make the two models that ship from the pretrained weights, audit them, and draw their sheets."""

import itertools
from dataclasses import replace

import numpy as np
from PIL import Image

from tide import paths
from tide.audit.index import Audit
from tide.data.frames import CLASSES, Frames
from tide.experiments import generation
from tide.experiments.store import Result
from tide.names import BASE, USUAL_MODEL, slug
from tide.profiles import ADAPTING, SWELL, Recipe
from tide.sharing.lineage import Parent
from tide.sharing.model import SHIPPED, Card, Model
from tide.sharing.packing import packed
from tide.sharing.stream import Stream

AUDITED, ROWS, COLUMNS = 2000, 2, 6
TERMS = {
    BASE: "Trained on frames of the SEE-AI project, which are under CC BY 4.0, as Capsule Vision "
    "2024 distributes them for research. Credit both when you use these images.",
    USUAL_MODEL: "Trained on 955 frames of Kvasir-Capsule (Smedsrud et al. 2021, Scientific Data "
    "8, 142), which is under CC BY 4.0. Credit it when you use these images. Its owners ask for "
    "their permission before commercial use.",
}


def ship(name: str, weights: Result, card: Card) -> None:
    model = Model(SHIPPED / name)
    model.folder.mkdir(exist_ok=True)
    model.slot("weights-0").save(Result(packed(weights.arrays)))
    model.save_card(card)


def ship_base(weights: Result, recipe: Recipe, frames: Frames) -> None:
    ship(BASE, weights, Card(SWELL, recipe, frames.size, frames.class_counts, 0, 0, 0))


def ship_adapted(frames: Frames) -> None:
    parent, counts = Parent(Model(SHIPPED / BASE)), {c: frames.class_counts[c] for c in CLASSES}
    weights = generation.fit_generator(
        frames, ADAPTING, start=parent.first_weights(frames, CLASSES)
    )
    card = Card(SWELL, ADAPTING, frames.size, counts, frames.patient_count, 0, 0)
    ship(USUAL_MODEL, weights, replace(card, ancestors=parent.ancestors))


def audit(name: str, frames: Frames) -> None:
    """Count the copies for the datasheet. A class's sheet has its first images that are none."""
    model = Model(SHIPPED / name)
    drawn = itertools.islice(Stream(model, seed=0).images(balanced=True), AUDITED)
    labels, images = map(np.array, zip(*drawn, strict=True))
    flags = Audit.of(frames.images).flags(images)
    release = {"audited": len(flags), "flagged": int(flags.sum()), "terms": TERMS[name]}
    model.save_card(replace(model.card, release=release))
    (folder := paths.FIGURES / "sheets").mkdir(exist_ok=True)
    for label in model.card.classes:
        tiles = images[(labels == label) & ~flags][: ROWS * COLUMNS]
        sheet = np.vstack([np.hstack(row) for row in np.split(tiles, ROWS)])
        Image.fromarray(sheet).save(folder / f"{name}_{slug(label)}.jpg", quality=90, subsampling=0)
