"""The chance levels behind the audit's preset threshold: the higher of the sets, at each size.

python benchmarks/copy_threshold.py KVASIR_FOLDER SEE_AI_FOLDER
"""

import sys

import numpy as np

from tide.data.folds import separate_groups
from tide.data.reader import read_frames
from tide.metrics.audit import PRESET
from tide.metrics.copies import CopyIndex


def chance_level(frames, count, seed):
    drawn = frames[np.random.default_rng(seed).permutation(len(frames))[:count]]
    return CopyIndex.of(drawn.images).chance_level(drawn.images, separate_groups(drawn))


sets = [read_frames(folder) for folder in sys.argv[1:]]
for count in PRESET:
    levels = [
        np.mean([chance_level(frames, count, seed) for seed in range(3)])
        for frames in sets
        if len(frames) > 0.9 * count
    ]
    print(f"{count}: {max(levels):.2f}")
