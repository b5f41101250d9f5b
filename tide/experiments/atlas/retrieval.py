"""Fig. 5, and whether signatures hold up under shifts, turns and changes of brightness."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import ndimage

from tide.atlas import evaluation
from tide.atlas.building import findings, labels_and_patients
from tide.atlas.cases import SIDE
from tide.atlas.signatures import signatures
from tide.errors import UnavailableError
from tide.experiments.atlas import stand_ins
from tide.experiments.atlas.stand_ins import StandIn
from tide.experiments.features import has_weights
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, cached
from tide.names import DENSE_SIFT, FEATURES, KATHER, RANDOM_FEATURES
from tide.records import Record

SECONDS_A_FRAME = 0.025
DISTURBED = 100
DISC = (np.hypot(*(np.indices((SIDE, SIDE)) - SIDE / 2)) < 0.42 * SIDE)[..., None]
DISTURBANCES: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "Shifted by a twentieth": lambda frame, angle: ndimage.shift(
        frame, (SIDE / 20 * np.sin(angle), SIDE / 20 * np.cos(angle), 0), order=0
    ),
    "Turned by any angle": lambda frame, angle: ndimage.rotate(
        frame, np.degrees(angle), reshape=False, order=1
    ),
    "Contrast halved, brightness raised": lambda frame, _: (frame / 2 + 80).astype(np.uint8),
}


def retrieve(cases: StandIn, method: str, backbone: str) -> Result:
    labels, patients = labels_and_patients(cases.cases)
    return Result(evaluation.votes_of(method, cases.cases, labels, patients, backbone))


def retrieval_jobs(run: Run, data: StandIn) -> dict[str, Job]:
    frames, jobs = sum(len(case.frames) for case in data.cases), {}
    videos = ["explicit"] if frames > len(data.cases) else []
    for method in (*evaluation.RIVALS, DENSE_SIFT, *videos, FEATURES):
        backbone = run.profile.probe_backbone if method == FEATURES else ""
        seconds = frames * SECONDS_A_FRAME * (0.2 if method == "haralick" else 1)
        jobs[method] = cached("retrieve", retrieve, data, method, backbone, seconds=seconds)
    return jobs


def live_jobs(run: Run) -> list[Job]:
    data = stand_ins.live_cases(run)
    return list(retrieval_jobs(run, data).values()) if data else []


def record_retrieval(run: Run, data: StandIn) -> Record:
    jobs = retrieval_jobs(run, data)
    if not has_weights(
        run, run.profile.probe_backbone, [jobs[FEATURES]], "The atlas's features were left out."
    ):
        del jobs[FEATURES]
    votes = {m: v for result in run.results(list(jobs.values())) for m, v in result.arrays.items()}
    labels, patients = labels_and_patients(data.cases)
    positive = (
        [c for c in np.unique(labels).tolist() if "TUMOR" in c]
        if data.name == KATHER
        else findings(labels)
    )
    facts = {
        "cases": len(labels),
        "patients": len(set(patients)),
        "classes": len(set(labels)),
        "positive": positive,
        "thin": evaluation.thin_classes(labels, patients),
        "commonest": float(100 * pd.Series(labels).value_counts(normalize=True).max()),
    }
    tables = evaluation.summarise(votes, labels, patients, positive, DENSE_SIFT)
    return run.record("retrieval", data=data.name, facts=facts, tables=tables)


def disturb(cases: StandIn) -> Result:
    """Each first frame is disturbed behind a fixed round window, and looked up among them all."""
    few = cases.cases[:: -(-len(cases.cases) // DISTURBED)]
    sift, rng = signatures(RANDOM_FEATURES)[DENSE_SIFT], np.random.default_rng(0)

    def described(change: Callable[[np.ndarray, float], np.ndarray]) -> object:
        frames = [change(case.frames[0], rng.uniform(0, 2 * np.pi)) * DISC for case in few]
        return sift.describe([replace(c, frames=f[None]) for c, f in zip(few, frames, strict=True)])

    bags = described(lambda frame, _: frame)
    vocabulary = sift.learn(bags, np.zeros(len(few)))
    index, rows = sift.index(sift.encode(bags, vocabulary)), []
    for name, change in DISTURBANCES.items():
        distances = np.stack(
            [index.distances(x) for x in sift.encode(described(change), vocabulary)]
        )
        own = distances.diagonal()
        others = distances[~np.eye(len(few), dtype=bool)].reshape(len(few), -1)
        rows.append(
            {
                "change": name,
                "images": len(few),
                "found": int((own < others.min(1)).sum()),
                "relative_distance": float(np.median(own / np.median(others, axis=1))),
            }
        )
    return Result(facts={"rows": rows})


def record_invariance(run: Run, data: StandIn) -> Record:
    job = cached("disturb", disturb, data, seconds=min(len(data.cases), DISTURBED) / 20)
    table = pd.DataFrame(run.results([job])[0].facts["rows"])
    return run.record("invariance", data=data.name, tables={"changes": table})


def record_kather(run: Run) -> Record | None:
    """None unless `retrain` names the atlas and the tiles are to be had."""
    if not stand_ins.is_asked_for(run):
        return None
    try:
        tiles = stand_ins.kather(run.download)
    except UnavailableError as error:
        run.notice(f"{error} Its results are redrawn.")
        return None
    record_invariance(run, tiles)
    return record_retrieval(run, tiles)
