"""CSV and XLSX tables as people save them, such as one of path, label and optional patient."""

import csv
import io
import math
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tide.data.layouts import is_missing, video_of
from tide.data.patients import filled
from tide.errors import DataError

SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}
SEPARATORS = ",;\t|"
ROUNDED = r"\d[.,]\d+[Ee]\+\d+"
ID = "(id|no|nr|num|number|code|name|key|identifier|ref|uid|hash)"
# Patterns for each column's names, best first, as `plain` spells them.
COLUMNS = {
    "path": ("path", "filepath", "imagepath", "file", "filename", "image", "imagename"),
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

Grid = list[list[str]]


class Row(NamedTuple):
    line: int
    path: str
    label: str
    patient: str


class Line(NamedTuple):
    number: int
    cells: dict[str, str]


class Layout(NamedTuple):
    columns: dict[str, tuple[str, ...]]
    optional: tuple[str, ...] = ()
    rest: bool = False  # keep the other columns too, under their own headings


def read_table(table: Path) -> list[Row]:
    """A video stands in for its patient only in a table that names no patients."""
    lines = read_lines(table, Layout(COLUMNS, ("patient", "video")))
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


def read_lines(table: Path, layout: Layout) -> list[Line]:
    """The lines under the first one that names every column that is needed."""
    is_workbook = table.suffix.lower() == ".xlsx"
    grids = sheets(table) if is_workbook else splittings(table)
    found = [lines for name, grid in grids if (lines := lines_of(grid, name, layout))]
    if not found:
        needed = " and ".join(name for name in layout.columns if name not in layout.optional)
        raise DataError(
            f"{table.name} has no header with {needed} columns, or no row under it."
            + "".join(f" A {name} column is optional." for name in layout.optional)
        )
    if is_workbook and len(found) > 1:
        raise DataError(f"{table.name} has {len(found)} sheets with such columns. Keep one.")
    return found[0]


def sheets(table: Path) -> Iterator[tuple[str, Grid]]:
    import openpyxl  # slow to import, and only workbooks need it

    try:
        workbook = openpyxl.load_workbook(table, data_only=True)
    except (zipfile.BadZipFile, KeyError) as error:
        raise DataError(f"{table.name} is not an XLSX workbook: {error}") from error
    for sheet in workbook.worksheets:
        for merged in list(sheet.merged_cells.ranges):
            value = merged.start_cell.value
            sheet.unmerge_cells(str(merged))
            for row, column in merged.cells:
                sheet.cell(row, column, value)
        grid = [["" if cell is None else str(cell) for cell in row] for row in sheet.values]
        yield f"{table.name}, sheet {sheet.title}", grid


def splittings(table: Path) -> Iterator[tuple[str, Grid]]:
    """The text cut at each usual separator; only the right one reveals the header."""
    try:
        text = table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(
            f"{table.name} is not UTF-8 text. Save it as 'CSV UTF-8' or XLSX."
        ) from error
    for separator in SEPARATORS:
        try:
            grid = list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise DataError(f"{table.name} is not a CSV file: {error}") from error
        yield table.name, grid


def as_number(cell: object) -> float:
    """With a decimal point or comma; NaN if it is no number."""
    text = unicodedata.normalize("NFKC", str(cell)).replace("\N{MINUS SIGN}", "-")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def plain(heading: str) -> str:
    return re.sub(r"[^a-z]", "", heading.casefold())


def find_columns(cells: list[str], where: str, layout: Layout) -> dict[str, int] | None:
    headings = [plain(cell) for cell in cells]
    chosen = {
        column: next((h for name in names for h in headings if re.fullmatch(name, h)), None)
        for column, names in layout.columns.items()
    }
    if not all(name or column in layout.optional for column, name in chosen.items()):
        return None
    found = {column: headings.index(name) for column, name in chosen.items() if name}
    others = (
        [c for i, c in enumerate(cells) if c and i not in found.values()] if layout.rest else []
    )
    repeated = [name for name in chosen.values() if name and headings.count(name) > 1]
    if repeated := repeated + [name for name in others if others.count(name) > 1]:
        raise DataError(f"{where} has two columns called {repeated[0]!r}. Keep one.")
    return found | {name: cells.index(name) for name in others}


def lines_of(grid: Grid, where: str, layout: Layout) -> list[Line]:
    columns, header, lines = None, [], []
    for line, cells in enumerate(grid, start=1):
        cells = [cell.strip() for cell in cells]
        if columns is None:
            columns, header = find_columns(cells, where, layout), cells
        elif any("\n" in cells[i] for i in columns.values() if i < len(cells)):
            raise DataError(f"{where}, line {line} runs on to the next line. Is a quote unclosed?")
        elif any(cells[len(header) :]):
            raise DataError(
                f"{where}, line {line} has more cells than the header. "
                "Put quotes around a value that contains the separator."
            )
        elif any(cells) and cells != header:
            padded = cells + [""] * len(header)
            lines.append(Line(line, {name: padded[i] for name, i in columns.items()}))
    return lines
