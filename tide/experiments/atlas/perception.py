"""Figs. 7 to 10: distances, concepts and difficulty against people's judgements."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import permutation_test
from sklearn.model_selection import GroupKFold, RepeatedKFold

from tide.atlas import evaluation, features, pictures, similarity
from tide.atlas.difficulty import Context, difficulty, learn_difficulty
from tide.atlas.search import ChiSquared, Euclidean, chi_squared_terms, nearest, squared_terms
from tide.atlas.semantics import learn_concept, semantic_signatures
from tide.atlas.signatures import signatures, standardised
from tide.data import kvasir
from tide.experiments.atlas import judged
from tide.experiments.atlas.judged import Judged
from tide.experiments.atlas.stand_ins import is_asked_for
from tide.experiments.features import has_weights
from tide.experiments.run import Run
from tide.experiments.store import Result, cached
from tide.metrics.intervals import repeated_folds_interval
from tide.metrics.jackknife import estimate_percentage, jackknifed_auc
from tide.metrics.roc import FALSE_POSITIVE_GRID, roc_on_grid
from tide.names import DENSE_SIFT, FEATURES, PHANTOM
from tide.records import Record

REPEATS, FOLDS, MOST_NEIGHBOURS = 30, 3, 40
SEMANTIC, LEARNED = "semantic", "+learned"
SHOWN = 4


def encoded(data: Judged, backbone: str) -> dict[str, np.ndarray]:
    """Of the cases and then the others. What a signature learns, it learns from the others."""
    kinds = signatures(backbone)
    # No classes here, only looks.
    kinds[FEATURES] = standardised(lambda x: features.pooled_rows(features.describe(x, backbone)))
    vectors = {}
    for method in (*evaluation.RIVALS, DENSE_SIFT, FEATURES):
        described = kinds[method].describe([*data.cases, *data.others])
        learned = kinds[method].learn(described[len(data.cases) :], np.zeros(len(data.others)))
        vectors[method] = kinds[method].encode(described, learned)
    return vectors


def all_pairs(vectors: np.ndarray, histograms: bool) -> np.ndarray:
    index = (ChiSquared if histograms else Euclidean)(vectors)
    return np.stack([index.distances(vector) for vector in vectors])


def learned_distances(
    vectors: np.ndarray, histograms: bool, ratings: similarity.Ratings
) -> np.ndarray:
    terms = (chi_squared_terms if histograms else squared_terms)(
        vectors[ratings.first], vectors[ratings.second]
    )
    weights = similarity.learn_weights(terms, ratings.very_similar)
    return all_pairs(vectors * (weights if histograms else np.sqrt(weights)), histograms)


def held_out_folds(count: int, repeats: int) -> Iterator[np.ndarray]:
    for _, test in RepeatedKFold(n_splits=FOLDS, n_repeats=repeats, random_state=0).split(
        range(count)
    ):
        yield np.isin(np.arange(count), test)


def semantics_without(data: Judged, histograms: np.ndarray, tested: np.ndarray) -> np.ndarray:
    concepts = [
        learn_concept(histograms[~tested], present[~tested])
        for present in data.concepts.to_numpy().T
    ]
    return semantic_signatures(histograms, np.stack(concepts))


def perceived(
    data: Judged, vectors: dict[str, np.ndarray], repeats: int
) -> dict[str, pd.DataFrame]:
    """Weights come from pairs of training cases, and are scored on pairs of test cases."""
    own = {method: x[: len(data.cases)] for method, x in vectors.items()}
    fixed = {m: all_pairs(x, m not in ("haralick", FEATURES)) for m, x in own.items()}
    most = min(MOST_NEIGHBOURS, len(data.cases) // FOLDS - 1)
    correlations, recalls = defaultdict(list), defaultdict(list)
    for tested in held_out_folds(len(data.cases), repeats):
        training, test = data.ratings.among(~tested), data.ratings.among(tested)
        semantic = semantics_without(data, own[DENSE_SIFT], tested)
        distances = fixed | {
            DENSE_SIFT + LEARNED: learned_distances(own[DENSE_SIFT], True, training),
            SEMANTIC: all_pairs(semantic, False),
            SEMANTIC + LEARNED: learned_distances(semantic, False, training),
        }
        for method, matrix in distances.items():
            correlations[method].append(similarity.correlation(matrix, test))
            recalls[method].append(similarity.sparse_recall(matrix, test, tested, most))
    rows = []
    for method, values in correlations.items():
        against = SEMANTIC if method == SEMANTIC + LEARNED else DENSE_SIFT
        both = (np.array(values), np.subtract(values, correlations[against]))
        rows.append(
            (
                method,
                against,
                *(v for x in both for v in (x.mean(), *repeated_folds_interval(x, FOLDS))),
            )
        )
    everyone, ks = np.ones(len(data.cases), bool), {"k": range(1, most + 1)}
    columns = ["method", "against", "correlation", "low", "high", "gap", "gap_low", "gap_high"]
    return {
        "correlation": pd.DataFrame(rows, columns=columns),
        "recall": pd.DataFrame(
            ks
            | {
                m: similarity.sparse_recall(d, data.ratings, everyone, most)
                for m, d in fixed.items()
            }
        ),
        "recall_by_fold": pd.DataFrame(ks | {m: np.median(r, axis=0) for m, r in recalls.items()}),
    }


def concept_scores(data: Judged, histograms: np.ndarray) -> np.ndarray:
    """Each case's semantic signature, learned without it."""
    scores = np.zeros(data.concepts.shape)
    for tested in held_out_folds(len(data.cases), 1):
        scores[tested] = semantics_without(data, histograms, tested)[tested]
    return scores


