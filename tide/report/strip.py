"""The strip of real and synthetic images on the report's first screen."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from tide.names import PHANTOM
from tide.profiles import REAL, SWELL, TIDE, TITLES
from tide.records import Record, of_kind

TILES_OF_A_CLASS = 2
# Where each group's images come from, best first: a kind, its method, and how its rows start.
PLACES = {
    REAL: (("beside", TIDE, "Real"), ("examples", REAL, "")),
    TIDE: (("beside", TIDE, "TIDE"), ("sheet", TIDE, "")),
    SWELL: (("sheet", SWELL, ""),),
}


class Group(NamedTuple):
    title: str
    origin: str
    tiles: list[tuple[str, str]]  # a class, and a PNG in base 64


def encoded(tile: np.ndarray) -> str:
    Image.fromarray(tile).save(stream := io.BytesIO(), "PNG")
    return base64.b64encode(stream.getvalue()).decode()


def group(method: str, record: Record, start: str) -> Group:
    tiles = [
        (title.split()[-1].lower(), encoded(tile))
        for title, row in record.pictures.items()
        if title.startswith(start)
        for tile in row[:TILES_OF_A_CLASS]
    ]
    if method != REAL:
        return Group(f"Synthetic, by {TITLES[method]}", record.origin, tiles)
    return Group("Phantom frames" if record.dataset == PHANTOM else "Real frames", "", tiles)


def strip(records: Sequence[Record], dataset: str) -> list[Group]:
    own = [record for record in records if record.dataset == dataset and record.pictures]
    groups = []
    for method, places in PLACES.items():
        found = [(r, start) for kind, whose, start in places for r in of_kind(own, kind, whose)]
        groups += [group(method, *best) for best in found[:1]]
    return groups
