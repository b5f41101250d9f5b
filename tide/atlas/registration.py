"""Follow the tissue through a video, by masked normalised cross-correlation (Padfield 2012)."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from tide.atlas.filters import band_pass

FINE, COARSE = 1.0, 8.0
AMPLE_OVERLAP, AMPLE_CONFIDENCE = 0.4, 0.4  # with the frame before, these are enough
LEAST_OVERLAP, STANDING_OUT = 0.2, 2.0  # any other match must be this many times its best rival
REPEATED = 0.995  # the correlation from which a frame only repeats the one before
RECENT = 4  # frames that a weak step is tried against
NEW_SCENE, LEAST_SCENES = 0.7, 6
MOST_EXTENT = 6  # frame widths; a longer track goes on in a new piece


@dataclass(frozen=True)
class Track:
    positions: np.ndarray  # [frames, (row, column)]: each frame's corner in its piece's mosaic
    confidence: np.ndarray  # the correlation with the frame that placed it, up to 1; else 0
    pieces: np.ndarray

    def members(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.pieces == piece) for piece in range(self.pieces.max() + 1)]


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


class Step(NamedTuple):
    shift: np.ndarray
    confidence: float
    is_ample: bool
    stands_out: bool


class Matcher:
    """Compares frames that share a field of view."""

    def __init__(self, mask: np.ndarray) -> None:
        reach = 2.05 - LEAST_OVERLAP  # so that no shift in reach wraps round
        self.shape = np.array([fft.next_fast_len(int(reach * n), real=True) for n in mask.shape])
        self.view = fft.rfft2(mask.astype(np.float32), self.shape)
        self.overlap = self.correlate(self.view, self.view) / mask.sum()
        # Chance correlations grow as the overlap shrinks, so they are discounted.
        self.trust = np.sqrt(self.overlap.clip(0)) * (self.overlap >= LEAST_OVERLAP)

    def correlate(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return fft.irfft2(first * second.conj(), self.shape)

    def spectra(self, detail: np.ndarray) -> np.ndarray:
        return fft.rfft2(np.stack([detail, detail**2]), self.shape)

    def around(self, peak: np.ndarray, reach: int) -> tuple[np.ndarray, ...]:
        return np.ix_(*((peak[:, None] + np.arange(-reach, reach + 1)) % self.shape[:, None]))

    def step(self, first: np.ndarray, second: np.ndarray) -> Step:
        """How far the second frame lies from the first, given their `spectra`."""
        energies = self.correlate(first[1], self.view) * self.correlate(self.view, second[1])
        scores = self.correlate(first[0], second[0]) / np.sqrt(energies.clip(1))
        trusted = scores * self.trust
        peak = np.array(np.unravel_index(trusted.argmax(), trusted.shape))
        confidence, height = float(min(scores[*peak], 1)), trusted[*peak]
        trusted[self.around(peak, int(2 * COARSE))] = 0
        is_ample = confidence >= AMPLE_CONFIDENCE and self.overlap[*peak] >= AMPLE_OVERLAP
        whole = (peak + self.shape // 2) % self.shape - self.shape // 2
        shift = whole + summit(scores[self.around(peak, 1)])
        return Step(shift, confidence, is_ample, height > STANDING_OUT * trusted.max())


def register(grey: np.ndarray, mask: np.ndarray) -> Track:
    """Every frame gets a place. One that matches no recent frame starts a new piece."""
    track = Track(np.zeros((len(grey), 2)), np.zeros(len(grey)), np.zeros(len(grey), int))
    if len(grey) == 1:
        return track
    matcher, recent = Matcher(mask), deque[tuple[int, np.ndarray]](maxlen=RECENT)
    for index, spectra in enumerate(map(matcher.spectra, moving_detail(grey, mask))):
        track.pieces[index] = track.pieces.max() + bool(index)
        for earlier, its_spectra in recent:
            shift, confidence, is_ample, stands_out = matcher.step(its_spectra, spectra)
            # Each further try is another chance of a false match, so it has to stand out.
            holds = stands_out or (is_ample and earlier == index - 1)
            position = track.positions[earlier] + shift
            if holds and (abs(position) <= MOST_EXTENT * np.array(mask.shape)).all():
                track.positions[index], track.confidence[index] = position, confidence
                track.pieces[index] = track.pieces[earlier]
                break
        if track.confidence[index] >= REPEATED:
            recent.popleft()
        recent.appendleft((index, spectra))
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
