"""CSV and XLSX tables as people save them."""

import csv
import io
import math
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from tide.data.files import File
from tide.errors import DataError
from tide.text import unguarded

SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}
SEPARATORS = ",;\t|"
HEADER_WITHIN, TOP_BYTES = 100, 2**18

Grid = Iterable[list[str]]


class NoHeaderError(DataError):
    """The table lacks a column that is needed."""


class Line(NamedTuple):
    number: int
    cells: dict[str, str]


class Layout(NamedTuple):
    columns: dict[str, tuple[str, ...]]
    optional: tuple[str, ...] = ()
    rest: bool = False  # keep the other columns too, under their own headings
    named: Mapping[str, str] = MappingProxyType({})  # the user's own headings, which must be there


def read_lines(table: Path, layout: Layout, most: int | None = None) -> list[Line]:
    """The lines under the first one that names every column that is needed."""
    is_workbook = table.suffix.lower() == ".xlsx"
    found, headers = [], [list[str]()]
    for name, grid in sheets(table) if is_workbook else splittings(table):
        top = list(islice(rows := iter(grid), HEADER_WITHIN))
        headers += [[cell.strip() for cell in cells if cell.strip()] for cells in top]
        if lines := list(islice(lines_of(chain(top, rows), name, layout), most)):
            found.append(lines)
            if not is_workbook:
                break
    if not found:
        widest = max(headers, key=len)
        wanted = {name: name for name in layout.columns if name not in layout.optional}
        raise NoHeaderError(
            f"{table.name} has no header with {' and '.join((wanted | {**layout.named}).values())} "
            f"columns, or no row under it. Its columns seem to be: "
            f"{', '.join(widest)[:300] or 'none'}."
        )
    if len(found) > 1:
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
    return ((table.name, cut_at(separator, table)) for separator in SEPARATORS)


def cut_at(separator: str, table: Path) -> Iterator[list[str]]:
    try:
        with table.open(encoding="utf-8-sig") as text:
            yield from csv.reader(text, delimiter=separator, skipinitialspace=True)
    except UnicodeDecodeError as error:
        raise DataError(
            f"{table.name} is not UTF-8 text. Save it as 'CSV UTF-8' or XLSX."
        ) from error
    except csv.Error as error:
        raise DataError(f"{table.name} is not a CSV file: {error}") from error


def mentions(table: File, names: Set[str]) -> bool:
    """Does a cell near the top end in one of these file names?"""
    content = table.read()
    if table.path.suffix.lower() == ".xlsx":
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as book:
            parts = (name for name in book.namelist() if re.search("sharedStr|sheet1.xml$", name))
            content = b"".join(book.open(part).read(TOP_BYTES // 2) for part in parts)
    words = re.split(r'[,;\t|"<>/\\\r\n]', content[:TOP_BYTES].decode(errors="replace"))
    return not names.isdisjoint(map(str.strip, words))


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
    named = {column: name.casefold() for column, name in layout.named.items()}
    headings = [x.casefold() if x.casefold() in named.values() else plain(x) for x in cells]
    free = [heading for heading in headings if heading not in named.values()]
    chosen = {
        column: next((h for name in names for h in free if re.fullmatch(name, h)), None)
        for column, names in layout.columns.items()
    } | named
    lacking = (column for column, name in chosen.items() if name not in headings)
    if any(column in named or column not in layout.optional for column in lacking):
        return None
    found = {column: headings.index(name) for column, name in chosen.items() if name}
    others = (
        [c for i, c in enumerate(cells) if c and i not in found.values()] if layout.rest else []
    )
    repeated = [name for name in chosen.values() if name and headings.count(name) > 1]
    if repeated := repeated + [name for name in others if others.count(name) > 1]:
        raise DataError(f"{where} has two columns called {repeated[0]!r}. Keep one.")
    return found | {name: cells.index(name) for name in others}


def lines_of(grid: Grid, where: str, layout: Layout) -> Iterator[Line]:
    columns, header = None, []
    for line, cells in enumerate(grid, start=1):
        cells = [unguarded(cell.strip()) for cell in cells]
        if columns is None:
            if line > HEADER_WITHIN:
                return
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
            yield Line(line, {name: padded[i] for name, i in columns.items()})