def concept_tables(data: Judged, scores: np.ndarray) -> dict[str, pd.DataFrame]:
    columns = [
        (name, present.to_numpy(), s)
        for (name, present), s in zip(data.concepts.items(), scores.T, strict=True)
    ]
    aucs = [
        (n, int(p.sum()), *estimate_percentage(jackknifed_auc(p, s, np.arange(len(s)))))
        for n, p, s in columns
    ]
    curves = {"false_positive": FALSE_POSITIVE_GRID} | {
        str(n): roc_on_grid(p, s) for n, p, s in columns
    }
    return {
        "concepts": pd.DataFrame(aucs, columns=["concept", "cases", "auc", "low", "high"]),
        "concept_roc": pd.DataFrame(curves),
    }


def permutation_p(estimated: np.ndarray, experienced: np.ndarray) -> float:
    """One-sided, for a positive correlation, which orders the shuffles as the dot product does."""
    test = permutation_test(
        [experienced],
        lambda shuffled: estimated @ shuffled,
        permutation_type="pairings",
        alternative="greater",
        random_state=np.random.default_rng(0),
    )
    return float(test.pvalue)


def estimated_difficulty(data: Judged, histograms: np.ndarray) -> dict[str, Any]:
    """A reader's condition fixes the classes to choose from, and so the atlas."""
    labels, count = np.array([case.label for case in data.cases]), len(data.cases)
    errors, rows = data.errors.sort_values("condition", kind="stable"), []
    for _, part in errors.groupby("condition"):
        asked = [data.others[case].label for case in part["case"]]
        context = Context(
            histograms[:count][np.isin(labels, asked)], labels[np.isin(labels, asked)]
        )
        rows += [
            context.attributes(histograms[count + c], label)
            for c, label in zip(part["case"], asked, strict=True)
        ]
    attributes, rates, estimated = (
        np.stack(rows),
        errors["error_rate"].to_numpy(),
        np.zeros(len(rows)),
    )
    for training, test in GroupKFold(FOLDS).split(attributes, groups=errors["case"]):
        estimated[test] = difficulty(
            attributes[test], learn_difficulty(attributes[training], rates[training])
        )
    # One value an image, since a permutation test needs independent ones.
    experienced, estimated = (
        pd.DataFrame({"x": rates, "y": estimated})
        .groupby(errors["case"].to_numpy())
        .mean()
        .to_numpy()
        .T
    )
    return {
        "images": len(estimated),
        "correlation": float(np.corrcoef(estimated, experienced)[0, 1]),
        "p": permutation_p(estimated, experienced),
        "histogram": np.histogram2d(estimated, experienced, 10, [[0, 1], [0, 1]])[0]
        .astype(int)
        .tolist(),
    }


def perceive(data: Judged, backbone: str, *, repeats: int) -> Result:
    vectors = encoded(data, backbone)
    histograms = vectors[DENSE_SIFT][: len(data.cases)]
    scores = concept_scores(data, histograms)
    tables = perceived(data, vectors, repeats) | concept_tables(data, scores)
    facts = {
        "tables": {name: table.to_dict("list") for name, table in tables.items()},
        "difficulty": estimated_difficulty(data, vectors[DENSE_SIFT]),
    }
    return Result({"histograms": histograms, "concepts": scores}, facts)


def judged_data(run: Run) -> Judged | None:
    folder = kvasir.cache_folder("rocks")
    if run.dataset.name == PHANTOM:
        return judged.simulated()
    if is_asked_for(run) and not folder.is_dir():
        run.notice(
            "The rocks' results are redrawn: their tables cannot be had from public files in this "
            "form."
        )
    return judged.rocks(folder) if is_asked_for(run) and folder.is_dir() else None


def record_perception(run: Run) -> Record | None:
    if not (data := judged_data(run)):
        return None
    backbone, repeats = run.profile.probe_backbone, 2 if data.name == PHANTOM else REPEATS
    job = cached("perceive", perceive, data, backbone, repeats=repeats, seconds=len(data.cases) / 4)
    if not has_weights(run, backbone, [job], "The rocks' results are redrawn."):
        return None
    (result,) = run.results([job])
    histograms = result.arrays["histograms"]
    shown = nearest(ChiSquared(histograms).distances(histograms[0]), SHOWN).places
    stars = {
        name: pd.DataFrame(values[shown], columns=data.concepts.columns)
        for name, values in (
            ("estimated", result.arrays["concepts"]),
            ("present", data.concepts.to_numpy()),
        )
    }
    tiles = np.stack([pictures.tile(data.cases[place].frames[0]) for place in shown])
    run.record("stars", data=data.name, tables=stars, pictures={"cases": tiles})
    facts = {
        "cases": len(data.cases),
        "pairs": len(data.ratings.rating),
        "repeats": repeats,
        "difficulty": result.facts["difficulty"],
    }
    tables = {name: pd.DataFrame(table) for name, table in result.facts["tables"].items()}
    return run.record("perception", data=data.name, facts=facts, tables=tables)
