"""A CSV or XLSX of path, label and optional patient, as people save them."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tide.errors import DataError

SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}
SEPARATORS = ",;\t|"
# Each column's names, best first, as `plain` spells them.
COLUMNS = {
    "path": ("path", "filepath", "imagepath", "file", "filename", "image", "imagename"),
    "label": ("label", "class", "findingclass", "diagnosis", "category"),
    "patient": ("patient", "patientid", "subject", "subjectid", "video", "videoid"),
}
NO_PATIENT = {"na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "?"}

Grid = list[list[str]]


class Row(NamedTuple):
    line: int
    path: str
    label: str
    patient: str


def read_table(table: Path) -> list[Row]:
    """The rows under the first line that names a path column and a label column."""
    is_workbook = table.suffix.lower() == ".xlsx"
    grids = sheets(table) if is_workbook else splittings(table)
    found = [rows for name, grid in grids if (rows := rows_of(grid, name))]
    if not found:
        raise DataError(
            f"{table.name} has no header with path and label columns, or no row under it. "
            "Expected the columns path, label and, if known, patient."
        )
    if is_workbook and len(found) > 1:
        raise DataError(f"{table.name} has {len(found)} sheets that list frames. Keep one.")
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


def plain(heading: str) -> str:
    return re.sub(r"[^a-z]", "", heading.casefold())


def find_columns(cells: list[str], where: str) -> dict[str, int] | None:
    headings = [plain(cell) for cell in cells]
    chosen = {
        column: next((name for name in names if name in headings), None)
        for column, names in COLUMNS.items()
    }
    if not chosen["path"] or not chosen["label"]:
        return None
    if repeated := [name for name in chosen.values() if name and headings.count(name) > 1]:
        raise DataError(f"{where} has two columns called {repeated[0]!r}. Keep one.")
    return {column: headings.index(name) for column, name in chosen.items() if name}


def rows_of(grid: Grid, where: str) -> list[Row]:
    columns, header, rows = None, [], []
    for line, cells in enumerate(grid, start=1):
        cells = [cell.strip() for cell in cells]
        if columns is None:
            columns, header = find_columns(cells, where), cells
        elif any("\n" in cells[i] for i in columns.values() if i < len(cells)):
            raise DataError(f"{where}, line {line} runs on to the next line. Is a quote unclosed?")
        elif any(cells[len(header) :]):
            raise DataError(
                f"{where}, line {line} has more cells than the header. "
                "Put quotes around a value that contains the separator."
            )
        elif any(cells) and cells != header:
            cell = {name: cells[i] for name, i in columns.items() if i < len(cells)}
            patient = cell.get("patient", "")
            rows.append(
                Row(
                    line,
                    cell.get("path", "").replace("\\", "/"),
                    cell.get("label", ""),
                    "" if patient.casefold() in NO_PATIENT else patient,
                )
            )
    return rows
