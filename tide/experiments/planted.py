"""How good the copy audit is: planted copies that it should catch, and frames that should pass."""

import io
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance, ImageOps

from tide.data.frames import Frames
from tide.experiments import generation
from tide.experiments.features import joined
from tide.experiments.patient_folds import Fold, patient_folds
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, Slot
from tide.metrics.audit import Audit, preset_threshold
from tide.metrics.copies import CopyIndex, blur
from tide.models.vae import Vae
from tide.profiles import TIDE
from tide.records import Record

PAIRS, SEARCHED = 8, 128
COPY_BLUR, INNOCENT_BLURS = 2, (0, 2, 4)


def recompressed(image: Image.Image, _: np.random.Generator) -> Image.Image:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=30)
    return Image.open(stream)


def cropped(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    left, top = rng.uniform(0, 0.1 * image.width, 2)
    return image.resize(
        image.size, box=(left, top, left + 0.9 * image.width, top + 0.9 * image.width)
    )


DISGUISES: dict[str, Callable[[Image.Image, np.random.Generator], Image.Image]] = {
    "Flipped": lambda image, _: ImageOps.mirror(image),
    "Turned by any angle": lambda image, rng: image.rotate(
        rng.uniform(0, 360), Image.Resampling.BILINEAR
    ),
    f"Blurred, sigma {COPY_BLUR}": lambda image, _: Image.fromarray(
        blur(np.asarray(image)[None], COPY_BLUR)[0]
    ),
    "JPEG at quality 30": recompressed,
    "Brightened by a fifth": lambda image, _: ImageEnhance.Brightness(image).enhance(1.2),
    "Cropped by a tenth": cropped,
}


def disguised(images: np.ndarray, disguise: str) -> np.ndarray:
    rng = np.random.default_rng(0)
    return np.stack([np.asarray(DISGUISES[disguise](Image.fromarray(x), rng)) for x in images])


def reconstructed(fold: Fold, trained: tuple[Result, ...]) -> np.ndarray:
    test, images = fold.test, fold.test.images.copy()
    for label, model in generation.restore(
        fold.profile.generators[TIDE], test.size, trained
    ).items():
        assert isinstance(model, Vae)
        if (chosen := test.labels == label).any():
            images[chosen] = model.reconstruct(images[chosen])
    return images


def plant(fold: Fold, _: Slot, *trained: Result) -> Result:
    """The threshold is calibrated on the fold's training patients, and tried on the others."""
    audit, frames = Audit.of(fold.train.images, fold.groups[~fold.tested]), fold.test.images
    originals = audit.index.over(frames)
    copies = {name: disguised(frames, name) for name in DISGUISES}
    copies["Reconstructed by TIDE"] = reconstructed(fold, trained)
    # Against its own original, so that a chance match with another frame is not a catch.
    scores = {(name, True): originals.similarities(x).diagonal() for name, x in copies.items()}
    for sigma in INNOCENT_BLURS:
        name = f"Other patients, blurred by sigma {sigma}" if sigma else "Other patients, sharp"
        scores[name, False] = audit.index.match(blur(frames, sigma)).similarity
    preset = preset_threshold(len(fold.train))
    rows = [
        {"images": name, "is_copy": is_copy, "count": len(found)}
        | {
            "flagged": int((found >= audit.threshold).sum()),
            "by_preset": int((found >= preset).sum()),
        }
        for (name, is_copy), found in scores.items()
    ]
    return Result(facts={"rows": rows, "threshold": audit.threshold})


def planting_jobs(run: Run) -> list[Job]:
    needs = tuple(generation.training_jobs(run.profile.generators[TIDE], run.frames))
    return [
        Job(
            "plant",
            {"test": fold.test.digest, "groups": fold.groups.tolist()},
            partial(plant, fold),
            len(run.frames) / 200,
            needs,
        )
        for fold in patient_folds(run)
        if fold.tested.any()
    ]


def record_planted(run: Run) -> Record:
    results = run.results(planting_jobs(run))
    rows = pd.DataFrame([row for result in results for row in result.facts["rows"]])
    facts = {
        "by_patient": run.frames.has_patients,
        "thresholds": [result.facts["threshold"] for result in results],
    }
    table = rows.groupby(["images", "is_copy"], sort=False, as_index=False).sum()
    return run.record("planted", TIDE, facts=facts, tables={"counts": table})


def closest_pairs(index: CopyIndex, frames: Frames, images: np.ndarray) -> dict[str, np.ndarray]:
    matches = index.match(images)
    closest = np.argsort(-matches.similarity)[:PAIRS]
    return {"Synthetic": images[closest], "Nearest frame": frames.images[matches.nearest[closest]]}


def record_pairs(run: Run) -> Record:
    images = joined(run.results([generation.sampling_job(run, TIDE)])[0])[0]
    spread = images[:: -(-len(images) // SEARCHED)]
    pictures = closest_pairs(CopyIndex.of(run.frames.images), run.frames, spread)
    return run.record("pairs", TIDE, pictures=pictures)
