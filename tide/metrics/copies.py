"""How closely an image matches a frame, whatever turn, flip, blur or small crop lies between.

Each image becomes angular harmonics on rings of its band-passed log-brightness. Turning an image
only shifts their phases, so one inverse transform gives the correlation at every angle.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from scipy import fft, ndimage, sparse

UNIT = 96  # lengths below are in pixels of a frame this wide
DISC, OUTER_RING, RINGS, ANGLES, HARMONICS = 44, 40, 12, 64, 16
ZOOM, SHIFT = 0.9, 3.2  # such a crop's centre lies within 4.8, so no view is over 1.6 off
VIEWS = [(1.0, 0.0, 0.0)] + [(ZOOM, SHIFT * y, SHIFT * x) for y in (-1, 0, 1) for x in (-1, 0, 1)]
CALIBRATION_BLUR, CALIBRATION_FRAMES, CALIBRATION_PERCENTILE = 4, 256, 98
IMAGE_BLOCK, FRAME_BLOCK = 32, 32  # small enough to stay in the processor's cache
ROUNDING = 1e-4


class Matches(NamedTuple):
    nearest: np.ndarray  # for each image, the frame that it is most like
    similarity: np.ndarray  # and how much, up to 1
    exposure: np.ndarray  # for each frame, its similarity to the image most like it


@cache
def blur_matrix(side: int, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter1d(np.eye(side, dtype=np.float32), sigma * side / UNIT, axis=0)


def blur(images: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(images, sigma * images.shape[1] / UNIT, axes=(1, 2))


def band_pass(images: np.ndarray) -> np.ndarray:
    side = images.shape[1]
    axis = (np.arange(side) - (side - 1) / 2) * UNIT / side
    disc = (np.hypot(*np.meshgrid(axis, axis)) <= DISC).astype(np.float32)
    light = np.log(images.astype(np.float32) / 255 + 0.05) @ np.full(3, 1 / 3, np.float32) * disc
    fine, coarse = (
        (m @ light @ m.T) / (m @ disc @ m.T + 1e-6) for m in (blur_matrix(side, s) for s in (2, 16))
    )
    return fine - coarse


@cache
def ring_sampler(side: int, views: int) -> sparse.csr_array:
    """Bilinear reading of each view's rings, weighted by the root of the radius."""
    zoom, down, right = np.array(VIEWS[:views]).T[:, :, None, None]
    radii = np.linspace(0, OUTER_RING, RINGS + 1)[1:, None]
    points = zoom * radii * np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES) + right + 1j * down
    y, x = (part.ravel() * side / UNIT + (side - 1) / 2 for part in (points.imag, points.real))
    rows, columns = y.astype(int) + np.c_[[0, 0, 1, 1]], x.astype(int) + np.c_[[0, 1, 0, 1]]
    weights = (1 - abs(y - rows)) * (1 - abs(x - columns))
    weights *= np.broadcast_to(np.sqrt(radii), points.shape).ravel()
    places = np.tile(np.arange(points.size), 4), (rows * side + columns).ravel()
    return sparse.csr_array((weights.ravel(), places), (points.size, side**2), np.float32)


def harmonics(images: np.ndarray, views: int) -> np.ndarray:
    """[n, views, harmonics, rings]. Harmonic 0 is left out, and the vignette with it."""
    found = np.empty((len(images), views, HARMONICS, RINGS), np.complex64)
    for start in range(0, len(images), IMAGE_BLOCK):
        filtered = band_pass(images[start : start + IMAGE_BLOCK])
        rings = filtered.reshape(len(filtered), -1) @ ring_sampler(images.shape[1], views).T
        spectra = fft.rfft(rings.reshape(-1, views, RINGS, ANGLES))[..., 1 : HARMONICS + 1]
        found[start : start + IMAGE_BLOCK] = spectra.swapaxes(2, 3)
    return found


