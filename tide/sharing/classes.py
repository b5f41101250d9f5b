"""Class names go into shared sets and reports, but only those that cannot be a person's."""

import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from tide.data.findings import is_finding
from tide.data.frames import CLASSES, Frames
from tide.data.layouts import normal_and_abnormal
from tide.data.patients import spelling_of
from tide.data.reader import gist
from tide.errors import DataError, TideError
from tide.text import folder_name, spreadsheet

Names = Mapping[str, str]  # a class as it is filed, and as it may be shared
LONE = "frames"
# One letter at most, since two are initials; and not P1 or S1, which number patients and subjects.
SHORT_CODE = re.compile(r"(?![ps]\W?\d)[a-z]?([-_<>+ ]?\d\d?([-_.]\d\d?)?)?|class[-_ ]\d+|frames")


def is_shareable(name: str) -> bool:
    return is_finding(name) or SHORT_CODE.fullmatch(gist(name)) is not None


def named_after_patients(frames: Frames) -> set[str]:
    """Classes such as `7` that hold the frames of patient 7 and of nobody else."""
    return {
        label
        for label in frames.class_counts
        if {spelling_of(p) for p in set(frames.patients[frames.labels == label])}
        == {spelling_of(label)}
    }


def checked(given: Names | None, classes: Iterable[str]) -> dict[str, str]:
    """The names that the user gave for sharing, under the classes' own spelling."""
    known = {gist(label): label for label in classes}
    if unknown := [label for label in given or {} if gist(label) not in known]:
        raise TideError(f"No class is called {unknown}. The classes are {list(known.values())}.")
    return {known[gist(label)]: name.strip() or label for label, name in (given or {}).items()}


def shared_names(
    classes: Iterable[str], given: Names, suspect: Iterable[str] = ()
) -> dict[str, str]:
    """Each class's name in whatever is shared. The rest are numbered in the order given."""
    classes = list(classes)
    names = {c: c for c in classes if is_shareable(c) and c not in suspect} | dict(given)
    taken = [gist(name) for name in names.values()]
    if repeated := [name for name in names.values() if taken.count(gist(name)) > 1]:
        raise TideError(f"Two classes would be shared as {repeated[0]!r}. Name them differently.")
    numbered = (name for n in itertools.count(1) if (name := f"class-{n}") not in taken)
    free = itertools.chain([LONE] if len(classes) == 1 else [], numbered)
    return {label: names.get(label) or next(free) for label in classes}


def names_for(frames: Frames, given: Names | None) -> dict[str, str]:
    classes = frames.class_counts
    return shared_names(classes, checked(given, classes), named_after_patients(frames))


def renamed(frames: Frames, names: Names) -> Frames:
    """Classes match by the name they are filed or shared under, whatever its case."""
    spelling = {
        gist(form): name
        for pairs in (zip(names.values(), names.values(), strict=True), names.items())
        for label, name in pairs
        for form in (folder_name(label), label)
    }
    return replace(frames, labels=np.array([spelling.get(gist(x), x) for x in frames.labels], str))


def in_two_classes(frames: Frames) -> Frames:
    """Findings as `abnormal`. Frames that are neither keep their class."""
    try:
        relabelled = normal_and_abnormal(frames)
    except DataError:
        return frames
    labels = dict(zip(relabelled.names, relabelled.labels, strict=True))
    pairs = zip(frames.names, frames.labels, strict=True)
    return replace(frames, labels=np.array([labels.get(*pair) for pair in pairs]))


def with_shared_classes(
    names: Names, real: Frames, synthetic: Frames, *more_real: Frames
) -> tuple[list[Frames], dict[str, str]]:
    """Each set under shared names: `names` for the real classes, and numbers for any other."""
    sets = [real, synthetic, *more_real]
    if set(map(gist, synthetic.class_counts)) == set(CLASSES) != set(map(gist, names.values())):
        sets = [part if part is synthetic else in_two_classes(part) for part in sets]
    if len(names) == 1:  # a lone class is only a folder's name
        (lone,) = names.values()
        sets = [
            replace(part, labels=np.full(len(part), lone)) if len(part.class_counts) == 1 else part
            for part in sets
        ]
    sets, settled = [renamed(part, names) for part in sets], {n: n for n in names.values()}
    rest = {gist(c): c for part in sets[::-1] for c in part.class_counts if c not in settled}
    numbered = shared_names([*settled, *rest.values()], settled)
    return [renamed(part, numbered) for part in sets], {c: numbered[c] for c in rest.values()} | {
        **names
    }


def mapping_lines(names: Names) -> list[str]:
    """For the user's eyes only."""
    lines = [f"  {label} is shared as {name}" for label, name in names.items() if label != name]
    advice = "Only names that cannot be a person's are shared. To choose one: --name CLASS=NAME"
    return [advice, *lines] if lines else []


def mapping_table(names: Names) -> str:
    return spreadsheet({"class": list(names), "shared_as": list(names.values())})
