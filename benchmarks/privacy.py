"""The two guards on what is shared: finding text, and finding copies. Both need `TIDE_DATA`."""

import numpy as np

from benchmarks.lettering import planted
from benchmarks.measure import Row, python, timed
from tide.data import kvasir, see_ai
from tide.data.lettering import mask_of, text_in, text_of
from tide.data.overlays import Overlays
from tide.data.reader import read_frames
from tide.experiments.disguises import disguised
from tide.experiments.planted import spread

COVERED = 0.99  # of a text's ink, for it to count as found
HARD = ("Turned by any angle", "Cropped by 30%", "Half pasted on another frame")
PLANTED = 300
AUDIT = """
import sys, numpy as np
from tide.audit.index import Audit
flags = Audit.of(np.load(sys.argv[1])).flags(np.load(sys.argv[2]))
print(*(f"{part.mean():.1%}" for part in flags[: int(sys.argv[3])].reshape(3, -1)), sep=", ")
"""


def text(inputs):
    sets = {
        "Kvasir-Capsule": kvasir.load(224),
        "SEE-AI test blocks": see_ai.read_parts(224)["test"],
    }
    for name, frames in sets.items():
        rng, frames = np.random.default_rng(0), spread(frames, 1000)
        images, inks = zip(*(planted(frame, rng) for frame in frames.images), strict=True)
        seconds, found = timed(lambda images=images: text_in(images))
        caught = sum(
            mask_of(b, 224)[ink].mean() >= COVERED for b, ink in zip(found, inks, strict=True)
        )
        yield Row(
            f"find text, {len(frames):,} lettered {name} frames", seconds, note=f"{caught} found"
        )
        seconds, found = timed(lambda frames=frames: text_in(frames.images))
        masked = len(Overlays.of(frames, found).found)
        yield Row(
            f"find text, {len(frames):,} clean {name} frames", seconds, note=f"{masked} masked"
        )
    frames = read_frames(folder := inputs.frames(1000))
    yield Row("find text, 1,000 files of 336 px", timed(lambda: text_of(frames, folder))[0])


def blends(frames, count, seed):
    """As many distinct pictures as needed, each the mean of two frames in random poses."""
    rng, made = np.random.default_rng(seed), np.empty((count, *frames.shape[1:]), np.uint8)
    for picture in made:
        first, second = (
            np.rot90(frames[i], rng.integers(4)) for i in rng.integers(len(frames), size=2)
        )
        picture[:] = first // 2 + second // 2
    return made


def audit(inputs):
    parts = {name: frames.images for name, frames in see_ai.read_parts(96).items()}
    sources = parts["test"][:: len(parts["test"]) // PLANTED][:PLANTED]
    copies = np.concatenate([disguised(sources, kind, parts["validation"]) for kind in HARD])
    for count in (5000, 50_000):
        files = inputs.new(".npy"), inputs.new(".npy")
        for file, first, rest in zip(
            files, (sources, copies), ("training", "validation"), strict=True
        ):
            np.save(file, np.concatenate([first, blends(parts[rest], count - len(first), 0)]))
        row = python(f"audit {count:,} against {count:,}", "-c", AUDIT, *files, len(copies))
        yield row._replace(note=f"caught (turned, cropped by 30%, half pasted): {row.note}")


GROUPS = {"text": text, "audit": audit}
