"""Take cases out of an atlas, or give them another class."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tide.atlas import features, storage
from tide.atlas.atlas import Atlas
from tide.atlas.judgements import CaseNames
from tide.atlas.learning import learned_from
from tide.atlas.signatures import signatures
from tide.data import dicom
from tide.data.layouts import is_missing
from tide.data.patients import spelling_of
from tide.data.reader import gist, spellings
from tide.errors import DataError, TideError
from tide.experiments.store import Result
from tide.names import DENSE_SIFT, FEATURES

TAUGHT = {"weights": "--similarity", "difficulty": "--errors", "concepts": "--concepts"}
Say = Callable[[str], None]


def chosen(atlas: Atlas, patient: str, case: str, label: str = "") -> np.ndarray:
    """True for each case that is meant."""
    if sum(map(bool, (patient, case, label))) != 1:
        raise TideError("Expected one way to choose the cases, such as --patient or --case.")
    if case:
        places = CaseNames(atlas.cases["name"].tolist()).places_of(case)
        if len(places) > 1:
            raise DataError(f"{case!r} fits {len(places)} cases. Give more of its path.")
        found = np.isin(range(len(atlas)), places)
    elif label:
        found = atlas.cases["label"].map(gist).to_numpy() == gist(label)
    else:
        spelled = {spelling_of(patient), spelling_of(dicom.code_for(patient))}
        named = [bool(own) and spelling_of(own) in spelled for own in atlas.cases["patient"]]
        found = np.isin(atlas.patients, atlas.patients[named])
    if not found.any():
        raise DataError(f"{patient or case or label!r} is not in the atlas.")
    return found


def rewrite(
    atlas: Atlas, kept: np.ndarray, labels: np.ndarray, still_true: set[str], say: Say
) -> Atlas:
    """With the kept cases alone. What is not `still_true` is learned again, or forgotten."""
    atlas.fetch_backbone()
    kinds = {kind: signatures(atlas.manifest["backbone"])[kind] for kind in atlas.kinds}
    cases = [
        replace(atlas.case(place), label=str(labels[place]), patient=str(atlas.patients[place]))
        for place in np.flatnonzero(kept).tolist()
    ]
    described = {kind: signature.describe(cases) for kind, signature in kinds.items()}
    earlier = {name: array for name, array in atlas.learned.items() if name in still_true}
    learned, vectors = learned_from(kinds, described, cases, earlier)
    facts: dict[str, Any] = {"concepts": atlas.concepts} if "concepts" in learned else {}
    rows, batches = atlas.cases.assign(label=labels)[kept], atlas.manifest["batches"]
    films = [
        storage.load_jpegs(atlas.folder, batches[batch]["frames"], row)
        for batch, row in zip(rows["batch"], rows["row"], strict=True)
    ]
    changed = {
        "side": features.SIDE,
        "learned": storage.save(atlas.folder, "learned", Result(learned, facts)),
        "batches": [storage.save_encoded(atlas.folder, rows, films, vectors)],
    }
    storage.commit(atlas.folder, atlas.manifest | changed)
    if lost := [
        option for name, option in TAUGHT.items() if name in atlas.learned.keys() - learned
    ]:
        say(f"What judgements taught is gone. Run `tide atlas learn` with {', '.join(lost)}.")
    return Atlas(atlas.folder)


def remove(folder: str | Path, patient: str = "", case: str = "", say: Say = print) -> Atlas:
    """No frame or name of theirs stays in the folder, nor anything that was learned from them."""
    with storage.changing(folder):
        atlas = Atlas(folder)
        if (gone := chosen(atlas, patient, case)).all():
            raise DataError(f"No case would be left. To remove them all, delete {atlas.folder}.")
        labels = atlas.cases["label"].to_numpy(str)
        smaller = rewrite(atlas, ~gone, labels, set(), say)
    say(f"Removed {gone.sum():,} case(s).")
    return smaller


def relabel(
    folder: str | Path,
    to: str,
    patient: str = "",
    case: str = "",
    label: str = "",
    say: Say = print,
) -> Atlas:
    if is_missing(to):
        raise DataError(f"Expected a class, got {to!r}, which stands for none.")
    with storage.changing(folder):
        atlas = Atlas(folder)
        meant, labels = chosen(atlas, patient, case, label), atlas.cases["label"].to_numpy(str)
        to = spellings([to.strip()], labels[~meant].tolist())[to.strip()]
        # The classes shape the features' signature, and weights rest on the signature.
        holds = {DENSE_SIFT, *TAUGHT} - ({"weights"} if atlas.signature == FEATURES else set())
        changed = rewrite(atlas, np.ones(len(atlas), bool), np.where(meant, to, labels), holds, say)
    say(f"{meant.sum():,} case(s) are now {to}.")
    return changed
