"""The data that stands in for the paper's private databases."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from tide.atlas.cases import SIDE, Case, read_cases
from tide.data import bulk, decode, files, kvasir, layouts
from tide.data.download import DownloadError, fetch
from tide.data.fibre_phantom import TISSUES, fibre_video
from tide.data.white import White
from tide.errors import UnavailableError
from tide.experiments.run import ATLAS, Run
from tide.names import CLIPS, KATHER, KVASIR, PHANTOM

CLIP_LENGTH, CLIPS_A_FINDING, MOST_CLIPS = 8, 4, 200
KATHER_URL = "https://zenodo.org/records/53169/files/Kather_texture_2016_image_tiles_5000.zip"
KATHER_CHECKSUM = "md5:0ddbebfc56344752028fda72602aaade"


@dataclass(frozen=True, eq=False)
class StandIn:
    name: str
    cases: list[Case]

    @cached_property
    def digest(self) -> str:
        identity = [(case.digest, case.label, case.patient) for case in self.cases]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()


def cut_clips(paths: Iterable[PurePosixPath]) -> list[list[PurePosixPath]]:
    """The first 8 frames of each run of consecutive ones.

    A video gives at most 4 clips of a class. Past 200 clips, later ones of each are dropped first.
    """
    numbered = defaultdict(dict)  # type: ignore[var-annotated]
    for path in paths:
        if video := layouts.video_of(path):
            numbered[path.parent.name, video][layouts.frame_number(path.name)] = path
    ranked = []
    for _, own in sorted(numbered.items()):
        starts = [
            n
            for n in sorted(own)
            if n - 1 not in own and all(n + i in own for i in range(CLIP_LENGTH))
        ]
        ranked += [
            (rank, [own[n + i] for i in range(CLIP_LENGTH)])
            for rank, n in enumerate(starts[:CLIPS_A_FINDING])
        ]
    return sorted(clip for _, clip in sorted(ranked)[:MOST_CLIPS])


def kvasir_clips(source: Path) -> list[Case]:
    clips = cut_clips(
        f.path for f in files.walk(source) if f.path.suffix.lower() in decode.SUFFIXES
    )
    wanted = {path for clip in clips for path in clip}
    found = (file for file in files.walk(source) if file.path in wanted)
    images = dict(bulk.decode_all(found, SIDE, [], White(lambda: files.walk(source))))
    return [
        Case(
            str(clip[0]),
            clip[0].parent.name,
            layouts.video_of(clip[0]),
            np.stack([images[p] for p in clip]),
        )
        for clip in clips
        if all(path in images for path in clip)
    ]


def phantom_cases(patients: int = 4, length: int = 4) -> list[Case]:
    return [
        Case(
            f"{label}/{seed}",
            label,
            f"phantom-{seed // 2}",
            fibre_video(label, length, seed).frames,
        )
        for label in TISSUES
        for seed in range(2 * patients)
    ]


def live_cases(run: Run) -> StandIn | None:
    """The clips of a run on Kvasir-Capsule, or the phantom's. Other data has none."""
    if run.dataset.name == PHANTOM:
        return StandIn(PHANTOM, phantom_cases())
    if run.dataset.name != KVASIR or not run.dataset.source:
        return None
    cases = kvasir_clips(run.dataset.source)
    return StandIn(CLIPS, cases) if len(Counter(case.label for case in cases)) > 1 else None


def is_asked_for(run: Run) -> bool:
    """Long studies go with the reference data, and only on request."""
    return run.dataset.name == KVASIR and ATLAS in run.retrain


def in_grey(cases: Iterable[Case]) -> Iterator[Case]:
    for case in cases:
        yield replace(case, frames=case.grey().round().astype(np.uint8)[..., None].repeat(3, 3))


def kather(download: bool) -> StandIn:
    folder = kvasir.cache_folder("kather-2016")
    if not (folder.is_dir() and any(files.walk(folder))):
        advice = f"Put {KATHER_URL} in the kather-2016 folder of the data cache."
        if not download:
            raise UnavailableError(
                f"{KATHER} is not cached, and no download was asked for. {advice}"
            )
        try:
            fetch(KATHER_URL, KATHER_CHECKSUM, folder / "tiles.zip")
        except (DownloadError, OSError) as error:
            raise UnavailableError(f"{KATHER} cannot be fetched: {error}. {advice}") from error
    return StandIn(KATHER, list(in_grey(read_cases(folder)[0])))
