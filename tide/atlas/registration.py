"""Follow the tissue through a video, by masked normalised cross-correlation (Padfield 2012)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import fft

from tide.atlas.filters import band_pass

FINE, COARSE = 1.0, 8.0
LEAST_OVERLAP, LEAST_CONFIDENCE = 0.4, 0.4
NEW_SCENE, LEAST_SCENES = 0.7, 6
MOST_EXTENT = 6  # frame widths; a longer track goes on in a new piece


@dataclass(frozen=True)
class Track:
    positions: np.ndarray  # [frames, (row, column)]: each frame's corner in its piece's mosaic
    confidence: np.ndarray  # the correlation with the frame before, up to 1; 0 for the first
    pieces: np.ndarray

    def members(self) -> list[np.ndarray]:
        return np.split(np.arange(len(self.pieces)), np.flatnonzero(np.diff(self.pieces)) + 1)


def moving_detail(grey: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Band-passed frames, less whatever unlike scenes share, such as a blemish on the probe."""
    detail = band_pass(grey, mask, FINE, COARSE)
    lengths, scenes = np.linalg.norm(detail, axis=(1, 2)) + 1e-6, [0]
    for index, frame in enumerate(detail):
        if np.vdot(frame, detail[scenes[-1]]) < NEW_SCENE * lengths[index] * lengths[scenes[-1]]:
            scenes.append(index)
    if len(scenes) >= LEAST_SCENES:
        textured = lengths > 0.1 * np.median(lengths)  # a blank frame must stay blank
        detail[textured] -= np.median(detail[scenes[:: -(-len(scenes) // 32)]], axis=0)
    return detail


def summit(around: np.ndarray) -> np.ndarray:
    """Of the quadratic through a 3x3 patch; a parabola an axis is off on a slanted ridge."""
    slope = np.array([around[2, 1] - around[0, 1], around[1, 2] - around[1, 0]]) / 2
    twist = np.diff(np.diff(around[::2, ::2], axis=0)).item() / 4
    down, across = (np.diff(line, 2).item() for line in (around[:, 1], around[1]))
    if down >= 0 or down * across <= twist**2:
        return np.zeros(2)
    return np.linalg.solve([[down, twist], [twist, across]], -slope).clip(-1, 1)


def steps(detail: np.ndarray, mask: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """How far each frame lies from the one before, and the correlation there."""
    shape = np.array([fft.next_fast_len(int(1.6 * n), real=True) for n in mask.shape])

    def correlate(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return fft.irfft2(first * second.conj(), shape)

    view = fft.rfft2(mask.astype(np.float32), shape)
    overlap = correlate(view, view) / mask.sum()
    # Chance correlations grow as the overlap shrinks, so they are discounted in choosing the peak.
    trust = np.sqrt(overlap.clip(0)) * (overlap >= LEAST_OVERLAP)
    spectra = (fft.rfft2(np.stack([frame, frame**2]), shape) for frame in detail)
    for (first, first_energy), (second, second_energy) in pairwise(spectra):
        energies = correlate(first_energy, view) * correlate(view, second_energy)
        scores = correlate(first, second) / np.sqrt(energies.clip(1))
        peak = np.array(np.unravel_index((scores * trust).argmax(), scores.shape))
        around = scores[np.ix_(*((peak[:, None] + [-1, 0, 1]) % shape[:, None]))]
        shift = (peak + shape // 2) % shape - shape // 2 + summit(around)
        yield shift, float(min(around[1, 1], 1))


def register(grey: np.ndarray, mask: np.ndarray) -> Track:
    """Every frame gets a place. One that cannot be matched starts a new piece."""
    track = Track(np.zeros((len(grey), 2)), np.zeros(len(grey)), np.zeros(len(grey), int))
    if len(grey) > 1:
        for index, (shift, confidence) in enumerate(
            steps(moving_detail(grey, mask), mask), start=1
        ):
            position = track.positions[index - 1] + shift
            lost = confidence < LEAST_CONFIDENCE or abs(position).max() > MOST_EXTENT * len(mask)
            track.positions[index], track.confidence[index] = 0 if lost else position, confidence
            track.pieces[index] = track.pieces[index - 1] + lost
    for members in track.members():
        track.positions[members] -= track.positions[members].min(0)
    return track


def coverage(positions: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """How many of a piece's frames show each point of its mosaic."""
    corners = positions.round().astype(int)
    counts = np.zeros(corners.max(0) + mask.shape, np.int16)
    for top, left in corners:
        counts[top : top + mask.shape[0], left : left + mask.shape[1]] += mask
    return counts
