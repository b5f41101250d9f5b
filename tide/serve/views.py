"""What the page's buttons do. Pictures travel inside the HTML, so no file is served for them."""

import io
import itertools
import shutil
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from tide.atlas import pictures
from tide.atlas.atlas import Atlas
from tide.atlas.cases import Case, read_case
from tide.data.decode import encode_png
from tide.errors import TideError
from tide.names import DENSE_SIFT
from tide.report.atlas_pictures import star
from tide.sharing.generating import generate
from tide.sharing.model import Model
from tide.sharing.stream import Stream
from tide.study.kit import data_uri
from tide.templates import render

GRID, WALK, MOST_DOWNLOADED, MOST_NEIGHBOURS = 16, 8, 1000, 10


def png(image: np.ndarray) -> str:
    return data_uri(encode_png(image), "png")


def whole(value: float | None, name: str, least: int, most: int) -> int:
    if value is None or value != int(value) or not least <= value <= most:
        raise TideError(f"{name} must be a whole number from {least:,} to {most:,}.")
    return int(value)


def class_choices(model: Model) -> list[tuple[str, str]]:
    """Each class's line in the menu, and its shared name. Thin classes come last, and say so."""
    thin = {label: support.thin for label, support in model.support.items()}
    ordered = sorted(model.names().items(), key=lambda pair: bool(thin.get(pair[0])))
    return [(f"{name} ({thin[c]})" if thin.get(c) else name, name) for c, name in ordered]


def stream_of(model: Model, label: str, seed: float | None) -> Stream:
    return Stream(model, whole(seed, "The seed", 0, 2**31), [label])


def grid(model: Model, label: str, seed: float | None) -> str:
    drawn = itertools.islice(stream_of(model, label, seed).images(), GRID)
    return render(
        "tide.serve", "grid.html", tiles=[(png(image), n) for n, (_, image) in enumerate(drawn, 1)]
    )


def walk(
    model: Model, label: str, seed: float | None, first: float | None, last: float | None
) -> str:
    """Along an arc, since a straight line between two noises is too quiet in its middle."""
    stream, ends = (
        stream_of(model, label, seed),
        [whole(n, "A sample", 1, GRID) - 1 for n in (first, last)],
    )
    list(itertools.islice(stream.images(), max(ends) + 1))
    start, end = (stream.noise(label, stream.kept[label][n]) for n in ends)
    angles = np.linspace(0, np.pi / 2 * (ends[0] != ends[1]), WALK)[:, None]
    images, faults = stream.screened(label, np.cos(angles) * start + np.sin(angles) * end)
    tiles = [
        (None, f"Withheld: {fault}") if fault else (png(x), "")
        for x, fault in zip(images, faults, strict=True)
    ]
    return render("tide.serve", "grid.html", tiles=tiles)


def download(
    model: Model, scratch: Path, label: str | None, seed: float | None, count: float | None
) -> str:
    count, seed = (
        whole(count, "The number of images", 1, MOST_DOWNLOADED),
        whole(seed, "The seed", 0, 2**31),
    )
    folder = Path(tempfile.mkdtemp(dir=scratch)) / "synthetic-images"
    generate(model, count=count, out=folder, seed=seed, classes=[label] if label else [])
    archive = shutil.make_archive(str(folder), "zip", folder)
    shutil.rmtree(folder)
    return archive


def star_plot(concepts: dict[str, float]) -> str:
    figure, stream = Figure((2.3, 2.3), layout="constrained"), io.BytesIO()
    star(figure.add_subplot(projection="polar"), concepts)
    figure.savefig(stream, format="png", dpi=110)
    return data_uri(stream.getvalue(), "png")


def neighbours(atlas: Atlas, upload: str | None, k: float | None) -> str:
    if not upload:
        return ""

    def card(case: Case, title: str, detail: str, concepts: dict[str, float]) -> dict[str, str]:
        piece = pictures.largest_piece(case)
        worded = pictures.with_words(piece, atlas.learned[DENSE_SIFT])
        plain, words = (png(pictures.tile(picture)) for picture in (piece.picture, worded))
        return {
            "title": title,
            "detail": detail,
            "picture": plain,
            "words": words,
            "star": star_plot(concepts) if concepts else "",
        }

    query = read_case(upload)
    answer = atlas.query(query, whole(k, "The number of cases", 1, MOST_NEIGHBOURS))
    cards = [card(query, "Your case", query.name, answer["concepts"])]
    cards += [
        card(atlas.case(n["case"]), n["label"], f"Distance {n['distance']:.3f}", n["concepts"])
        for n in answer["neighbours"]
    ]
    return render("tide.serve", "neighbours.html", answer=answer, cards=cards)
