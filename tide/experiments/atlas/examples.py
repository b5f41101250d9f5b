"""Figs. 2 to 4: the pipeline, cases by how clear they are, and retrievals with their words."""

import numpy as np
import pandas as pd

from tide.atlas import pictures, words
from tide.atlas.building import labels_and_patients
from tide.atlas.difficulty import Context
from tide.atlas.search import nearest
from tide.experiments.atlas.stand_ins import StandIn
from tide.experiments.run import Run
from tide.records import Record

MOST_CASES, ROW, CLASSES = 60, 6, 2


def record_examples(run: Run, data: StandIn) -> Record:
    """Each query is its class's first case, not one picked for its result."""
    cases = data.cases[:: -(-len(data.cases) // MOST_CASES)]
    labels, patients = labels_and_patients(cases)
    bags = [words.implicit_bag(case) for case in cases]
    vocabulary = words.learn_vocabulary(bags)
    histograms = np.stack([words.histogram(bag, vocabulary) for bag in bags])
    context, first = Context(histograms, labels), pictures.largest_piece(cases[0])
    steps = [cases[0].frames[0], first.picture, pictures.with_disks(first)]
    rows = {"pipeline": steps + [pictures.with_words(first, vocabulary, level) for level in (0, 1)]}
    captions = {}
    for label in pd.Series(labels).value_counts().index[:CLASSES]:
        own = np.flatnonzero(labels == label)
        pairs = zip(histograms[own], patients[own], strict=True)
        found = [context.attributes(x, label, patients == patient)[1] for x, patient in pairs]
        ambiguity = np.array(found)
        ranked = ambiguity.argsort()[np.unique(np.linspace(0, len(own) - 1, ROW).astype(int))]
        rows[f"clarity/{label}"] = [pictures.largest_piece(cases[p]).picture for p in own[ranked]]
        captions[f"clarity/{label}"] = [f"{value:.2f}" for value in ambiguity[ranked]]
        query = int(own[0])
        others = context.index.distances(histograms[query])
        others[patients == patients[query]] = np.inf
        places, distances = nearest(others, ROW - 1)
        pieces = [pictures.largest_piece(cases[place]) for place in (query, *places)]
        rows[f"retrieval/{label}"] = [piece.picture for piece in pieces]
        rows[f"retrieval/{label}\nwords"] = [
            pictures.with_words(piece, vocabulary) for piece in pieces
        ]
        captions[f"retrieval/{label}"] = [
            "Query",
            *(f"{labels[p][:16]} {d:.2f}" for p, d in zip(places, distances, strict=True)),
        ]
    return run.record(
        "neighbours",
        data=data.name,
        facts={"captions": captions, "histogram": histograms[0].astype(float).round(4).tolist()},
        pictures={title: np.stack(list(map(pictures.tile, row))) for title, row in rows.items()},
    )
