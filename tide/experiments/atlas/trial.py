"""An atlas as users build it, tried on new patients, on turned frames and on foreign images."""

import string
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from tide.atlas import building
from tide.atlas.atlas import Atlas
from tide.atlas.cases import SIDE, Case, read_case
from tide.atlas.evaluation import K
from tide.atlas.search import balance, vote
from tide.data import kvasir, see_ai
from tide.data.frames import Frames
from tide.errors import UnavailableError
from tide.experiments.atlas import stand_ins
from tide.experiments.atlas.stand_ins import StandIn
from tide.experiments.features import has_weights
from tide.experiments.run import Run
from tide.experiments.store import Result, cached
from tide.metrics.calibration import calibration_error
from tide.metrics.jackknife import estimate_percentage, jackknifed_auc, jackknifed_mean, mean_of
from tide.names import APPEARANCE, DENSE_SIFT, FEATURES, KATHER, PHANTOM, ROCKS, SEE_AI_BLOCKS
from tide.records import Record

MOST_OF_A_KIND, LETTERS, MOST_TURNED, AMONG_FIRST, DIMMED_TO = 100, 20, 200, 3, 0.7
TESTED_PATIENTS = 3  # the last ones, where a set has no split of its own
Split = tuple[StandIn, StandIn]  # the atlas's cases, and those of the new patients


