"""A procedural stand-in for capsule videos: mucosa with folds, a lumen, bubbles and lesions."""

from collections.abc import Iterator

import numpy as np

from tide.data import reader
from tide.data.frames import ABNORMAL, NORMAL, Frames
from tide.data.listing import Entry

FLESH, BILE = np.array([0.86, 0.52, 0.40]), np.array([0.74, 0.58, 0.28])
INFLAMED, FIBRIN = np.array([0.72, 0.10, 0.12]), np.array([0.95, 0.90, 0.72])


def phantom(
    videos: int = 12, length: int = 16, size: int = 48, seed: int = 0, *, healed: bool = False
) -> Frames:
    """Seeded videos; in two of every three, a lesion is in view for the second half.

    `healed` gives the same frames and labels, with no lesion drawn.
    """
    entries = []
    images: list[np.ndarray] = []
    for video in range(videos):
        onset = length // 2 if video % 3 else length
        for index, image in enumerate(
            film(np.random.default_rng([seed, video]), length, size, length if healed else onset)
        ):
            label = ABNORMAL if index >= onset else NORMAL
            patient = f"phantom-{video:02}"
            entries.append(Entry(f"{label}/{patient}_{index:04}", label, patient, len(images)))
            images.append(image)
    return reader.assemble(entries, np.stack(images), "phantom")


def film(rng: np.random.Generator, length: int, size: int, onset: int) -> Iterator[np.ndarray]:
    axis = np.linspace(-1, 1, size)
    pixel = axis[None, :] + 1j * axis[:, None]  # positions are complex: a turn is a product
    tint = FLESH + rng.uniform(0, 0.8) * (BILE - FLESH) + rng.normal(0, 0.025, 3)
    lumen, lesion = scatter(rng, 2, 0.28)
    bubbles, radii = scatter(rng, 3, 0.45), rng.uniform(0.06, 0.16, 3)
    waves, phases = scatter(rng, 12, 14), rng.uniform(0, 2 * np.pi, 12)
    fold_spacing, spin, drift = rng.uniform(9, 15), rng.normal(0, 0.12), scatter(rng, 1, 0.02)[0]
    for time in range(length):
        at = (pixel + drift * (time - length / 2)) * np.exp(1j * spin * time)
        depth = np.abs(at - lumen)
        folds = np.sin(fold_spacing * depth + 1.5 * np.sin(3 * np.angle(at - lumen)) - 0.4 * time)
        villi = np.sin((at[..., None] * waves).real + phases).mean(-1)
        colour = np.broadcast_to(tint, (size, size, 3))
        if time >= onset:
            colour = blend(colour, INFLAMED, spot(at - lesion + lumen, 0.34))
            colour = blend(colour, FIBRIN, spot(at - lesion + lumen, 0.12))
        light = (1 - 0.85 * spot(at - lumen, 0.3)) * (1 + 0.12 * folds + 0.15 * villi)
        colour = colour * (light * (1 - 0.25 * np.abs(pixel) ** 2))[..., None]
        for centre, radius in zip(bubbles + 0.5 * drift * time, radii, strict=True):
            colour = blend(colour, np.ones(3), 0.4 * spot(np.abs(at - centre) - radius, 0.03))
        in_view = np.abs(pixel.real) + np.abs(pixel.imag) < 1.7
        yield np.round(255 * colour.clip(0, 1) * in_view[..., None]).astype(np.uint8)


def scatter(rng: np.random.Generator, count: int, spread: float) -> np.ndarray:
    return rng.normal(0, spread, count) + 1j * rng.normal(0, spread, count)


def spot(offset: np.ndarray, radius: float) -> np.ndarray:
    return np.exp(-((np.abs(offset) / radius) ** 2))


def blend(base: np.ndarray, colour: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    return base + opacity[..., None] * (colour - base)
