"""Images with judgements: the rocks and their real raters, or the phantom and simulated ones."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from tide.atlas import judgements
from tide.atlas.cases import Case, read_case
from tide.atlas.similarity import Ratings
from tide.data.fibre_phantom import TISSUES
from tide.experiments.atlas.stand_ins import phantom_cases
from tide.names import PHANTOM, ROCKS

# The rocks' six present-or-absent features, and two of their rated scales cut at the midpoint.
ROCK_SCALES, MIDPOINT = ("lightness", "shininess"), 5


@dataclass(frozen=True, eq=False)
class Judged:
    name: str
    cases: list[Case]
    ratings: Ratings
    concepts: pd.DataFrame  # True or False for each case
    others: list[Case]  # apart from `cases`: they give the vocabulary, and have error rates
    errors: pd.DataFrame  # `case` among the others, the `condition` it was shown in, `error_rate`

    @cached_property
    def digest(self) -> str:
        pictures = [case.digest for case in (*self.cases, *self.others)]
        tables = (self.ratings.rating.tolist(), self.concepts.to_csv(), self.errors.to_csv())
        return hashlib.sha256(repr((pictures, tables)).encode()).hexdigest()


def rocks(folder: Path) -> Judged:
    def cases_of(paths: list[str]) -> list[Case]:
        return [read_case(folder / path, label=Path(path).name.split("_")[1]) for path in paths]

    table = pd.read_csv(folder / "concepts_360.csv")
    concepts = (table.filter(like="has_") >= 0.5).join(table[list(ROCK_SCALES)] > MIDPOINT)
    concepts.columns = concepts.columns.str.removeprefix("has_").str.replace("_", " ")
    errors = pd.read_csv(folder / "reader_errors_120.csv").query("not seen_in_training")
    errors["case"], others = pd.factorize(errors["path"])
    paths = table["path"].tolist()
    ratings = judgements.read_ratings(folder / "similarity_360.csv", paths)
    errors = errors[["case", "condition", "error_rate"]]
    return Judged(ROCKS, cases_of(paths), ratings, concepts, cases_of(others.tolist()), errors)


def simulated() -> Judged:
    """Simulated raters, who see a phantom's class and add noise. For tests only."""
    rng, cases = np.random.default_rng(0), phantom_cases(patients=8, length=1)
    cases, others = [c for i, c in enumerate(cases) if i % 4], cases[::4]
    grades = np.array([list(TISSUES).index(case.label) for case in cases])
    first, second = np.triu_indices(len(cases), 1)
    rating = (2 - 2 * abs(grades[first] - grades[second]) + rng.normal(0, 0.7, len(first))).clip(
        -2, 2
    )
    concepts = pd.DataFrame(
        {"round crypts": grades == 0, "long crypts": grades == 1, "disorder": grades == 2}
    )
    errors = pd.DataFrame(
        {
            "case": range(len(others)),
            "condition": "all",
            "error_rate": rng.uniform(0, 0.5, len(others)),
        }
    )
    return Judged(PHANTOM, cases, Ratings.of(first, second, rating), concepts, others, errors)
