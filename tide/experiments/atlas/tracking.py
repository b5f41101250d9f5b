"""Registration against known motion, and on the one real endomicroscopy video."""

import numpy as np
import pandas as pd

from tide.atlas import mosaic, pictures
from tide.atlas.cases import Case, read_case
from tide.atlas.registration import REPEATED, register
from tide.data import kvasir
from tide.data.fibre_phantom import TISSUES, fibre_video
from tide.experiments.run import Run
from tide.experiments.store import Result, cached
from tide.names import CELLVIZIO, KVASIR, PHANTOM
from tide.records import Record

VIDEO_SOURCE = (
    "data-sample/comparative-sample/main/S01/1/S01V01.mpeg, from the GitHub repository "
    "amphybio/endomicroscopy-analysis"
)
KNOWN_FRAMES, MOSAIC_SIDE = 20, 560


def known_motion(label: str) -> tuple[Case, np.ndarray]:
    """A phantom video with every frame twice, as the recorder writes them."""
    video = fibre_video(label, KNOWN_FRAMES, seed=100)
    return Case(label, label, "", video.frames.repeat(2, 0)), video.positions.repeat(2, 0)


def track(case: Case, *, truth: np.ndarray | None) -> Result:
    """Lengths are in pixels of the 192 px frames that are registered."""
    found = register(case.grey(), case.in_view)
    steps = np.diff(found.positions, axis=0)
    moved = (np.diff(found.pieces) == 0) & (found.confidence[1:] < REPEATED)
    facts = {
        "frames": len(case.frames),
        "pieces": len(found.members()),
        "longest": max(map(len, found.members())),
        "median_step": float(np.median(np.linalg.norm(steps[moved], axis=1))),
        "median_confidence": float(np.median(found.confidence[1:][moved])),
    }
    if truth is not None:
        errors = np.linalg.norm(steps - np.diff(truth, axis=0), axis=1)
        drift = np.linalg.norm(steps.sum(0) - (truth[-1] - truth[0]))
        facts |= {"worst_error": float(errors.max()), "drift": float(drift)}
    return Result(facts=facts)


def record_track(run: Run, data: str, videos: list[tuple[Case, np.ndarray | None]]) -> Record:
    jobs = [cached("track", track, case, truth=truth, seconds=1) for case, truth in videos]
    return run.record(
        "tracking", data=data, tables={"videos": pd.DataFrame(r.facts for r in run.results(jobs))}
    )


def record_videos(run: Run) -> None:
    """The phantom's tracks, or on the reference data the real video's; and a mosaic."""
    path = kvasir.cache_folder("cellvizio") / "S01V01.mpeg"
    if run.dataset.name == PHANTOM:
        name, case = PHANTOM, known_motion("normal")[0]
        record_track(run, name, [known_motion(label) for label in TISSUES])
    elif run.dataset.name != KVASIR:
        return
    elif path.is_file():
        name, case = CELLVIZIO, read_case(path)
        record_track(run, name, [(case, None)])
    else:
        run.notice(
            f"The video's results are redrawn. To rerun them, put {VIDEO_SOURCE}, in the cellvizio "
            "folder of the data cache."
        )
        return
    fused = mosaic.pieces(case, register(case.grey(), case.in_view))
    shown = [case.frames[len(case.frames) // 2], max(fused, key=lambda p: p.covered.sum()).picture]
    run.record(
        "mosaic",
        data=name,
        pictures={"mosaic": np.stack([pictures.tile(x, MOSAIC_SIDE) for x in shown])},
    )
