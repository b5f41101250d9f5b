"""A table of frames: each row's path, class and patient, as its publisher wrote them."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tide.data.layouts import is_missing, video_of
from tide.data.patients import filled
from tide.data.tables import Layout, Line, NoHeaderError, as_number, read_lines
from tide.errors import DataError

NAMED_COLUMNS = "TIDE_COLUMNS"
FLAGS = 0.8  # a column with more of its cells 0 or 1 is a class's
TOTALS = r"((grand|sub) ?)?(totals?|sum|count)\b[^./]*"
ROUNDED = r"\d[.,]\d+[Ee]\+\d+"
ID = "(id|no|nr|num|number|code|name|key|identifier|ref|uid|hash)"
# Patterns for each column's names, best first, as `plain` spells them.
COLUMNS = {
    "path": (
        *("path", "filepath", "imagepath", "file", "filename", "image", "imagename"),
        "(img|frame)(path|name)?",
    ),
    "label": ("label", "class", "findingclass", "diagnosis", "category"),
    "patient": (
        "patient",
        "patientid",
        f".*(?<!in)(?<!out)patient(en)?{ID}?",
        f"(subject|subj|participant|person|pat|pt){ID}?",
        f"mrn|pid|(medicalrecord|hospital|nhs)(no|number)|case{ID}",
    ),
    "video": (f"video{ID}?", f"(exam|examination|procedure){ID}?"),
}
ACCEPTED = (
    "Accepted are path, file, filename, image or frame; and label, class, diagnosis or category, "
    "or else a column of 0 and 1 for each class. Or name yours: --columns path=NAME,label=NAME"
)


class Row(NamedTuple):
    line: int
    path: str
    label: str
    patient: str


def named_columns() -> dict[str, str]:
    given = filter(str.strip, os.environ.get(NAMED_COLUMNS, "").split(","))
    named = {k.strip().casefold(): name.strip() for k, _, name in (x.partition("=") for x in given)}
    if named.keys() - COLUMNS.keys() or not all(named.values()):
        raise DataError(
            f"Expected columns as path=NAME,label=NAME, out of {', '.join(COLUMNS)}; got "
            f"{os.environ[NAMED_COLUMNS]!r}."
        )
    return named


def without_totals(lines: list[Line]) -> list[Line]:
    return [line for line in lines if not re.fullmatch(TOTALS, line.cells["path"], re.IGNORECASE)]


def is_flag(cell: str) -> bool:
    return as_number(cell or 0) in (0, 1)


def from_one_hot(table: Path, layout: Layout, most: int | None) -> list[Line] | None:
    """Each line with the label whose column holds its 1. None if the table has no such columns."""
    others = {name: x for name, x in layout.columns.items() if name != "label"}
    try:
        lines = read_lines(table, layout._replace(columns=others, rest=True), most)
    except NoHeaderError:
        return None
    lines = [line for line in without_totals(lines) if line.cells["path"]]
    classes = [
        name
        for name in (lines[0].cells if lines else ())
        if name not in COLUMNS and sum(is_flag(x.cells[name]) for x in lines) > FLAGS * len(lines)
    ]
    classes = [name for name in classes if any(line.cells[name] for line in lines)]
    if len(classes) < 2:
        return None
    for number, cells in lines:
        if odd := next((name for name in classes if not is_flag(cells[name])), None):
            raise DataError(f"{table.name}, line {number}, {odd}: {cells[odd]!r} is not 0 or 1.")
        if len(marked := [name for name in classes if as_number(cells[name]) == 1]) > 1:
            raise DataError(
                f"{table.name}, line {number} has a 1 under both {marked[0]} and {marked[1]}, and "
                "a frame can have only one class. Add a column called label."
            )
        cells["label"] = "".join(marked)
    return lines


def labelled_lines(table: Path, most: int | None) -> list[Line]:
    layout = Layout(COLUMNS, ("patient", "video"), named=named_columns())
    try:
        return without_totals(read_lines(table, layout, most))
    except NoHeaderError as error:
        if "label" not in layout.named and (lines := from_one_hot(table, layout, most)):
            return lines
        raise NoHeaderError(f"{error} {ACCEPTED}") from None


def read_table(table: Path, most: int | None = None) -> list[Row]:
    """A video stands in for its patient only in a table that names no patients."""
    lines = labelled_lines(table, most)
    paths = [line.cells["path"].replace("\\", "/") for line in lines]
    labels, patients, videos = (
        ["" if is_missing(text := line.cells.get(column, "")) else text for line in lines]
        for column in ("label", "patient", "video")
    )
    videos = [v or video_of(PurePosixPath(path)) for v, path in zip(videos, paths, strict=True)]
    patients = filled(patients, videos) if any(patients) else videos
    rows = list(map(Row, (line.number for line in lines), paths, labels, patients))
    if rounded := next((row for row in rows if re.fullmatch(ROUNDED, row.patient)), None):
        raise DataError(
            f"{table.name}, line {rounded.line}: a spreadsheet has rounded the patient to "
            f"{rounded.patient}. Format that column as text, and save it again."
        )
    return rows
