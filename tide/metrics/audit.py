"""The copy audit: an index of training frames, and the similarity from which an image is a copy."""

from dataclasses import dataclass

import numpy as np

from tide.metrics.copies import CopyIndex

# Chance levels by the number of frames, from `benchmarks/copy_threshold.py`.
PRESET = {10: 0.44, 30: 0.55, 100: 0.59, 300: 0.64, 1000: 0.66, 5000: 0.69}
LEAST_PATIENTS, LEAST_FRAMES = 5, 30
# One video filed under two patients would raise the chance level to 1, and let copies through.
MOST_THRESHOLD = 0.85
NO_GUARANTEE = (
    "The audit is evidence, not a formal guarantee of privacy. It finds whole frames that were "
    "turned, flipped, blurred or slightly cropped; it can miss parts of frames and featureless "
    "ones."
)


def preset_threshold(frames: int) -> float:
    return float(np.interp(np.log(frames), np.log(list(PRESET)), list(PRESET.values())))


@dataclass(frozen=True, eq=False)
class Audit:
    index: CopyIndex
    threshold: float
    calibrated: bool  # on these frames' own patients; otherwise the threshold is the preset one

    @classmethod
    def of(cls, frames: np.ndarray, patients: np.ndarray | None) -> "Audit":
        index = CopyIndex.of(frames)
        if patients is None or len(set(patients)) < LEAST_PATIENTS or len(frames) < LEAST_FRAMES:
            return cls(index, preset_threshold(len(frames)), False)
        return cls(index, min(MOST_THRESHOLD, index.chance_level(frames, patients)), True)

    def flags(self, images: np.ndarray) -> np.ndarray:
        blocks = self.index.similarity_blocks(images, least=self.threshold)
        return np.concatenate([block.max(1) >= self.threshold for block in blocks])
