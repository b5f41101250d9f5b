"""An atlas that is open: its cases, and the answer to a query."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import numpy as np
import pandas as pd

from tide.atlas import calibration, features, learning, storage
from tide.atlas.cases import Case, read_case
from tide.atlas.difficulty import UNCALIBRATED, Context, difficulty
from tide.atlas.search import Euclidean, Index, Neighbours, balance, nearest, vote
from tide.atlas.semantics import semantic_signatures
from tide.atlas.signatures import signatures
from tide.data import in_memory
from tide.data.patients import one_id_each, same_picture
from tide.errors import DataError, TideError
from tide.names import APPEARANCE, DENSE_SIFT, FEATURES

QUERIES_AT_ONCE = 256
Query = str | Path | Case | in_memory.Picture
Answer = dict[str, Any]


class Atlas:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self.manifest = storage.read_manifest(self.folder)
        self.signature: str = self.manifest["signature"]
        learned = storage.load(self.folder, self.manifest["learned"])
        self.learned, self.concepts = learned.arrays, learned.facts.get("concepts", [])
        batches = [storage.load(self.folder, batch["cases"]) for batch in self.manifest["batches"]]
        parts = [pd.DataFrame(batch.facts, dtype=object) for batch in batches]
        self.cases = pd.concat(parts, keys=range(len(parts)), names=["batch", "row"]).reset_index()
        self.vectors = {
            kind: np.concatenate([b.arrays[kind] for b in batches]) for kind in batches[0].arrays
        }
        kinds = signatures(self.manifest["backbone"], self.manifest["side"])
        self.kinds = {kind: kinds[kind] for kind in (DENSE_SIFT, self.signature)}
        self.classes, self.members = np.unique(
            self.cases["label"].to_numpy(str), return_inverse=True
        )

    def __len__(self) -> int:
        return len(self.cases)

    def __repr__(self) -> str:
        return (
            f"Atlas({len(self):,} cases, {len(self.classes)} classes, {self.signature} signature)"
        )

    def case(self, place: int) -> Case:
        row = self.cases.iloc[place]
        frames = storage.load_frames(
            self.folder, self.manifest["batches"][row["batch"]]["frames"], int(row["row"])
        )
        return Case(row["name"], row["label"], row["patient"], frames)

    def fetch_backbone(self) -> None:
        if FEATURES in self.vectors:
            from tide.models.backbones import fetch_weights  # slow to import

            fetch_weights(self.manifest["backbone"], download=True)

    def encode(self, cases: Sequence[Case]) -> dict[str, np.ndarray]:
        self.fetch_backbone()
        described = {kind: signature.describe(cases) for kind, signature in self.kinds.items()}
        vectors = learning.encoded(self.kinds, described, cases, self.learned)
        return {kind: vectors[kind] for kind in self.vectors}

    def weighted(self, vectors: np.ndarray) -> np.ndarray:
        weights = self.learned.get("weights", np.ones(1, np.float32))
        return vectors * (weights if self.signature == DENSE_SIFT else np.sqrt(weights))

    @cached_property
    def index(self) -> Index:
        return self.kinds[self.signature].index(self.weighted(self.vectors[self.signature]))

    @cached_property
    def appearances(self) -> Index:
        return Euclidean(self.vectors[APPEARANCE])

    @cached_property
    def context(self) -> Context:
        return Context(self.vectors[DENSE_SIFT], self.classes[self.members])

    @cached_property
    def patients(self) -> np.ndarray:
        """Cases added at different times may spell one patient differently."""
        return np.array(one_id_each(self.cases["patient"], self.cases["name"])[0])

    def same_patient(self, place: int) -> np.ndarray:
        """The case itself, and its patient's other cases."""
        patients = self.patients
        return (patients == patients[place]) if patients[place] else np.arange(len(self)) == place

    def search(self, vector: np.ndarray, k: int, hidden: np.ndarray | None = None) -> Neighbours:
        distances = self.index.distances(self.weighted(vector))
        return nearest(distances if hidden is None else np.where(hidden, np.inf, distances), k)

    def attributes(self, places: Sequence[int]) -> np.ndarray:
        """The difficulty attributes of the atlas's own cases, each among other patients'."""
        histograms, labels = self.vectors[DENSE_SIFT], self.classes[self.members]
        return np.stack(
            [
                self.context.attributes(histograms[p], labels[p], self.same_patient(p))
                for p in places
            ]
        )

    def difficulty(self, attributes: np.ndarray) -> np.ndarray:
        return difficulty(attributes, self.learned.get("difficulty", UNCALIBRATED))

    def concepts_of(self, histogram: np.ndarray) -> dict[str, float]:
        if not self.concepts:
            return {}
        values = semantic_signatures(histogram, self.learned["concepts"]).clip(0, 1)
        return dict(zip(self.concepts, values.round(3).tolist(), strict=True))

    @overload
    def query(self, source: Query, k: int = 5, balanced: bool = False) -> Answer: ...

    @overload
    def query(self, source: list | tuple, k: int = 5, balanced: bool = False) -> list[Answer]: ...

    def query(self, source: Any, k: int = 5, balanced: bool = False) -> Answer | list[Answer]:
        """The nearest cases to a file, a folder of frames or a picture, as plain JSON values.

        A list of those, or an array that stacks pictures, gives a list of answers.
        """
        if k < 1:
            raise TideError(f"Expected k of 1 or more, got {k}.")
        is_stack = isinstance(source, np.ndarray) and in_memory.is_stack(source)
        is_many = is_stack or isinstance(source, list | tuple)
        cases = [
            x if isinstance(x, Case) else read_case(x) for x in (source if is_many else [source])
        ]
        if blank := next((case for case in cases if case.is_blank), None):
            raise DataError(f"{blank.name} is blank: there is nothing in it to compare.")
        answers: list[Answer] = []
        for start in range(0, len(cases), QUERIES_AT_ONCE):
            encoded = self.encode(few := cases[start : start + QUERIES_AT_ONCE])
            answers += (
                self.answer(case, {kind: rows[row] for kind, rows in encoded.items()}, k, balanced)
                for row, case in enumerate(few)
            )
        return answers if is_many else answers[0]

    def notes_on(self, case: Case, places: np.ndarray, k: int) -> list[str]:
        notes = [f"The atlas has only {len(self)} cases; all are shown."] * (k > len(self))
        first = self.case(places[0])
        if same_picture(first.frames[0], case.frames[0]):
            notes.append(f"The query is itself a case of the atlas, {first.name}, and votes too.")
        if not all(self.patients[places]):
            notes.append("Some of these cases have no patient id, so they may be one patient's.")
        if APPEARANCE not in self.vectors:
            notes.append("This atlas votes even on an image of another kind. Build it again.")
        return notes

    def is_familiar(self, appearance: np.ndarray) -> bool:
        return bool(self.appearances.distances(appearance).min() <= self.learned["limit"][0])

    def by_class(self, shares: np.ndarray) -> dict[str, float]:
        return {str(self.classes[c]): round(float(shares[c]), 4) for c in np.argsort(-shares)}

    @property
    def is_calibrated(self) -> bool:
        """On all of the classes that it has now."""
        return len(self.learned.get("calibration", ())) == 1 + len(self.classes)

    def probabilities(self, vectors: np.ndarray, balanced: bool = False) -> np.ndarray:
        scores = features.class_scores(vectors, len(self.classes))
        return calibration.probabilities(scores, self.learned["calibration"], balanced)

    def opinion(self, own: dict[str, np.ndarray], found: Neighbours, balanced: bool) -> Answer:
        if APPEARANCE in own and not self.is_familiar(own[APPEARANCE]):  # format 1 keeps none
            return {
                "vote": None,
                "shares": {},
                "probabilities": None,
                "difficulty": None,
                "concepts": {},
            }
        shares = vote(self.members[found.places], found.distances, len(self.classes))
        shares = balance(shares, np.bincount(self.members)) if balanced else shares
        voted = str(self.classes[shares.argmax()])
        hardness = self.difficulty(self.context.attributes(own[DENSE_SIFT], voted))
        voting = self.classes[self.members[found.places]]
        return {
            "vote": voted,
            "shares": {name: x for name, x in self.by_class(shares).items() if name in voting},
            "probabilities": self.by_class(self.probabilities(own[self.signature], balanced))
            if self.is_calibrated
            else None,
            "difficulty": round(float(hardness), 3) if len(self.classes) > 1 else None,
            "concepts": self.concepts_of(own[DENSE_SIFT]),
        }

    def answer(self, case: Case, own: dict[str, np.ndarray], k: int, balanced: bool) -> Answer:
        places, distances = found = self.search(own[self.signature], k)
        return {
            "signature": self.signature,
            "neighbours": [
                {
                    "path": self.cases.at[place, "name"],
                    "label": self.cases.at[place, "label"],
                    "patient": str(self.patients[place]),
                    "distance": round(distance, 6),
                    "case": place,
                    "concepts": self.concepts_of(self.vectors[DENSE_SIFT][place]),
                }
                for place, distance in zip(places.tolist(), distances.tolist(), strict=True)
            ],
            **self.opinion(own, found, balanced),
            "difficulty_calibrated": "difficulty" in self.learned,
            "notes": self.notes_on(case, places, k),
        }