def whiten(raw: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """In place, since a large index should be held only once."""
    for block in np.array_split(raw, len(raw) // 256 + 1):
        white = (block.transpose(2, 0, 1, 3) @ whitening[:, None]).transpose(1, 2, 0, 3)
        block[:] = white / (np.linalg.norm(white, axis=(2, 3), keepdims=True) + 1e-12)
    return raw


def planes(signatures: np.ndarray) -> torch.Tensor:
    """[harmonics, signatures, the rings' real and imaginary parts]."""
    flat = torch.from_numpy(signatures).flatten(0, -3)
    return torch.view_as_real(flat).flatten(2).transpose(0, 1)


@cache
def waves() -> tuple[torch.Tensor, torch.Tensor]:
    """Angles a and -a share their cosine and sine terms, so half a turn is enough."""
    phases = torch.outer(torch.arange(ANGLES // 2 + 1), torch.arange(1, HARMONICS + 1))
    angles = phases * 2 * np.pi / ANGLES
    return angles.cos(), angles.sin()


def peaks(real: torch.Tensor, imaginary: torch.Tensor, least: float = 0) -> torch.Tensor:
    """From [harmonics, pairs], each pair's best over all angles; 0 if it cannot reach `least`."""
    if not least:
        cosines, sines = waves()
        return (cosines @ real).add_((sines @ imaginary).abs_()).amax(0)
    # No angle does better than every harmonic at its own best one.
    bound = (real * real).addcmul_(imaginary, imaginary).sqrt_().sum(0)
    near = torch.from_numpy(np.flatnonzero(bound.numpy() > least - ROUNDING))
    return bound.zero_().index_copy_(0, near, peaks(real[:, near], imaginary[:, near]))


@dataclass(frozen=True, eq=False)
class CopyIndex:
    whitening: np.ndarray  # [harmonics, rings, rings]; real, so that it commutes with a flip
    views: np.ndarray  # [frames, views, harmonics, rings], each of unit length

    @classmethod
    def of(cls, frames: np.ndarray) -> "CopyIndex":
        raw = harmonics(frames, len(VIEWS))
        plain = raw[:, 0].transpose(1, 2, 0)
        variances, axes = np.linalg.eigh((plain @ plain.conj().transpose(0, 2, 1)).real)
        gains = (variances + 0.1 * variances[:, -1:] + 1e-12) ** -0.5
        whitening = (axes * gains[:, None]) @ axes.transpose(0, 2, 1)
        return cls(whitening, whiten(raw, whitening))

    def over(self, frames: np.ndarray) -> "CopyIndex":
        """Other frames under the same whitening, so that their similarities can be compared."""
        return replace(self, views=whiten(harmonics(frames, len(VIEWS)), self.whitening))

    def similarity_blocks(self, images: np.ndarray, least: float = 0) -> Iterator[np.ndarray]:
        """[some images, frames]: the best correlation over views, angles and a flip.

        Values under `least` may come out lower than they are, which halves the work.
        """
        stored = planes(self.views).split(FRAME_BLOCK * len(VIEWS), dim=1)
        for start in range(0, len(images), IMAGE_BLOCK):
            plain = whiten(harmonics(images[start : start + IMAGE_BLOCK], 1), self.whitening)
            flips = np.concatenate([plain, plain.conj()])
            level, turned = planes(flips).contiguous(), planes(1j * flips).contiguous()
            # Filled in place: small results left among large temporaries would fragment the heap.
            best = torch.empty(len(plain), len(self.views))
            for block, columns in zip(stored, best.split(FRAME_BLOCK, dim=1), strict=True):
                found = peaks((level @ block.mT).flatten(1), (turned @ block.mT).flatten(1), least)
                columns.copy_(found.view(2, len(plain), -1, len(VIEWS)).amax((0, 3)))
            yield best.numpy()

    def similarities(self, images: np.ndarray) -> np.ndarray:
        return np.concatenate(list(self.similarity_blocks(images)))

    def match(self, images: np.ndarray) -> Matches:
        nearest, similarity, exposure = [], [], np.zeros(len(self.views), np.float32)
        for block in self.similarity_blocks(images):
            nearest.append(block.argmax(1))
            similarity.append(block.max(1))
            exposure = np.maximum(exposure, block.max(0))
        return Matches(np.concatenate(nearest), np.concatenate(similarity), exposure)

    def chance_level(self, frames: np.ndarray, groups: np.ndarray) -> float:
        """What the indexed frames, blurred, score against other groups, such as other patients."""
        probes = slice(None, None, -(-len(frames) // CALIBRATION_FRAMES))
        scores = self.similarities(blur(frames[probes].astype(np.float32), CALIBRATION_BLUR))
        chance = np.where(groups[probes, None] != groups, scores, 0).max(1)
        return float(np.percentile(chance, CALIBRATION_PERCENTILE))
