"""Tables, figures and images in a notebook."""

import io
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure

from tide.report.exhibit import DPI, SHAREABLE, Exhibit, Table
from tide.report.pictures import TILES, sheet
from tide.text import escape_markdown


def show(
    thing: Iterable[Exhibit] | Figure | pd.DataFrame | Mapping[str, np.ndarray],
    shareable: bool = False,
) -> None:
    """Display exhibits, a figure, a table, or titled rows of images (the first eight of each).

    A picture stays in a committed notebook only if it is `shareable`: nothing in it comes from a
    real frame's pixels. Exhibits know that of themselves.
    """
    if isinstance(thing, pd.DataFrame):
        has_row_names = not isinstance(thing.index, pd.RangeIndex)
        cells = thing.map(lambda cell: escape_markdown(cell) if isinstance(cell, str) else cell)
        display(Markdown(cells.to_markdown(index=has_row_names)))
    elif isinstance(thing, Mapping):
        show(sheet({title: in_colour(row[:TILES]) for title, row in thing.items()}), shareable)
    elif isinstance(thing, Figure):
        thing.savefig(stream := io.BytesIO(), format="png", dpi=DPI)
        display(Image(stream.getvalue()), metadata={SHAREABLE: shareable})
    else:
        for exhibit in thing:
            show_exhibit(exhibit)


def in_colour(images: np.ndarray) -> np.ndarray:
    images = np.asarray(images)
    return images if images.ndim == 4 else np.stack([images] * 3, axis=3)


def show_exhibit(exhibit: Exhibit) -> None:
    if isinstance(exhibit, Table):
        display(Markdown(exhibit.markdown()))
    else:
        picture = Image(exhibit.rendered("png"), alt=exhibit.title)
        display(picture, metadata={SHAREABLE: not exhibit.shows_patients})
        display(Markdown(escape_markdown(exhibit.caption)))
