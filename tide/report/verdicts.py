"""One rule for every claim's verdict."""

from collections.abc import Sequence
from math import inf, nan
from typing import NamedTuple

from tide.profiles import PAPER
from tide.records import Record
from tide.report.exhibit import origins

INCONCLUSIVE, CANNOT_TEST = "inconclusive", "cannot be tested here"
IN_FULL = ("holds", "does not hold")
REDUCED = ("consistent at reduced scale", "not consistent at reduced scale")
ON_A_STAND_IN = ("consistent on a stand-in", "not consistent on a stand-in")


def verdict(
    interval: tuple[float, float], bounds: tuple[float, float], words: tuple[str, str]
) -> str:
    (low, high), (least, most) = interval, bounds
    if least < low and high < most:
        return words[0]
    return words[1] if high < least or most < low else INCONCLUSIVE


class Row(NamedTuple):
    where: str
    dataset: str
    claim: str
    paper: str
    ours: str
    verdict: str = CANNOT_TEST
    needs: str = ""
    value: float = nan
    low: float = nan
    high: float = nan
    profile: str = ""
    origin: str = ""


def needed(bounds: tuple[float, float]) -> str:
    least, most = bounds
    if most == inf:
        return f"over {least:g}"
    return f"under {most:g}" if least == -inf else f"{least:g} to {most:g}"


def measured(
    known: tuple[str, str, str, str],
    found: tuple[float, float, float],
    bounds: tuple[float, float],
    used: Sequence[Record],
    form: str = "+.1f",
    words: tuple[str, str] | None = None,
) -> Row:
    (value, low, high), profile = found, used[0].profile
    ours = f"{value:{form}} ({low:{form}} to {high:{form}})"
    decided = verdict((low, high), bounds, words or (IN_FULL if profile == PAPER.name else REDUCED))
    return Row(*known, ours, decided, needed(bounds), *found, profile, origins(used))
