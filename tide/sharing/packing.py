"""Weights in 8 bits, so that both models that ship fit in the package."""

import numpy as np

SCALE = "/scale"
SMALLEST_PACKED, LEVELS = 4096, 127


def packed(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each row of a layer's matrix has its own scale. All else is kept as it is."""
    kept = dict(arrays)
    for name, x in arrays.items():
        if name.endswith(".weight") and x.size >= SMALLEST_PACKED:
            scale = abs(x).max(tuple(range(1, x.ndim)), keepdims=True) / LEVELS + 1e-12
            kept |= {name: (x / scale).round().astype(np.int8), name + SCALE: scale}
    return kept


def unpacked(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    own = {name: x for name, x in arrays.items() if not name.endswith(SCALE)}
    return own | {
        name: x * arrays[name + SCALE] for name, x in own.items() if name + SCALE in arrays
    }
