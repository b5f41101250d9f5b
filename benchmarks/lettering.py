"""Text planted on frames, as a recorder might burn it in."""

import io
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif", "STIXGeneral")
LEAST_CONTRAST = 60  # grey levels between the ink and nine tenths of what is under it


def wording(rng: np.random.Generator) -> str:
    def letters(least: int, most: int, of: str = "ABCDEFGHIKLMNOPRSTUVWZ") -> str:
        return "".join(rng.choice(list(of), rng.integers(least, most + 1)))

    name, number = letters(4, 8), letters(6, 8, "0123456789")
    born = f"{rng.integers(1930, 2020)}-{rng.integers(1, 13):02}-{rng.integers(1, 29):02}"
    choices = [name, f"{name.title()} {letters(3, 6).title()}", f"ID {number}", number, born]
    return choices[rng.integers(len(choices))]


def ink(side: int, rng: np.random.Generator) -> np.ndarray | None:
    """Its opacity, at any angle and place, 10 to 26 px high in a frame of 224."""
    file = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{rng.choice(FONTS)}.ttf")
    font, text = ImageFont.truetype(file, rng.uniform(10, 26) * side / 224), wording(rng)
    layer = Image.new("L", (2 * side, 2 * side))
    ImageDraw.Draw(layer).text((side, side), text, 255, font, anchor="mm")
    angle = rng.uniform(0, 360) if rng.random() < 0.5 else 90 * rng.integers(4)
    layer = layer.rotate(angle, Image.Resampling.BICUBIC)
    layer = layer.crop(layer.getbbox())
    if max(layer.size) > side:
        return None
    sheet = Image.new("L", (side, side))
    sheet.paste(layer, [int(rng.integers(side - length + 1)) for length in layer.size])
    return np.asarray(sheet) / 255


def planted(frame: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The frame with legible text of any colour, saved as a JPEG, and where the ink is."""
    while True:
        opacity, colour = ink(len(frame), rng), rng.integers(256, size=3)
        colour = (colour, colour, [255] * 3, [0] * 3)[rng.integers(4)]
        if opacity is None or opacity.max() <= 0.5:
            continue
        contrast = abs((frame[opacity > 0.5] - np.array(colour, float)) @ [0.299, 0.587, 0.114])
        if np.percentile(contrast, 10) >= LEAST_CONTRAST:
            break
    written, saved = frame + opacity[..., None] * (np.array(colour, float) - frame), io.BytesIO()
    Image.fromarray(written.round().astype(np.uint8)).save(saved, "JPEG", quality=90)
    return np.asarray(Image.open(saved)), opacity > 0.5
