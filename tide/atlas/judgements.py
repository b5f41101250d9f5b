"""People's judgements of cases, from tables: similarity ratings, error rates and concepts."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tide.atlas.similarity import Ratings
from tide.data.label_tables import COLUMNS
from tide.data.reader import gist
from tide.data.tables import Layout, Line, as_number, read_lines
from tide.errors import DataError

RATINGS = Layout(
    {
        "a": ("a", "first", "query"),
        "b": ("b", "second", "candidate"),
        "rating": ("rating", "similarity", "score", "meanrating", "meanratingto"),
    }
)
ERRORS = Layout({"path": COLUMNS["path"], "error_rate": ("errorrate", "errors", "difficulty")})
NO_CONCEPTS = COLUMNS | {"notes": ("notes", "note", "comments", "comment", "remarks")}
CONCEPTS = Layout(NO_CONCEPTS, ("label", "patient", "video", "notes"), rest=True)
WORDS = {"yes": 1, "y": 1, "true": 1, "no": 0, "n": 0, "false": 0}


class CaseNames:
    """A case is named by its path, or by the end of it."""

    def __init__(self, names: Sequence[str]) -> None:
        self.places = defaultdict(list)
        for place, name in enumerate(names):
            parts = gist(name).split("/")
            for start in range(len(parts)):
                self.places["/".join(parts[start:]), start == 0].append(place)

    def places_of(self, name: str) -> list[int]:
        name = gist(name.replace("\\", "/"))
        return self.places.get((name, True)) or self.places.get((name, False), [])


class Sheet:
    """A table whose cells name cases."""

    def __init__(self, table: str | Path, layout: Layout, names: Sequence[str]) -> None:
        self.table, self.names = Path(table).expanduser(), CaseNames(names)
        self.lines = read_lines(self.table, layout)

    def error(self, line: Line, column: str, problem: str) -> DataError:
        cell = line.cells[column]
        return DataError(f"{self.table.name}, line {line.number}, {column}: {cell!r} {problem}.")

    def case(self, line: Line, column: str) -> int:
        found = self.names.places_of(line.cells[column])
        if len(found) != 1:
            raise self.error(line, column, "fits several cases" if found else "is not in the atlas")
        return found[0]

    def number(self, line: Line, column: str, share: bool = False) -> float:
        """NaN for an empty cell."""
        text = gist(line.cells[column])
        if not text or (share and text in WORDS):
            return WORDS.get(text, math.nan)
        value = as_number(text.removesuffix("%")) / (100 if "%" in text else 1)
        if not math.isfinite(value) or (share and not 0 <= value <= 1):
            raise self.error(
                line,
                column,
                "is not yes, no or a share from 0 to 1" if share else "is not a number",
            )
        return float(value)


def read_ratings(table: str | Path, names: Sequence[str]) -> Ratings:
    """A pair that is rated more than once gets its mean."""
    sheet = Sheet(table, RATINGS, names)
    rows = [
        (*sorted(sheet.case(line, c) for c in "ab"), sheet.number(line, "rating"))
        for line in sheet.lines
    ]
    pairs = pd.DataFrame(rows, columns=["a", "b", "rating"]).dropna().query("a != b")
    if pairs.empty:
        raise DataError(f"{sheet.table.name} rates no pair of different cases.")
    means = pairs.groupby(["a", "b"], as_index=False).mean()
    return Ratings.of(*(means[column].to_numpy() for column in means))


def read_shares(table: str | Path, layout: Layout, names: Sequence[str]) -> pd.DataFrame:
    """Every column but the case's own, indexed by case. An empty cell is NaN."""
    sheet = Sheet(table, layout, names)
    rows = [
        {c: sheet.number(line, c, share=True) for c in line.cells if c not in NO_CONCEPTS}
        for line in sheet.lines
    ]
    return (
        pd.DataFrame(rows, [sheet.case(line, "path") for line in sheet.lines])
        .groupby(level=0)
        .mean()
    )
