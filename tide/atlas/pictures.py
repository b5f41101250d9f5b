"""A case as a picture: its mosaic, its disks, and its visual words."""

import io
import textwrap
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from tide.atlas import mosaic, sift, words
from tide.atlas.cases import LUMA, SIDE, Case
from tide.atlas.registration import register

OPACITY, SHEET_COLUMNS, RING = 0.45, 5, SIDE // 8


def largest_piece(case: Case) -> mosaic.Piece:
    if len(case.frames) == 1:
        return mosaic.Piece(case.frames[0], case.in_view)
    fused = mosaic.pieces(case, register(case.grey(), case.in_view))
    return max(fused, key=lambda piece: piece.covered.sum())


def tile(picture: np.ndarray, side: int = SIDE) -> np.ndarray:
    return np.asarray(ImageOps.pad(Image.fromarray(picture), (side, side)))


def word_colours(vocabulary: np.ndarray) -> np.ndarray:
    """The three main axes of one scale's words, so that like words get like colours."""
    axes = np.linalg.svd(vocabulary - vocabulary.mean(0), full_matrices=False)[0][:, :3]
    return 255 * axes.argsort(0).argsort(0) / len(axes)


def with_words(piece: mosaic.Piece, vocabulary: np.ndarray, level: int = 1) -> np.ndarray:
    centres, descriptors = words.dense_sift(piece.picture @ LUMA, piece.covered)[level]
    numbers = np.zeros(piece.covered.shape, int)
    numbers[tuple(centres.T)] = 1 + words.nearest_words(descriptors, vocabulary[level])
    numbers = ndimage.maximum_filter(numbers, sift.STEP)
    tinted = (1 - OPACITY) * piece.picture + OPACITY * word_colours(vocabulary[level])[numbers - 1]
    return np.where(numbers[..., None] > 0, tinted, piece.picture).astype(np.uint8)


def with_disks(piece: mosaic.Piece) -> np.ndarray:
    """Every centre, and a few disks of each scale."""
    image = Image.fromarray(piece.picture)
    pen = ImageDraw.Draw(image)
    for scale, colour in zip(sift.SCALES, ("yellow", "cyan"), strict=True):
        centres = sift.grid(piece.covered, scale)[:, ::-1]
        pen.point(centres.ravel().tolist(), "yellow")
        for centre in centres[len(centres) * scale // 3 :][:3]:
            pen.circle(centre.tolist(), sift.radius(scale), outline=colour)
    return np.asarray(image)


def ringed(picture: np.ndarray, place: np.ndarray) -> np.ndarray:
    """At twice the size. `place` is the ring's row and column, each from 0 to 1."""
    image = Image.fromarray(picture).resize((2 * picture.shape[1], 2 * len(picture)))
    for colour, radius, width in (("black", 2 * RING + 2, 9), ("cyan", 2 * RING, 5)):
        ImageDraw.Draw(image).circle(
            (place[::-1] * image.size).tolist(), radius, None, colour, width
        )
    return tile(np.asarray(image), 2 * SIDE)


def neighbours_sheet(
    heading: str, pairs: Sequence[tuple[np.ndarray, np.ndarray]], titles: Sequence[str]
) -> bytes:
    """A PNG with the query above each of its neighbours."""
    from matplotlib.figure import Figure  # slow to import, and most queries do not need it

    columns = min(len(pairs), SHEET_COLUMNS)
    rows = -(-len(pairs) // columns)
    figure = Figure((2.3 * max(columns, 3), 5.4 * rows + 0.8), layout="constrained")
    lines = (textwrap.fill(line, 28 * max(columns, 3)) for line in heading.splitlines())
    figure.suptitle("\n".join(lines), fontsize=10, parse_math=False)
    for place, (pair, title) in enumerate(zip(pairs, titles, strict=True), start=1):
        axes = figure.add_subplot(rows, columns, place, frame_on=False, xticks=[], yticks=[])
        axes.imshow(np.vstack([pair[0], np.full_like(pair[0][:12], 255), pair[1]]))
        wrapped = "\n".join(textwrap.fill(line, 28) for line in title.splitlines())
        axes.set_xlabel(wrapped, fontsize=9, parse_math=False)
    figure.savefig(stream := io.BytesIO(), format="png", dpi=100, bbox_inches="tight")
    return stream.getvalue()
