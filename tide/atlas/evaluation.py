"""Indirect evaluation: classify each case by its nearest neighbours among other patients."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import euclidean_distances

from tide.atlas import words
from tide.atlas.cases import Case
from tide.atlas.search import balance, nearest, vote
from tide.atlas.signatures import Signature, signatures
from tide.data.folds import group_folds
from tide.errors import DataError
from tide.metrics.jackknife import estimate, estimate_percentage, jackknifed_auc, jackknifed_mean
from tide.metrics.roc import FALSE_POSITIVE_GRID, roc_on_grid
from tide.names import ATLAS_METHODS, BALANCED, DENSE_SIFT, FEATURES, NBNN

RIVALS = ("haralick", "textons", "hh-sift")
K, MOST_K = 5, 10
MOST_FITS = 10
LEAST_PATIENTS = 3  # of a class, below which its accuracy means little
NBNN_POOL, NBNN_QUERIES = 2000, 32


def fitting_folds(
    labels: np.ndarray, patients: np.ndarray, most: int = MOST_FITS
) -> Iterator[np.ndarray]:
    """The cases left out of each fit: one patient's, or with over `most` patients, several's."""
    if len(set(patients)) < 2 or len(set(labels)) < 2:
        raise DataError(
            f"Leaving a patient out needs two patients and two classes, got {len(set(patients))} "
            f"and {len(set(labels))}."
        )
    folds = np.unique(patients, return_inverse=True)[1]
    if folds.max() >= most:
        folds = group_folds(labels, patients, most)
    return (folds == fold for fold in np.unique(folds))


def subset(descriptions: Sequence[Any], chosen: np.ndarray) -> list[Any]:
    return [descriptions[index] for index in np.flatnonzero(chosen).tolist()]


def knn_votes(
    signature: Signature,
    descriptions: Sequence[Any],
    labels: np.ndarray,
    patients: np.ndarray,
    fits: int = MOST_FITS,
) -> np.ndarray:
    """[k - 1, cases, classes]. Nothing that is learned for a case has seen its patient."""
    classes, members = np.unique(labels, return_inverse=True)
    votes = np.zeros((MOST_K, len(labels), len(classes)))
    for tested in fitting_folds(labels, patients, fits):
        learned = signature.learn(subset(descriptions, ~tested), labels[~tested])
        vectors = signature.encode(descriptions, learned)
        index = signature.index(vectors)
        for case in np.flatnonzero(tested):
            others = np.where(patients == patients[case], np.inf, index.distances(vectors[case]))
            places, distances = nearest(others, MOST_K)
            for k in range(1, MOST_K + 1):
                votes[k - 1, case] = vote(members[places[:k]], distances[:k], len(classes))
    return votes


def nbnn_votes(bags: Sequence[words.Bag], labels: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Boiman et al. 2008: each descriptor's distance to each class's pool. It has no k."""
    classes = np.unique(labels)
    costs = np.zeros((len(labels), len(classes)))
    for tested in fitting_folds(labels, patients):
        for regions in zip(*bags, strict=True):
            queries = [words.sample([own], NBNN_QUERIES) for own in subset(regions, tested)]
            owners = np.repeat(np.flatnonzero(tested), [len(own) for own in queries])
            for column, label in enumerate(classes):
                if not (others := subset(regions, ~tested & (labels == label))):
                    costs[tested, column] = np.inf
                    continue
                pool = words.sample(others, NBNN_POOL)
                pool = pool[np.linspace(0, len(pool) - 1, NBNN_POOL).astype(int)]
                blocks = np.array_split(np.concatenate(queries), len(owners) // 2048 + 1)
                least = [euclidean_distances(x, pool, squared=True).min(1) for x in blocks]
                np.add.at(costs[:, column], owners, np.concatenate(least))
    shares = (1 / costs) / (1 / costs).sum(1, keepdims=True)
    return np.broadcast_to(shares, (MOST_K, *shares.shape)).copy()


def votes_of(
    method: str,
    cases: Sequence[Case],
    labels: np.ndarray,
    patients: np.ndarray,
    backbone: str,
    nbnn: bool = True,
) -> dict[str, np.ndarray]:
    """Dense SIFT's descriptors also serve NBNN, and the features get both kinds of vote."""
    signature = signatures(backbone)[method]
    described = signature.describe(cases)
    votes = {method: knn_votes(signature, described, labels, patients)}
    if nbnn and method == DENSE_SIFT:
        votes[NBNN] = nbnn_votes(described, labels, patients)
    if method == FEATURES:
        own = pd.crosstab(patients, labels)
        votes[BALANCED] = balance(votes[method], (own.sum() - own.loc[patients]).to_numpy())
    return votes


def thin_classes(labels: np.ndarray, patients: np.ndarray) -> list[str]:
    """Those with too few patients, or with nine tenths of their cases from one."""
    counts = pd.crosstab(labels, patients)
    thin = ((counts > 0).sum(axis=1) < LEAST_PATIENTS) | (
        counts.max(axis=1) > 0.9 * counts.sum(axis=1)
    )
    return counts.index[thin].tolist()


def summarise(
    votes: dict[str, np.ndarray],
    labels: np.ndarray,
    patients: np.ndarray,
    positive: Sequence[str],
    baseline: str,
) -> dict[str, pd.DataFrame]:
    """Tables of accuracy and of the binary ROC, each paired with `baseline`'s, in percent."""
    classes, votes = np.unique(labels), {m: votes[m] for m in ATLAS_METHODS if m in votes}
    right = {method: 100.0 * (classes[v.argmax(2)] == labels) for method, v in votes.items()}
    accuracy = {method: jackknifed_mean(r[K - 1], patients) for method, r in right.items()}
    rows = [
        (m, *estimate_percentage(a), *estimate(a - accuracy[baseline])) for m, a in accuracy.items()
    ]
    columns = ["method", "accuracy", "low", "high", "gap", "gap_low", "gap_high"]
    by_k = {method: r.mean(1) for method, r in right.items()}
    tables = {
        "accuracy": pd.DataFrame(rows, columns=columns),
        "by_k": pd.DataFrame({"k": range(1, MOST_K + 1), **by_k}),
    }
    truth = np.isin(labels, positive)
    if 0 < truth.mean() < 1:
        inside = np.isin(classes, positive)
        # The best class on each side, since summed shares would favour the side with more classes.
        scores = {
            m: v[K - 1][:, inside].max(1) - v[K - 1][:, ~inside].max(1) for m, v in votes.items()
        }
        aucs = [estimate_percentage(jackknifed_auc(truth, s, patients)) for s in scores.values()]
        tables["accuracy"][["auc", "auc_low", "auc_high"]] = np.array(aucs)
        curves = {method: roc_on_grid(truth, s) for method, s in scores.items()}
        tables["roc"] = pd.DataFrame({"false_positive": FALSE_POSITIVE_GRID, **curves})
    return tables