def spaced(items: Sequence[Any], most: int) -> list[Any]:
    return list(items[:: -(-len(items) // most)])


def typed_letter(number: int) -> Case:
    rng, page = np.random.default_rng(number), Image.new("RGB", (600, 600), "white")
    lines = ("".join(rng.choice(list(string.ascii_lowercase + 6 * " "), 70)) for _ in range(30))
    ImageDraw.Draw(page).text((40, 40), "\n".join(lines), "black", font_size=12 + number % 18)
    return read_case(page, "Typed letters")


def turned_and_dimmed(case: Case, degrees: float) -> Case:
    turned = Image.fromarray(case.frames[0]).rotate(degrees, Image.Resampling.BICUBIC)
    return replace(case, frames=(DIMMED_TO * np.asarray(turned)[None]).astype(np.uint8))


def scores_of(
    plain: np.ndarray, balanced: np.ndarray, members: np.ndarray, patients: np.ndarray
) -> dict[str, float]:
    """From each class's share, [cases, classes], as it is and as if classes were of one size."""
    classes, right = np.unique(members), 100.0 * (balanced.argmax(1) == members)
    replicates = {
        "auc": mean_of([jackknifed_auc(members == c, plain[:, c], patients) for c in classes]),
        "balanced": mean_of([jackknifed_mean(right, patients, members == c) for c in classes]),
        "accuracy": jackknifed_mean(100.0 * (plain.argmax(1) == members), patients),
    }
    return {
        name + end: value
        for name, own in replicates.items()
        for end, value in zip(("", "_low", "_high"), estimate_percentage(own), strict=True)
    } | {"calibration_error": calibration_error(plain, members)}


def diagnoses(atlas: Atlas, tested: list[Case], vectors: np.ndarray) -> list[dict[str, Any]]:
    """Of every case, even one that the atlas would decline."""
    labels, patients = building.labels_and_patients(tested)
    members, found = atlas.classes.searchsorted(labels), [atlas.search(x, K) for x in vectors]
    votes = np.stack([vote(atlas.members[p], d, len(atlas.classes)) for p, d in found])
    answers = {"vote": (votes, balance(votes, np.bincount(atlas.members)))}
    if atlas.is_calibrated:
        answers["probability"] = atlas.probabilities(vectors), atlas.probabilities(vectors, True)
    return [{"answer": k, **scores_of(*x, members, patients)} for k, x in answers.items()]


def trial(known: StandIn, new: StandIn, foreign: StandIn, signature: str, backbone: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        atlas = building.build(
            known.cases, Path(folder, "atlas"), signature, backbone=backbone, say=lambda _: None
        )
        own, originals = atlas.encode(new.cases), spaced(known.cases, MOST_TURNED)
        angles = np.random.default_rng(0).uniform(0, 360, len(originals))
        answers = atlas.query(list(map(turned_and_dimmed, originals, angles)), AMONG_FIRST)
        found = [
            case.name in (neighbour["path"] for neighbour in answer["neighbours"])
            for case, answer in zip(originals, answers, strict=True)
        ]
        declined = pd.Series([answer["vote"] is None for answer in atlas.query(foreign.cases)])
    outcomes = {
        ("Turned and dimmed frames", "find their original"): found,
        ("New patients' cases", "get no vote"): [not atlas.is_familiar(x) for x in own[APPEARANCE]],
    } | {(k, "get no vote"): x for k, x in declined.groupby([c.label for c in foreign.cases])}
    counts = [
        {"images": images, "outcome": outcome, "count": int(sum(x)), "of": len(x)}
        for (images, outcome), x in outcomes.items()
    ]
    return Result(facts={"scores": diagnoses(atlas, new.cases, own[signature]), "counts": counts})


def by_last_patients(data: StandIn) -> Split:
    last = sorted({case.patient for case in data.cases})[-TESTED_PATIENTS:]
    known, new = ([x for x in data.cases if (x.patient in last) == wanted] for wanted in (0, 1))
    return StandIn(data.name, known), StandIn(data.name, new)


def as_cases(frames: Frames) -> list[Case]:
    facts = (column.tolist() for column in (frames.names, frames.labels, frames.patients))
    return list(map(Case, *facts, frames.images[:, None]))


def see_ai_blocks() -> Split:
    parts = see_ai.read_parts(SIDE)
    known, new = (StandIn(SEE_AI_BLOCKS, as_cases(parts[part])) for part in ("training", "test"))
    return known, new


def public_splits(run: Run) -> dict[str, Split]:
    readers = {
        SEE_AI_BLOCKS: see_ai_blocks,
        KATHER: lambda: by_last_patients(stand_ins.kather(run.download)),
    }
    splits = {}
    for name, read in readers.items():
        try:
            splits[name] = read()
        except UnavailableError as error:
            run.notice(f"{error} The trial of an atlas on it is redrawn.")
    return splits


def foreign_to(name: str, splits: dict[str, Split]) -> StandIn:
    """Typed letters, and whichever other sets are at hand."""
    cases = list(map(typed_letter, range(LETTERS)))
    for other in sorted(splits.keys() - {name}):
        cases += (replace(x, label=other) for x in spaced(splits[other][1].cases, MOST_OF_A_KIND))
    if name != PHANTOM and (rocks := sorted(kvasir.cache_folder("rocks").glob("*/*.*g"))):
        cases += (read_case(path, ROCKS) for path in spaced(rocks, MOST_OF_A_KIND))
    return StandIn("", cases)


def record_trials(run: Run) -> list[Record]:
    """On the phantom, or where `retrain` names the atlas, on SEE-AI and Kather's tiles."""
    splits, records = public_splits(run) if stand_ins.is_asked_for(run) else {}, []
    if run.dataset.name == PHANTOM:
        splits[PHANTOM] = by_last_patients(StandIn(PHANTOM, stand_ins.phantom_cases(7, 1)))
    for name, (known, new) in splits.items():
        inputs, backbone = (known, new, foreign_to(name, splits)), run.profile.probe_backbone
        jobs = {
            kind: cached("trial", trial, *inputs, kind, backbone, seconds=cost * len(known.cases))
            for kind, cost in ((DENSE_SIFT, 0.02), (FEATURES, 0.08))
        }
        if not has_weights(run, backbone, [jobs[FEATURES]], "The trials of an atlas are redrawn."):
            break
        results = dict(zip(jobs, run.results(list(jobs.values())), strict=True))
        tables = {
            table: pd.DataFrame(
                {"signature": kind} | row for kind, x in results.items() for row in x.facts[table]
            )
            for table in ("scores", "counts")
        }
        patients = len({case.patient for case in new.cases})
        facts = {"known": len(known.cases), "new": len(new.cases), "patients": patients}
        records.append(run.record("trial", data=name, facts=facts, tables=tables))
    return records
