"""Phantom frames with grain, as 336 px JPEGs. No setting was chosen on them."""

import itertools
from functools import cached_property

import numpy as np
from PIL import Image

from tide.data.phantom import phantom

SIDE, DISTINCT, VIEWS = 336, 10_000, 20


class Inputs:
    def __init__(self, scratch):
        self.scratch, self.numbers = scratch, itertools.count()

    def new(self, suffix=""):
        return self.scratch / f"out-{next(self.numbers)}{suffix}"

    @cached_property
    def pool(self):
        """Each scene, drifting a pixel at a time."""
        canvas, scenes, written = SIDE + VIEWS, phantom(DISTINCT // VIEWS // 2, 2, seed=7), []
        grain = np.random.default_rng(0).normal(0, 4, (canvas, canvas, 1))
        for number, (scene, label) in enumerate(zip(scenes.images, scenes.labels, strict=True)):
            large = np.asarray(Image.fromarray(scene).resize((canvas, canvas))) + grain
            image = Image.fromarray(large.clip(0, 255).astype(np.uint8))
            for shift in range(VIEWS):
                written.append((self.scratch / f"{len(written)}.jpg", label, number % 25))
                image.crop((shift, 0, shift + SIDE, SIDE)).save(written[-1][0], quality=90)
        return written

    def frames(self, count, offset=0):
        """A folder of `class/patient/frame.jpg`. Past 10,000, the pictures repeat."""
        folder = self.scratch / f"frames-{count}-{offset}"
        if not folder.exists():
            for index in range(count):
                source, label, patient = self.pool[
                    (offset + index * max(1, DISTINCT // count)) % DISTINCT
                ]
                (folder / label / f"p{patient}").mkdir(parents=True, exist_ok=True)
                (folder / label / f"p{patient}" / f"{index}.jpg").hardlink_to(source)
        return folder
