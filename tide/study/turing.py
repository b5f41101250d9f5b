"""Visual Turing tests: is this image real?"""

import itertools
from functools import partial
from pathlib import Path

import numpy as np

from tide.atomic import refuse_used
from tide.data.frames import Frames
from tide.data.reader import as_frames
from tide.errors import DataError, TideError
from tide.sharing.comparison import Source, with_shared_classes
from tide.study import blinding
from tide.study.kit import Design, Kit, Readers, reader_names, write_study

REAL, SYNTHETIC, MIXED = "real", "synthetic", "mixed"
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


def chosen(frames: Frames, labels: list[str], truth: str, rng: np.random.Generator) -> list[Shown]:
    pools = {
        label: blinding.shuffled_without_twins(frames.of_class(label), labels.count(label), rng)
        for label in sorted(set(labels))
    }
    supply = {
        label: zip(pool.images, pool.names.tolist(), strict=True) for label, pool in pools.items()
    }
    picks = ((label, *next(supply[label])) for label in labels)
    return [(image, {"truth": truth, "label": label, "path": name}) for label, image, name in picks]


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
) -> str:
    """One mixed test of `count` images; with `three_tests`, also half that of each kind alone."""
    names, out = reader_names(readers), refuse_used(Path(out))
    if count % 2 or not 2 <= count <= MOST_IMAGES:
        raise TideError(f"Expected an even count from 2 to {MOST_IMAGES}, got {count}.")
    largest = blinding.common_size(real, synthetic)
    if not 32 <= (size := size or largest) <= largest:
        raise TideError(
            f"Expected a size from 32 to {largest} px, which both sets have, got {size}."
        )
    frames = with_shared_classes(as_frames(real, size), as_frames(synthetic, size))
    theirs, ours, copies = blinding.blinded(*frames)
    rng, half = np.random.default_rng(seed), count // 2
    labels = matched_labels(theirs, ours, count if three_tests else half, copies)
    shown = {
        REAL: chosen(theirs, labels, REAL, rng),
        SYNTHETIC: chosen(ours, labels, SYNTHETIC, rng),
    }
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
        {"size": size},
    )
    skipped = [*map(str, theirs.skipped), *map(str, ours.skipped)]
    return "\n".join(
        [
            *skipped,
            f"Images are {size} px. Synthetic images dropped as copies: {copies}.",
            write_study(design, out, names, rng),
        ]
    )
