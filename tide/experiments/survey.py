"""What is in the data, and how much less redundant mined frames are than a random draw."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from tide.data.frames import CLASSES, Frames
from tide.data.layouts import frame_number
from tide.data.mining import NEAR_IN_TIME, THUMBNAIL, mine_frames
from tide.data.phantom import phantom
from tide.data.reader import read_frames
from tide.experiments.run import Run
from tide.experiments.store import Result, cached
from tide.records import Record

LOOK_ALIKE_DB = 30  # PSNR between thumbnails
PICKED_SHARES, MOST_PICKED = (0.01, 0.05), 955
RANDOM_DRAWS = 20


def neighboured_within(frames: Frames, gap: int) -> int | None:
    """How many frames have another of their video within `gap`; None if names do not say."""
    numbers = [frame_number(name) for name in frames.names]
    places = {
        (video, n)
        for video, n in zip(frames.patients, numbers, strict=True)
        if video and n is not None
    }
    if len(places) < len(frames):
        return None
    steps = [step for step in range(-gap, gap + 1) if step]
    return sum(any((video, n + step) in places for step in steps) for video, n in places)


def record_frames(run: Run) -> Record:
    classes, videos = [], []
    for label in CLASSES:
        frames = run.frames.of_class(label)
        classes.append({"label": label, "frames": len(frames), "patients": frames.patient_count})
        sizes = np.unique(frames.patients[frames.patients != ""], return_counts=True)[1]
        videos += [
            (label, rank, size) for rank, size in enumerate(sorted(sizes.tolist())[::-1], start=1)
        ]
    tables = {
        "classes": pd.DataFrame(classes),
        "patients": pd.DataFrame(videos, columns=["label", "rank", "frames"]),
    }
    facts = {
        "beside_a_neighbour": neighboured_within(run.frames, 1),
        "skipped": len(run.frames.skipped),
    }
    return run.record("frames", facts=facts, tables=tables)


def redundancy(pool: Frames, chosen: np.ndarray) -> dict[str, float | None]:
    picked = pool[chosen]
    vectors = pool.images.reshape(len(pool), -1) / np.float32(255)
    errors = euclidean_distances(vectors[chosen], squared=True) / vectors.shape[1]
    np.fill_diagonal(errors, np.inf)
    near = neighboured_within(picked, NEAR_IN_TIME)
    gaps = NearestNeighbors(n_neighbors=1).fit(vectors[chosen]).kneighbors(vectors)[0]
    return {
        "videos": picked.patient_count or None,
        "near_in_time": None if near is None else 100 * near / len(picked),
        "look_alike": 100 * float((errors.min(1) < 10 ** (-LOOK_ALIKE_DB / 10)).mean()),
        "worst_gap": 255 * float(np.percentile(gaps, 99)) / vectors.shape[1] ** 0.5,
    }


def compare_with_random(frames: Frames, names: list[str], patients: list[str]) -> Result:
    """Mining reads the names and patients too, which the frames' digest leaves out."""
    pool = replace(frames, names=np.array(names), patients=np.array(patients))
    rng, rows = np.random.default_rng(0), []
    for count in sorted({min(MOST_PICKED, max(2, round(s * len(pool)))) for s in PICKED_SHARES}):
        choices = [("mined", mine_frames(pool, count))]
        choices += [("random", rng.permutation(len(pool))[:count]) for _ in range(RANDOM_DRAWS)]
        rows += [{"picks": count, "choice": how, **redundancy(pool, it)} for how, it in choices]
    return Result(facts={"rows": rows, "pool": len(pool), "videos": pool.patient_count})


def record_mining(run: Run) -> Record:
    """Mines everything at the data's source: for Kvasir-Capsule, all classes, not only the list."""
    source = run.dataset.source
    pool = (
        read_frames(source, THUMBNAIL) if source else phantom(videos=24, length=24, size=THUMBNAIL)
    )
    arguments = pool, pool.names.tolist(), pool.patients.tolist()
    job = cached("mine", compare_with_random, *arguments, seconds=len(pool) / 1000)
    facts = run.results([job])[0].facts
    rows = pd.DataFrame(facts.pop("rows")).dropna(axis=1)
    return run.record("mining", facts=facts, tables={"draws": rows})
