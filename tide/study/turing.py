"""Visual Turing tests: is this image real?"""

import itertools
from functools import partial
from pathlib import Path

import numpy as np

from tide.atomic import refuse_used
from tide.audit.index import Audit
from tide.data.frames import Frames
from tide.data.left_out import lines_for
from tide.data.reader import Source, as_frames
from tide.errors import DataError, TideError
from tide.metrics.answers import MIXED, REAL, SYNTHETIC
from tide.sharing.classes import Names, names_for, with_shared_classes
from tide.study import blinding
from tide.study.kit import Design, Kit, Readers, reader_names, write_study

MOST_IMAGES = 1000
INSTRUCTIONS = (
    "Each image is either a real endoscopy frame or made by a computer. Say which. Any share of "
    "them may be real, and you will not be told whether you were right."
)
Shown = tuple[np.ndarray, dict[str, str]]  # an image, and its entry in the key


def matched_labels(real: Frames, synthetic: Frames, count: int, copies: int) -> list[str]:
    """The classes in turn, while both sets have images of them left."""
    supply = {
        label: min(n, synthetic.class_counts.get(label, 0))
        for label, n in real.class_counts.items()
    }
    turns = itertools.zip_longest(*([label] * n for label, n in supply.items()))
    labels = [label for turn in turns for label in turn if label][:count]
    if len(labels) < count:
        raise DataError(
            f"The study needs {count} real and {count} synthetic images of matching classes, and "
            f"{len(labels)} match. Real: {real.class_counts}. Synthetic, after dropping {copies} "
            f"copies of real frames: {synthetic.class_counts}. Supply more, or lower --count."
        )
    return labels


def chosen(frames: Frames, labels: list[str], rng: np.random.Generator) -> Frames:
    """An image of each label, in their order."""
    pools = {
        label: iter(blinding.shuffled_without_twins(frames, label, labels.count(label), rng))
        for label in sorted(set(labels))
    }
    return frames[np.array([next(pools[label]) for label in labels])]


def entries(frames: Frames, truth: str) -> list[Shown]:
    rows = zip(frames.images, frames.labels.tolist(), frames.names.tolist(), strict=True)
    return [(image, {"truth": truth, "label": label, "path": name}) for image, label, name in rows]


def deal(tests: dict[str, list[Shown]], rng: np.random.Generator) -> Kit:
    kit = Kit()
    for part, test in enumerate(rng.permutation(list(tests)).tolist(), start=1):
        for index in rng.permutation(len(tests[test])):
            image, entry = tests[test][index]
            case = kit.place(len(kit.items), partial(blinding.uniform_picture, image))
            heading = f"Part {part} of {len(tests)}" if len(tests) > 1 else ""
            kit.screens.append(
                {"heading": heading, "question": "Real or synthetic?", "asked": [case]}
            )
            kit.items.append({"test": test, **entry})
    return kit


def make_turing(
    real: Source,
    synthetic: Source,
    out: str | Path,
    readers: Readers = 3,
    count: int = 110,
    three_tests: bool = False,
    size: int | None = None,
    seed: int | None = None,
    names: Names | None = None,
) -> str:
    """One mixed test of `count` images; with `three_tests`, also half that of each kind alone."""
    people, out = reader_names(readers), refuse_used(Path(out))
    if count % 2 or not 2 <= count <= MOST_IMAGES:
        raise TideError(f"Expected an even count from 2 to {MOST_IMAGES}, got {count}.")
    largest = blinding.common_size(real, synthetic)
    if not 32 <= (size := size or largest) <= largest:
        raise TideError(
            f"Expected a size from 32 to {largest} px, which both sets have, got {size}."
        )
    theirs = as_frames(real, size)
    (theirs, ours), _ = with_shared_classes(
        names_for(theirs, names), theirs, as_frames(synthetic, size)
    )
    is_copy = Audit.of(theirs.images).flags(ours.images)
    outside, copies = blinding.outside_either(theirs, ours), int(is_copy.sum())
    rng, half, ours = np.random.default_rng(seed), count // 2, ours[~is_copy]
    labels = matched_labels(theirs, ours, count if three_tests else half, copies)
    picked = [chosen(frames, labels, rng) for frames in (theirs, ours)]
    hidden, masked = blinding.blinded(picked, (real, synthetic), outside)
    shown = {REAL: entries(hidden[0], REAL), SYNTHETIC: entries(hidden[1], SYNTHETIC)}
    tests = {MIXED: shown[REAL][:half] + shown[SYNTHETIC][:half]}
    tests |= {kind: images[half:] for kind, images in shown.items() if three_tests}
    held = f"Each kit holds {len(labels)} real frames."
    design = Design(
        "turing",
        "Real or synthetic?",
        INSTRUCTIONS,
        ["Real", "Synthetic"],
        held,
        partial(deal, tests),
        lambda: masked,
        {"size": size},
    )
    skipped = lines_for([*theirs.skipped, *ours.skipped])
    return "\n".join(
        [
            *skipped,
            f"Images are {size} px. Synthetic images dropped as copies: {copies}.",
            write_study(design, out, people, rng),
        ]
    )
