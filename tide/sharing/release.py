"""Make the weights that ship, from the reference run: `python -m tide.sharing.release`."""

import itertools
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from tide.audit.index import Audit
from tide.data.frames import CLASSES, Frames
from tide.errors import TideError
from tide.experiments.generation import trained
from tide.experiments.run import open_run
from tide.experiments.store import Result
from tide.names import KVASIR
from tide.profiles import LAPTOP, SWELL
from tide.sharing.model import Card, open_model
from tide.sharing.stream import Stream

AUDITED = 10_000
TERMS = (
    "Trained on 955 frames of Kvasir-Capsule (Smedsrud et al. 2021, Scientific Data 8, 142), which "
    "is under CC BY 4.0. Credit it when you use these images. Its owners ask for their permission "
    "before commercial use."
)


def release() -> Card:
    run, model = open_run(LAPTOP.name), open_model()
    if run.dataset.name != KVASIR:
        raise TideError("\n".join(run.notices))
    (result,) = trained(run, SWELL)
    halved = {
        k: v.astype(np.float16) if v.dtype == np.float32 else v for k, v in result.arrays.items()
    }
    model.slot("weights-0").save(Result(halved))
    frames, classes = run.frames, {label: run.frames.class_counts[label] for label in CLASSES}
    model.save_card(
        Card(SWELL, LAPTOP.generators[SWELL], frames.size, classes, frames.patient_count, 0, 0)
    )
    return audit_release(frames)


def audit_release(frames: Frames) -> Card:
    """Count the copies among the shipped weights' images, for their datasheet."""
    model = open_model()
    drawn = tqdm(itertools.islice(Stream(model, seed=0).images(), AUDITED), "Drawing", AUDITED)
    flags = Audit.of(frames.images).flags(np.stack([image for _, image in drawn]))
    card = replace(
        model.card, release={"audited": len(flags), "flagged": int(flags.sum()), "terms": TERMS}
    )
    model.save_card(card)
    return card


if __name__ == "__main__":
    print(release())
