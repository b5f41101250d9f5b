"""Build an atlas, add to it, teach it, and evaluate it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tide.atlas import evaluation, features, judgements, storage
from tide.atlas.atlas import Atlas
from tide.atlas.cases import Case, filed_once, read_cases, respelled
from tide.atlas.difficulty import learn_difficulty
from tide.atlas.learning import learned_from
from tide.atlas.search import chi_squared_terms, squared_terms
from tide.atlas.semantics import learn_concept
from tide.atlas.signatures import signatures
from tide.atlas.similarity import learn_weights
from tide.atomic import new_folder, refuse_used
from tide.data.folds import of_unknown_patients
from tide.data.layouts import is_normal
from tide.data.left_out import lines_for
from tide.errors import DataError, TideError, UnavailableError
from tide.experiments.store import Result
from tide.models.backbones import why_unavailable
from tide.names import ATLAS_METHODS, DENSE_SIFT, DINO, FEATURES
from tide.outputs import claim_output

Source = str | Path | Sequence[Case]
Say = Callable[[str], None]
AUTO = "auto"
CHOOSING_FITS, CHOOSING_CASES = 3, 1500
LEAST_ERROR_RATES, LEAST_OF_A_CONCEPT = 8, 2


def as_cases(data: Source, say: Say, **options: Any) -> list[Case]:
    if not isinstance(data, str | Path):
        return list(data)
    cases, skipped = read_cases(data, **options)
    for line in lines_for(skipped):
        say(line)
    return cases


def labels_and_patients(cases: Sequence[Case]) -> tuple[np.ndarray, np.ndarray]:
    """A case without a patient counts as a patient of its own."""
    patients = [case.patient or f"case {place}" for place, case in enumerate(cases)]
    return np.array([case.label for case in cases]), np.array(patients)


def better_signature(
    described: dict[str, Any], cases: Sequence[Case], backbone: str, say: Say
) -> str:
    tried = np.arange(len(cases)) % -(-len(cases) // CHOOSING_CASES) == 0
    tried &= ~of_unknown_patients([case.patient for case in cases])
    labels, patients = (column[tried] for column in labels_and_patients(cases))
    accuracy = {}
    for kind, descriptions in described.items():
        few = evaluation.subset(descriptions, tried)
        votes = evaluation.knn_votes(
            signatures(backbone)[kind], few, labels, patients, CHOOSING_FITS
        )
        accuracy[kind] = (np.unique(labels)[votes[evaluation.K - 1].argmax(1)] == labels).mean()
    say("Right on other patients: " + ", ".join(f"{k} {v:.0%}" for k, v in accuracy.items()))
    return max(accuracy, key=accuracy.__getitem__)


def kinds_to_try(signature: str, cases: Sequence[Case], backbone: str, say: Say) -> list[str]:
    comparable = all(len(set(column)) > 1 for column in labels_and_patients(cases))
    if signature == DENSE_SIFT or (signature == AUTO and not comparable):
        return [DENSE_SIFT]
    if reason := why_unavailable(backbone):
        if signature == FEATURES:
            raise UnavailableError(reason)
        say(f"{reason} Dense SIFT is used.")
        return [DENSE_SIFT]
    return [DENSE_SIFT, FEATURES]


def build(
    data: Source,
    out: str | Path,
    signature: str = AUTO,
    clips: bool = False,
    backbone: str = DINO,
    say: Say = print,
) -> Atlas:
    """By default the signature is the one that classifies these cases better."""
    if signature not in (AUTO, DENSE_SIFT, FEATURES):
        raise TideError(f"Expected the signature auto, sift or features, got {signature!r}.")
    out = refuse_used(Path(out))
    cases, kinds = filed_once(as_cases(data, say, clips=clips), say), signatures(backbone)
    described = {k: kinds[k].describe(cases) for k in kinds_to_try(signature, cases, backbone, say)}
    if signature == AUTO:
        signature = (
            better_signature(described, cases, backbone, say) if len(described) > 1 else DENSE_SIFT
        )
    # Visual words are always kept: overlays, difficulty and concepts rest on them.
    described = {kind: described[kind] for kind in (DENSE_SIFT, signature)}
    learned, vectors = learned_from(kinds, described, cases, {})
    with new_folder(out) as staging:
        claim_output(staging, "atlas")
        manifest = {
            "signature": signature,
            "backbone": backbone,
            "side": features.SIDE,
            "learned": storage.save(staging, "learned", Result(learned)),
            "batches": [storage.save_batch(staging, cases, vectors)],
        }
        storage.commit(staging, manifest)
    return Atlas(out)


def add(
    folder: str | Path,
    data: Source,
    clips: bool = False,
    label: str = "",
    patient: str = "",
    say: Say = print,
) -> Atlas:
    """Cases already there are passed over, so an interrupted `add` can simply be repeated."""
    with storage.changing(folder):
        atlas, new = Atlas(folder), []
        known = dict(zip(atlas.cases["digest"], atlas.cases["label"], strict=True))
        cases = as_cases(data, say, clips=clips, label=label, patient=patient)
        # A case that is there under another id shows whose the cases that come with it are.
        owners = dict(zip(atlas.cases["digest"], atlas.cases["patient"], strict=True))
        same = {c.patient: owners[c.digest] for c in cases if c.patient and owners.get(c.digest)}
        cases = [replace(case, patient=same.get(case.patient, case.patient)) for case in cases]
        for case in respelled(cases, atlas.classes.tolist()):
            if case.digest in known:
                say(f"Left out: {case.name} (already in the atlas, as {known[case.digest]})")
            else:
                known[case.digest] = case.label
                new.append(case)
        if new:
            batches = [
                *atlas.manifest["batches"],
                storage.save_batch(atlas.folder, new, atlas.encode(new)),
            ]
            storage.commit(atlas.folder, atlas.manifest | {"batches": batches})
        return Atlas(folder)


def learn(
    folder: str | Path,
    similarity: str | Path | None = None,
    errors: str | Path | None = None,
    concepts: str | Path | None = None,
) -> Atlas:
    """Each table replaces what an earlier one of its kind taught."""
    if not (similarity or errors or concepts):
        raise TideError("Expected a table of similarity ratings, of error rates or of concepts.")
    with storage.changing(folder):
        atlas = Atlas(folder)
        names, learned, known = atlas.cases["name"].tolist(), dict(atlas.learned), atlas.concepts
        if similarity:
            ratings, vectors = (
                judgements.read_ratings(similarity, names),
                atlas.vectors[atlas.signature],
            )
            terms = chi_squared_terms if atlas.signature == DENSE_SIFT else squared_terms
            learned["weights"] = learn_weights(
                terms(vectors[ratings.first], vectors[ratings.second]), ratings.very_similar
            )
        if errors:
            rates = judgements.read_shares(errors, judgements.ERRORS, names)["error_rate"].dropna()
            if len(rates) < LEAST_ERROR_RATES:
                raise DataError(
                    f"Expected error rates of {LEAST_ERROR_RATES} cases, got {len(rates)}."
                )
            learned["difficulty"] = learn_difficulty(
                atlas.attributes(rates.index.tolist()), rates.to_numpy()
            )
        if concepts:
            table = judgements.read_shares(concepts, judgements.CONCEPTS, names)
            known, learned["concepts"] = table.columns.tolist(), concept_weights(atlas, table)
        saved = storage.save(atlas.folder, "learned", Result(learned, {"concepts": known}))
        storage.commit(atlas.folder, atlas.manifest | {"learned": saved})
        return Atlas(folder)


def concept_weights(atlas: Atlas, table: pd.DataFrame) -> np.ndarray:
    if table.columns.empty:
        raise DataError("Expected a column for each concept, beside the path.")
    rows = []
    for name, column in table.items():
        present = column.dropna() >= 0.5
        if min(present.sum(), (~present).sum()) < LEAST_OF_A_CONCEPT:
            raise DataError(
                f"The concept {name!r} needs {LEAST_OF_A_CONCEPT} cases with it and without."
            )
        rows.append(learn_concept(atlas.vectors[DENSE_SIFT][present.index], present.to_numpy()))
    return np.stack(rows)


def findings(labels: np.ndarray) -> list[str]:
    """The positive side of the binary task: all but the normal classes, or the second of two."""
    classes = np.unique(labels).tolist()
    others = [label for label in classes if not is_normal(label)]
    return others if len(others) < len(classes) else classes[1:] if len(classes) == 2 else []


def evaluate(
    data: Source, rivals: bool = False, clips: bool = False, backbone: str = DINO, say: Say = print
) -> dict[str, Any]:
    """Leave-one-patient-out k-NN on an atlas's cases, or on data. All is learned again."""
    if isinstance(data, str | Path) and (Path(data).expanduser() / storage.MANIFEST).exists():
        atlas = Atlas(data)
        cases, backbone = (
            [atlas.case(place) for place in range(len(atlas))],
            atlas.manifest["backbone"],
        )
        methods = list(atlas.kinds)
    else:
        cases = as_cases(data, say, clips=clips)
        methods = kinds_to_try(AUTO, cases, backbone, say)
    cases = filed_once(cases, say)  # an atlas may have been added to under other ids
    unknown = of_unknown_patients([case.patient for case in cases])
    cases = evaluation.subset(cases, ~unknown)
    labels, patients = labels_and_patients(cases)
    votes: dict[str, np.ndarray] = {}
    for method in (*(evaluation.RIVALS if rivals else ()), *methods):
        votes |= evaluation.votes_of(method, cases, labels, patients, backbone, nbnn=rivals)
    tables = evaluation.summarise(votes, labels, patients, findings(labels), DENSE_SIFT)
    notes = []
    if unknown.any():
        notes.append(f"Left out: {unknown.sum()} cases without an id, which may be any patient's.")
    if thin := evaluation.thin_classes(labels, patients):
        notes.append(f"Too few patients to judge: {', '.join(thin)}.")
    if not all(case.patient for case in cases):
        notes.append(
            "Cases without a patient count as a patient each, so accuracy may be too high."
        )
    rows = tables["accuracy"].round(2).astype(object).where(tables["accuracy"].notna(), None)
    return {
        "cases": len(cases),
        "patients": len(set(patients)),
        "k": evaluation.K,
        "methods": rows.to_dict("records"),
        "notes": notes,
    }


def evaluation_text(result: dict[str, Any]) -> str:
    lines = [
        "{cases:,} cases of {patients:,} patients, {k} neighbours, 95% intervals".format(**result)
    ]
    for row in result["methods"]:
        auc = f", AUC {row['auc']:.1f}" if "auc" in row else ""
        right = "{accuracy:.1f}% right ({low:.1f} to {high:.1f})".format(**row)
        lines.append(f"{ATLAS_METHODS[row['method']]:35} {right}{auc}")
    return "\n".join([*lines, *result["notes"]])
