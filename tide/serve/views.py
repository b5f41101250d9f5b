"""What the page's buttons do. Pictures travel inside the HTML, so no file is served for them."""

import io
import itertools
import shutil
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from tide.atlas import pictures, storage, wording
from tide.atlas.atlas import Atlas
from tide.atlas.cases import Case, read_case
from tide.atlas.regions import matched
from tide.data.decode import encode_png
from tide.errors import DataError, TideError
from tide.names import DENSE_SIFT
from tide.report.atlas_pictures import star
from tide.sharing.generating import generate
from tide.sharing.model import Model
from tide.sharing.stream import Stream
from tide.study.kit import data_uri
from tide.templates import render

GRID, WALK, MOST_DOWNLOADED, MOST_NEIGHBOURS = 16, 8, 1000, 10
MOST_UPLOAD_MB, PLAYED_FRAMES = 200, 48
ACCEPTED = (
    f"Drop one file of up to {MOST_UPLOAD_MB} MB: an image (JPEG, PNG, TIFF, BMP, WebP, GIF or "
    "DICOM) or a video (MP4, MOV, AVI, MKV, WebM, MPEG or WMV)."
)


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
    figure, stream = Figure((2.9, 2.3), layout="constrained"), io.BytesIO()
    star(figure.add_subplot(projection="polar"), concepts, smallest=10)
    figure.savefig(stream, format="png", dpi=160)
    return data_uri(stream.getvalue(), "png")


def animation(case: Case) -> str:
    first, *others = map(Image.fromarray, case.frames[:: -(-len(case.frames) // PLAYED_FRAMES)])
    first.save(stream := io.BytesIO(), "WEBP", save_all=True, append_images=others, duration=120)
    return data_uri(stream.getvalue(), "webp")


class CurrentAtlas:
    """Opened again whenever a command has changed it."""

    def __init__(self, folder: Path) -> None:
        self.opened = Atlas(folder)
        self.opened.fetch_backbone()  # now, in the terminal, and not on the first query

    def __call__(self) -> Atlas:
        if storage.read_manifest(self.opened.folder) != self.opened.manifest:
            self.opened = Atlas(self.opened.folder)
        return self.opened


def card(atlas: Atlas, case: Case, title: str, details: list[str], concepts: dict) -> dict:
    piece = pictures.largest_piece(case)
    return {
        "title": title,
        "details": details,
        "picture": png(pictures.tile(piece.picture)),
        "words": png(pictures.tile(pictures.with_words(piece, atlas.learned[DENSE_SIFT]))),
        "yours": "",
        "film": animation(case) if len(case.frames) > 1 else "",
        "star": star_plot(concepts) if concepts else "",
    }


def neighbours(current: CurrentAtlas, upload: str | None, k: float | None) -> str:
    k = whole(k, "The number of cases", 1, MOST_NEIGHBOURS)
    if not upload:
        return ""
    try:
        query = read_case(upload)
    except DataError as error:
        raise DataError(f"{str(error).rstrip('.')}. {ACCEPTED}") from error
    atlas = current()
    answer = atlas.query(query, k)
    searched = f"Searched among {len(atlas):,} cases"
    cards = [card(atlas, query, "Your case", [query.name, searched], answer["concepts"])]
    cards += [
        card(atlas, atlas.case(n["case"]), n["label"], wording.details(n), n["concepts"])
        | {"yours": png(yours), "picture": png(theirs)}
        for n, (yours, theirs) in zip(
            answer["neighbours"], matched(atlas, query, answer), strict=True
        )
    ]
    lines = wording.summary_lines(answer)
    return render("tide.serve", "neighbours.html", answer=answer, lines=lines, cards=cards)
