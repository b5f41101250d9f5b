"""Returned answers, from saved files or typed tables. Whatever is not used is named."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from tide.atomic import read_versioned
from tide.data import tables
from tide.data.reader import gist
from tide.data.tables import as_number
from tide.errors import DataError, TideError
from tide.study.atlas_kits import LIKERT
from tide.study.kit import FORMAT_VERSION

TYPED = tables.Layout(
    {
        "reader": ("reader", "name", "endoscopist", "rater"),
        "item": ("item", "number", "no", "image", "question"),
        "answer": ("answer", "response", "rating", "diagnosis"),
        "seconds": ("seconds", "time"),
    },
    optional=("seconds",),
)
# Not the keys' numbers: on the similarity scale, 1 and 2 would mean two things.
SHORTHAND = {
    "turing": {"r": "Real", "s": "Synthetic", "fake": "Synthetic"},
    "similarity": {
        format(value, form): name for name, value in LIKERT.items() for form in ("d", "+d")
    },
    "training": {},
}
Entry = tuple[
    str, Any, Any, Any, Any
]  # where it stands, the reader, the item, the answer, its time


class Submission(NamedTuple):
    source: str
    reader: str
    answers: dict[int, str]
    seconds: dict[int, float]
    sitting: str = ""  # the same in every file that one browser saved
    saved: float = 0  # when


def entries(path: Path, study: str) -> Iterator[Entry]:
    if path.suffix.lower() in tables.SUFFIXES:
        for number, cells in tables.read_lines(path, TYPED):
            if cells["answer"]:
                yield (
                    f"line {number}",
                    cells["reader"],
                    cells["item"],
                    cells["answer"],
                    cells.get("seconds"),
                )
        return
    saved = read_versioned(path, FORMAT_VERSION)
    if saved.get("study") != study:
        raise DataError("it belongs to another study")
    try:
        yield from [
            (f"item {a['item']}", saved["reader"], a["item"], a["answer"], a["seconds"])
            for a in saved["answers"]
        ]
    except (KeyError, TypeError) as error:
        raise DataError("it is not a file of answers") from error


def submissions(path: Path, key: dict[str, Any]) -> list[Submission]:
    readers = {gist(name): name for name in key["kits"]}
    readers = {str(n): name for n, name in enumerate(key["kits"], start=1)} | readers
    options = SHORTHAND[key["kind"]] | {gist(option): option for option in key["options"]}
    found: dict[str, Submission] = {}
    for where, name, number, said, seconds in entries(path, key["study"]):
        if (reader := readers.get(gist(str(name)))) is None:
            raise DataError(f"{where}: this study has no reader called {name!r}")
        if (item := as_number(number)) not in range(1, len(key["kits"][reader]) + 1):
            raise DataError(f"{where}: {reader}'s kit has no item {number!r}")
        if (answer := options.get(gist(str(said))) or options.get(f"{as_number(said):g}")) is None:
            raise DataError(f"{where}: expected one of {key['options']}, got {said!r}")
        own = found.setdefault(reader, Submission(str(path), reader, {}, {}))
        if own.answers.setdefault(int(item), answer) != answer:
            raise DataError(f"{where}: {reader} has two different answers to item {int(item)}")
        own.seconds[int(item)] = as_number(seconds)
    if not found:
        raise DataError("it holds no answer")
    file = {} if path.suffix.lower() in tables.SUFFIXES else read_versioned(path, FORMAT_VERSION)
    sitting, saved = str(file.get("sitting", "")), as_number(file.get("saved", 0))
    return [submission._replace(sitting=sitting, saved=saved) for submission in found.values()]


def latest(own: list[Submission], notes: list[str]) -> list[Submission]:
    """Of the files from one browser, the one that was saved last is the reader's last word."""
    last = {x.sitting or id(x): x for x in sorted(own, key=lambda submission: submission.saved)}
    notes += (
        f"Replaced: {x.source}, by {x.reader}'s later {last[x.sitting].source}."
        for x in own
        if x.sitting and x is not last[x.sitting]
    )
    return list(last.values())


def fullest(own: list[Submission], notes: list[str]) -> Submission | None:
    """An earlier save is part of a later one. Files that disagree cannot both be the reader's."""
    best, *others = sorted(own, key=lambda submission: -len(submission.answers))
    if any(not other.answers.items() <= best.answers.items() for other in others):
        notes.append(
            f"Left out: {best.reader}, whose files differ: "
            f"{', '.join(s.source for s in own)}. Pass one."
        )
        return None
    notes += (
        f"Repeated: {other.source} adds nothing to {best.source} for {best.reader}; counted once."
        for other in others
    )
    return best


def finished(submission: Submission, items: list[dict[str, Any]]) -> list[int]:
    """The items of the levels that were finished. A kit without levels has one."""
    levels = [item.get("level") for item in items]
    unfinished = {x for number, x in enumerate(levels, 1) if number not in submission.answers}
    return [number for number, level in enumerate(levels, 1) if level not in unfinished]


def read_answers(
    key: dict[str, Any], files: Sequence[str | Path], partial: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """One row an answer, beside its entry in the key; and a note on everything else."""
    notes: list[str] = []
    by_reader, rows = defaultdict(list), []
    given = [Path(file).expanduser() for file in files]
    for path in (p for g in given for p in (sorted(g.glob("[!.]*")) if g.is_dir() else [g])):
        try:
            for submission in submissions(path, key):
                by_reader[submission.reader].append(submission)
        except (TideError, OSError) as error:
            notes.append(f"Left out: {path} ({str(error).rstrip('.')}).")
    for reader, items in key["kits"].items():
        if reader not in by_reader:
            notes.append(f"No answers from {reader}.")
        elif used := fullest(latest(by_reader[reader], notes), notes):
            whole = finished(used, items)
            if rest := len(used.answers) - len(whole):
                fate = (
                    "Partial, and counted"
                    if partial
                    else "Left out as partial (--partial counts it)"
                )
                which = "in unfinished levels" if whole else f"of {len(items)}"
                notes.append(f"{fate}: {used.source}, {reader}'s {rest} answers {which}.")
            rows += [
                {"reader": reader, "item": item, "answer": used.answers[item]}
                | {"seconds": used.seconds[item], **items[item - 1]}
                for item in (sorted(used.answers) if partial else whole)
            ]
    if not rows:
        raise DataError("\n".join(["There are no answers to score.", *notes]))
    return pd.DataFrame(rows), notes
