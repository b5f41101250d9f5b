"""The border that a camera puts around every frame, taken off and put back."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn


def tissue_mask(frames: np.ndarray) -> np.ndarray:
    """[h, w]: the pixels that vary between frames, less the rim where they fade to the border."""
    grey = frames.mean(1)
    mean, spread = grey.mean(0) + 0.02, grey.std(0)
    inside = (spread > 0.25 * np.median(spread)) & (mean > 0.86 * ndimage.maximum_filter(mean, 3))
    pieces, _ = ndimage.label(inside)
    sizes = np.bincount(pieces.ravel(), weights=inside.ravel())
    # A masked overlay is a hole that never varies, and may cut the tissue in two.
    tissue = ndimage.binary_fill_holes(sizes[pieces] > 0.02 * inside.size) & (spread > 0)
    return tissue if tissue.mean() > 0.25 else np.ones_like(inside)


class FieldOfView(nn.Module):
    """With tissue mirrored over the border, frames can be turned, and no edge has to be learned."""

    source: Tensor
    gain: Tensor
    offset: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("source", torch.arange(size * size))
        self.register_buffer("gain", torch.ones(1, size, size))
        self.register_buffer("offset", torch.zeros(3, size, size))

    def fit(self, frames: Tensor) -> None:
        inside = tissue_mask(frames.numpy())
        nearest = ndimage.distance_transform_edt(
            ~inside, return_distances=False, return_indices=True
        )
        mirrored = (2 * nearest - np.indices(inside.shape)).clip(0, len(inside) - 1)
        source = np.where(inside[tuple(mirrored)], mirrored, nearest)
        self.source.copy_(torch.tensor(np.ravel_multi_index(source, inside.shape)).flatten())
        filled = self.fill(frames)
        centred, filled_centred = frames - frames.mean(0), filled - filled.mean(0)
        gain = (centred * filled_centred).mean((0, 1)) / (
            filled_centred.square().mean((0, 1)) + 1e-8
        )
        self.gain.copy_(gain.clamp(0, 1))
        self.offset.copy_((frames - self.gain * filled).mean(0))

    def fill(self, frames: Tensor) -> Tensor:
        pixels = frames.permute(0, 2, 3, 1)
        return pixels.flatten(1, 2)[:, self.source].view(pixels.shape).permute(0, 3, 1, 2)

    def frame(self, tissue: Tensor) -> Tensor:
        return self.gain * tissue + self.offset
