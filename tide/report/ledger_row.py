"""One claim on one data set, with our figure and its verdict."""

from collections.abc import Sequence
from enum import Enum, auto
from math import inf, nan
from typing import NamedTuple

from tide.metrics.verdicts import verdict
from tide.profiles import PROFILES
from tide.records import Record
from tide.report.exhibit import origins

CANNOT_TEST, NOT_COMPUTED = "cannot be tested here", "not computed"


class Topic(Enum):
    """The groups of claims that the report's summary speaks of."""

    MAIN = auto()
    RIVALS = auto()
    DIVERSITY = auto()
    UNSEEN = auto()
    COPIES = auto()
    ATLAS = auto()
    OTHER = auto()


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
    scale: str = ""  # how far the verdict reaches
    covers: str = ""  # the chance that the interval allows for
    topic: Topic = Topic.OTHER
    subject: str = ""  # what tells this row from the others of its topic
    is_papers: bool = True  # if not, this project asks it


def needed(bounds: tuple[float, float]) -> str:
    least, most = bounds
    return f"over {least:g}" if most == inf else f"under {most:g}"


def measured(
    known: tuple[str, str, str, str],
    found: tuple[float, float, float],
    bounds: tuple[float, float],
    used: Sequence[Record],
    covers: str,
    form: str = "+.1f",
    margin: float = 0,
) -> Row:
    (value, low, high), profile = found, used[0].profile
    ours = f"{value:{form}} ({low:{form}} to {high:{form}})"
    decided, scale = verdict((low, high), bounds, margin), PROFILES[profile].scale
    return Row(*known, ours, decided, needed(bounds), *found, profile, origins(used), scale, covers)
