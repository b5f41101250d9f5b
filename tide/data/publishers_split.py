"""The column in which a set's publisher says which frames are for training, and which for tests."""

from pathlib import Path, PurePosixPath

import numpy as np

from tide.data import label_tables, tables
from tide.data.frames import Frames
from tide.data.reader import Source
from tide.errors import DataError

TRAINING, VALIDATION, TEST = "training", "validation", "test"
SPELLINGS = {
    **dict.fromkeys(("train", "training", "trainset", "trainingset"), TRAINING),
    **dict.fromkeys(("val", "valid", "validation", "validationset", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing", "testset", "heldout", "holdout"), TEST),
}


def parts_by_path(table: Source, column: str) -> dict[str, str]:
    if not isinstance(table, str | Path) or Path(table).suffix.lower() not in tables.SUFFIXES:
        raise DataError("--split names a column, so give the real frames as their CSV or XLSX.")
    table, named = Path(table).expanduser(), label_tables.named_columns()
    columns = {"path": label_tables.COLUMNS["path"], "split": ()}
    named = {name: x for name, x in named.items() if name in columns} | {"split": column.strip()}
    parts: dict[str, str] = {}
    lines = label_tables.without_totals(
        tables.read_lines(table, tables.Layout(columns, named=named))
    )
    for number, cells in (line for line in lines if line.cells["path"]):
        path = str(PurePosixPath(cells["path"].replace("\\", "/")))
        if (part := SPELLINGS.get(tables.plain(cells["split"]))) is None:
            raise DataError(
                f"{table.name}, line {number}: expected train, validation or test under {column}, "
                f"got {cells['split']!r}."
            )
        if parts.setdefault(path, part) != part:
            raise DataError(
                f"{table.name}, line {number}: {path} is also listed for {parts[path]}."
            )
    if TRAINING not in parts.values() or len(set(parts.values())) < 2:
        raise DataError(f"Expected {column} to mark some frames as train and others as test.")
    return parts


def split_by(parts: dict[str, str], frames: Frames) -> tuple[Frames, Frames, Frames]:
    """Training frames, held-out ones, and the rest: validation frames, where there is a test."""
    own = np.array([parts[name] for name in frames.names.tolist()])
    held_out = TEST if TEST in own else VALIDATION
    return (
        frames[own == TRAINING],
        frames[own == held_out],
        frames[~np.isin(own, [TRAINING, held_out])],
    )
