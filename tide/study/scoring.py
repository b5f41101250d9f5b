"""`tide study score`: answers to tables, and to the files that an atlas learns from."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from tide import paths
from tide.atomic import new_folder
from tide.report.exhibit import Table
from tide.report.page import write_report
from tide.study.answers import read_answers
from tide.study.atlas_kits import LEVELS, LIKERT
from tide.study.kit import read_key
from tide.study.tallies import agreement_table, rates
from tide.study.turing_tables import one_key_readers, turing_tables
from tide.text import spreadsheet

Scored = tuple[list[Table], dict[str, pd.DataFrame]]  # tables, and files for `tide atlas learn`


@dataclass(frozen=True)
class Scores:
    tables: list[Table]
    notes: list[str]
    folder: Path
    files: list[str]

    def __str__(self) -> str:
        tables = (f"{t.title}\n{t.shown.to_string(index=False)}\n{t.caption}" for t in self.tables)
        return "\n\n".join([*tables, self.tables[0].stamp, *self.notes])

    def summary(self) -> dict[str, Any]:
        return {t.name: json.loads(t.data.to_json(orient="records")) for t in self.tables} | {
            "notes": self.notes
        }


def score_similarity(answers: pd.DataFrame, stamp: str) -> Scored:
    counts = pd.crosstab(answers["reader"], answers["answer"]).reindex(
        columns=list(LIKERT), fill_value=0
    )
    counts = counts.rename_axis(index="Reader", columns=None).reset_index()
    caption = "Teach the atlas with: tide atlas learn ATLAS --similarity similarity.csv"
    tables = [
        Table("ratings", "Ratings given", caption, stamp, counts, counts),
        *agreement_table(answers, ["a", "b"], stamp),
    ]
    return tables, {
        "similarity.csv": answers[["a", "b", "reader"]].assign(rating=answers["answer"].map(LIKERT))
    }


def score_training(answers: pd.DataFrame, stamp: str) -> Scored:
    answers = answers.assign(right=answers["answer"] == answers["truth"])
    errors = (~answers["right"]).groupby(answers["path"]).agg(error_rate="mean", readers="size")
    scores = rates(
        answers, "level", {level: level for level in LEVELS}, "levels", "Scores by level", stamp
    )
    return [scores, *agreement_table(answers, ["path"], stamp)], {
        "errors.csv": errors.reset_index()
    }


SCORERS = {
    "turing": lambda answers, stamp: (turing_tables(answers, stamp), {}),
    "similarity": score_similarity,
    "training": score_training,
}


def score(
    study: str | Path,
    answers: Sequence[str | Path],
    out: str | Path | None = None,
    partial: bool = False,
) -> Scores:
    """By default into a new `results-N` in the study's folder."""
    study = Path(study).expanduser()
    key, folder = read_key(study), Path(out) if out else paths.unused(study / "results")
    given, notes = read_answers(key, answers, partial)
    if key["kind"] == "turing":
        notes += one_key_readers(given).values()
    size = f" · Images of {key['size']} px" if "size" in key else ""
    stamp = f"Data: {len(given):,} answers of {given['reader'].nunique()} reader(s){size}"
    tables, files = SCORERS[key["kind"]](given, stamp)
    files["answers.csv"] = given
    with new_folder(folder) as staging:
        for name, table in files.items():
            (staging / name).write_bytes(spreadsheet(table).encode())
        write_report(
            staging / "report.html",
            f"Reader study: {key['kind']}",
            notes,
            tables,
            "tables",
            list(files),
        )
    return Scores(tables, notes, folder, list(files))
