"""How closely an image matches a frame, whatever turn, flip, blur or small crop lies between.

Each image becomes angular harmonics on rings of its band-passed log-brightness. Turning an image
only shifts their phases, so one inverse transform gives the correlation at every angle.
"""

import numpy as np
from scipy import fft, ndimage

UNIT = 96  # lengths below are in pixels of a frame this wide
DISC, OUTER_RING, RINGS, ANGLES, HARMONICS = 44, 40, 12, 64, 16
ZOOM, SHIFT = 0.9, 4.2
VIEWS = [(1.0, 0.0, 0.0)] + [(ZOOM, SHIFT * y, SHIFT * x) for y in (-1, 0, 1) for x in (-1, 0, 1)]
CALIBRATION_BLUR, CALIBRATION_FRAMES, CALIBRATION_PERCENTILE = 4, 256, 98


def blur(images: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(images, sigma * images.shape[1] / UNIT, axes=(1, 2))


def band_pass(images: np.ndarray) -> np.ndarray:
    side = images.shape[1]
    axis = (np.arange(side) - (side - 1) / 2) * UNIT / side
    disc = (np.hypot(*np.meshgrid(axis, axis)) <= DISC).astype(np.float32)[None]
    light = np.log(images.astype(np.float32) / 255 + 0.05).mean(-1) * disc
    fine, coarse = (blur(light, sigma) / (blur(disc, sigma) + 1e-6) for sigma in (2, 16))
    return fine - coarse


def harmonics(filtered: np.ndarray, view: tuple[float, float, float] = VIEWS[0]) -> np.ndarray:
    """[n, harmonics, rings]. Harmonic 0 is left out, and the vignette with it."""
    zoom, down, right = view
    side = filtered.shape[1]
    radii = np.linspace(0, OUTER_RING, RINGS + 1)[1:, None]
    points = (
        (zoom * radii * np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES) + right + 1j * down)
        * side
        / UNIT
    )
    where = np.stack([points.imag, points.real]) + (side - 1) / 2
    rings = np.stack([ndimage.map_coordinates(one, where, order=1) for one in filtered]) * np.sqrt(
        radii
    )
    return fft.rfft(rings)[..., 1 : HARMONICS + 1].transpose(0, 2, 1).astype(np.complex64)


class CopyIndex:
    def __init__(self, frames: np.ndarray) -> None:
        self.frames = frames
        filtered = band_pass(frames)
        plain = harmonics(filtered)
        # Real, so that whitening commutes with a flip.
        variances, axes = np.linalg.eigh(np.einsum("nhr,nhs->hrs", plain, plain.conj()).real)
        gains = (variances + 0.1 * variances[:, -1:] + 1e-12) ** -0.5
        self.whitening = (axes * gains[:, None]) @ axes.transpose(0, 2, 1)
        self.views = np.stack(
            [self.signatures(harmonics(filtered, view)) for view in VIEWS], axis=1
        )

    def signatures(self, raw: np.ndarray) -> np.ndarray:
        white = np.einsum("nhr,hrs->nhs", raw, self.whitening)
        return white / (np.linalg.norm(white, axis=(1, 2), keepdims=True) + 1e-12)

    def similarities(self, images: np.ndarray) -> np.ndarray:
        """[images, frames]: the best correlation over views, angles and a flip."""
        stored = np.ascontiguousarray(self.views.reshape(-1, HARMONICS, RINGS).transpose(1, 0, 2))
        phases = np.outer(np.arange(ANGLES), np.arange(1, HARMONICS + 1)) * 2 * np.pi / ANGLES
        turns = np.hstack([np.cos(phases), np.sin(phases)]).astype(np.float32)
        rows = []
        for query in self.signatures(harmonics(band_pass(images))):
            products = stored @ np.stack([query.conj(), query], axis=2)  # [harmonics, views, flip]
            parts = np.concatenate([products.real, products.imag]).reshape(2 * HARMONICS, -1)
            rows.append((turns @ parts).max(0).reshape(len(self.frames), -1).max(1))
        return np.stack(rows)

    def threshold(self, groups: np.ndarray) -> float:
        """What blurred frames score by chance against other groups, such as other patients."""
        probes = slice(None, None, -(-len(self.frames) // CALIBRATION_FRAMES))
        scores = self.similarities(blur(self.frames[probes].astype(np.float32), CALIBRATION_BLUR))
        chance = np.where(groups[probes, None] != groups, scores, 0).max(1)
        return float(np.percentile(chance, CALIBRATION_PERCENTILE))
