"""One rule for every claim's verdict."""

from collections.abc import Sequence
from enum import Enum, auto
from math import inf, isnan, nan
from typing import NamedTuple

from tide.profiles import PAPER
from tide.records import Record
from tide.report.exhibit import origins

INCONCLUSIVE, CANNOT_TEST = "inconclusive", "cannot be tested here"
IN_FULL = ("holds", "does not hold")
REDUCED = ("consistent at reduced scale", "not consistent at reduced scale")
ON_A_STAND_IN = ("consistent on a stand-in", "not consistent on a stand-in")
SUPPORTED, CONTRADICTED, NOT_COMPUTED = "supported", "contradicted", "not computed"
OUTCOMES = {
    word: outcome
    for words in (IN_FULL, REDUCED, ON_A_STAND_IN)
    for word, outcome in zip(words, (SUPPORTED, CONTRADICTED), strict=True)
}


class Topic(Enum):
    """The groups of claims that the report's summary speaks of."""

    MAIN = auto()
    RIVALS = auto()
    VALUES = auto()
    DIVERSITY = auto()
    UNSEEN = auto()
    COPIES = auto()
    ATLAS = auto()
    OTHER = auto()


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
    topic: Topic = Topic.OTHER
    subject: str = ""  # what tells this row from the others of its topic

    @property
    def outcome(self) -> str:
        """The verdict in one word, whatever the scale and the data."""
        if self.verdict == INCONCLUSIVE and isnan(self.value):
            return NOT_COMPUTED
        return OUTCOMES.get(self.verdict, self.verdict)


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
