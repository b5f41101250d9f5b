"""Ways to disguise a copy of a frame. Each takes the frame, an unrelated one, and a generator."""

import io
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from PIL.Image import Image as Picture
from scipy import ndimage

UNIT = 96  # lengths are in pixels of a frame this wide
COPY_BLUR = 2
Disguise = Callable[[Picture, Picture, Generator], Picture]


def blur(images: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(images, sigma * images.shape[1] / UNIT, axes=(1, 2))


def recompressed(image: Picture, *_: object) -> Picture:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=30)
    return Image.open(stream)


def cropped(share: float) -> Disguise:
    def crop(image: Picture, _: Picture, rng: Generator) -> Picture:
        left, top = rng.uniform(0, share * image.width, 2)
        side = (1 - share) * image.width
        return image.resize(image.size, box=(left, top, left + side, top + side))

    return crop


def shifted(image: Picture, _: Picture, rng: Generator) -> Picture:
    move = 0.1 * image.width * np.exp(2j * np.pi * rng.random())
    return image.rotate(0, Image.Resampling.BILINEAR, translate=(move.real, move.imag))  # type: ignore[arg-type]


def squashed(image: Picture, other: Picture, _: Generator) -> Picture:
    """The reader keeps the central square of a 4:3 frame, and a generator may squash the whole."""
    wide = other.resize((image.width * 4 // 3, image.height))
    wide.paste(image, (image.width // 6, 0))
    return wide.resize(image.size)


def displaced(image: Picture, by: np.ndarray) -> Picture:
    pixels = np.asarray(image)
    places = np.indices(pixels.shape[:2]) + by
    planes = [ndimage.map_coordinates(pixels[..., c], places, order=1) for c in range(3)]
    return Image.fromarray(np.stack(planes, axis=2))


def warped(image: Picture, _: Picture, rng: Generator) -> Picture:
    """By a smooth field that moves pixels by about 2% of the side."""
    field = ndimage.gaussian_filter(rng.normal(size=(2, *image.size)), image.width / 6, axes=(1, 2))
    return displaced(image, field * 0.02 * image.width / field.std())


def half_pasted(image: Picture, other: Picture, rng: Generator) -> Picture:
    half = np.rot90(np.indices(image.size)[0] < image.width // 2, rng.integers(4))
    return Image.composite(image, other, Image.fromarray(half))


def through_a_lens(image: Picture, *_: object) -> Picture:
    offsets = np.indices(image.size) - (image.width - 1) / 2
    return displaced(image, offsets * 0.2 * ((offsets**2).sum(0) / (image.width / 2) ** 2 - 0.5))


def tilted(image: Picture, _: Picture, rng: Generator) -> Picture:
    x, y = rng.choice([-0.15, 0.15], 2) / image.width
    return image.transform(
        image.size, Image.Transform.PERSPECTIVE, (1, 0, 0, 0, 1, 0, x, y), Image.Resampling.BILINEAR
    )


def boxed(image: Picture, _: Picture, rng: Generator) -> Picture:
    covered, side = image.copy(), image.width // 5
    for left, top in rng.integers(image.width - side, size=(4, 2)).tolist():
        covered.paste((128, 128, 128), (left, top, left + side, top + side))
    return covered


# The audit was taught on, or its settings were chosen with, changes of these kinds.
KNOWN: dict[str, Disguise] = {
    "Flipped": lambda image, *_: ImageOps.mirror(image),
    "Turned by any angle": lambda image, _, rng: image.rotate(
        rng.uniform(0, 360), Image.Resampling.BILINEAR
    ),
    f"Blurred, sigma {COPY_BLUR}": lambda image, *_: Image.fromarray(
        blur(np.asarray(image)[None], COPY_BLUR)[0]
    ),
    "JPEG at quality 30": recompressed,
    "Brightened by a fifth": lambda image, *_: ImageEnhance.Brightness(image).enhance(1.2),
    "Cropped by a tenth": cropped(0.1),
    "Cropped by 30%": cropped(0.3),
    "Shifted by a tenth": shifted,
    "Shrunk to 80%": lambda image, *_: ImageOps.expand(image, image.width // 8).resize(image.size),
    "A 4:3 frame, squashed": squashed,
    "Mildly warped": warped,
    "Half pasted on another frame": half_pasted,
}
# These played no part in making it, and must stay so.
NEW: dict[str, Disguise] = {
    "Through a barrel lens": through_a_lens,
    "Tilted in perspective": tilted,
    "Histogram equalised": lambda image, *_: ImageOps.equalize(image),
    "Posterised to 4 bits": lambda image, *_: ImageOps.posterize(image, 4),
    "Pixelated by 3": lambda image, *_: image.reduce(3).resize(
        image.size, Image.Resampling.NEAREST
    ),
    "Grey, and median filtered": lambda image, *_: (
        image.convert("L").filter(ImageFilter.MedianFilter(5)).convert("RGB")
    ),
    "Under four grey boxes": boxed,
    "Faded by 30% into another frame": lambda image, other, _: Image.blend(image, other, 0.3),
}
DISGUISES = KNOWN | NEW


def disguised(images: np.ndarray, disguise: str, others: np.ndarray) -> np.ndarray:
    rng, change = np.random.default_rng(0), DISGUISES[disguise]
    pairs = ((Image.fromarray(x), Image.fromarray(rng.choice(others))) for x in images)
    return np.stack([np.asarray(change(image, other, rng)) for image, other in pairs])
