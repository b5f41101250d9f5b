"""The look that all figures and tables share."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tide.profiles import REAL, TITLES
from tide.records import Record

PALETTE = sns.color_palette("colorblind")
METHOD_COLOURS = {REAL: (0.15, 0.15, 0.15)} | {
    method: PALETTE[index]
    for method, index in zip(list(TITLES)[1:], cycle((1, 2, 4, 9, 3, 0, 5, 7, 6, 8)))
}
CLASS_COLOURS = {"normal": PALETTE[0], "abnormal": PALETTE[3]}
WIDTH = 10.0
GAP = 3  # pixels between tiles


def panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(WIDTH, 0.7 + rows * height), layout="constrained")
    with sns.axes_style("ticks", {"axes.spines.top": False, "axes.spines.right": False}):
        return figure, figure.subplots(rows, columns, squeeze=False, **options)


def title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontsize=10, parse_math=False)


def side_by_side(tiles: np.ndarray, blanks: int = 0) -> np.ndarray:
    spaced = np.pad(tiles, ((0, blanks), (0, 0), (0, GAP), (0, 0)), constant_values=255)
    return np.concatenate(spaced, axis=1)


def legend_title(record: Record) -> str:
    mark = " (yours)" if record.changes else " (redrawn)" if record.redrawn else ""
    return TITLES[record.method] + mark


def row_title(record: Record) -> str:
    return legend_title(record).replace(" (", "\n(")


def run_title(dataset: str, profile: str, runs: Iterable[tuple[str, str]]) -> str:
    """The profile is named only where a figure mixes several; the stamp always names it."""
    return f"{dataset}, {profile}" if len({name for _, name in runs}) > 1 else dataset


def stacked(records: Sequence[Record], table: str) -> pd.DataFrame:
    """One table of each record, under the columns that say whose it is."""
    parts = [
        pd.DataFrame(
            {"dataset": r.dataset, "profile": r.profile, "method": TITLES[r.method]},
            r.tables[table].index,
        ).join(r.tables[table])
        for r in records
    ]
    return pd.concat(parts, ignore_index=True)


def listed(parts: Iterable[str]) -> str:
    """As in `a, b and c`."""
    words = list(parts)
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def number(values: pd.Series, form: str) -> pd.Series:
    return values.map(lambda value: "" if pd.isna(value) else format(value, form))


def p_value(p: float) -> str:
    return "under 0.001" if p < 0.001 else f"{p:.3f}"


def plus_minus(means: pd.Series, deviations: pd.Series) -> pd.Series:
    return (number(means, ".1f") + " ± " + number(deviations, ".1f")).where(means.notna(), "")


def with_interval(table: pd.DataFrame, column: str, form: str, prefix: str = "") -> pd.Series:
    value, low, high = (number(table[n], form) for n in (column, f"{prefix}low", f"{prefix}high"))
    return value + " (" + low + " to " + high + ")"
