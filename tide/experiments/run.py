"""One run: a profile, a data set, and the folder that their results go to."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tide import paths
from tide.atomic import write_atomically
from tide.data import datasets
from tide.data.datasets import Dataset
from tide.data.frames import CLASSES, Frames
from tide.data.phantom import phantom
from tide.errors import DataError, TideError, UnavailableError
from tide.experiments.executor import results_of
from tide.experiments.store import Job, Result, Store
from tide.models.backbones import fetch_weights, why_unavailable
from tide.names import COMMITTED, KVASIR, PHANTOM, PUBLIC, RANDOM_FEATURES, SIDE_DATA, slug
from tide.outputs import claim_output
from tide.profiles import LATENTS, REAL, SMOKE, TIDE, TITLES, Profile, profile_named
from tide.records import GATHERED, Record, differences, load_records, load_reference, settings_for

MINING, UNSEEN, LESIONS, BLOCKS, ATLAS = "mining", "unseen", "lesions", "blocks", "atlas"
EPOCHS = "epochs"
NOTICES = "TIDE_NOTICES"  # the file in which a notebook leaves its notices
READERS_RECORDS = "your-records"  # apart, so that a trial replaces no default result
OPTIONAL = (
    *(method for method in TITLES if method not in (REAL, TIDE)),
    MINING,
    UNSEEN,
    LESIONS,
    EPOCHS,
    BLOCKS,
    ATLAS,
)


@dataclass(frozen=True)
class Run:
    profile: Profile
    dataset: Dataset
    out: Path
    retrain: tuple[str, ...] = ()
    download: bool = False
    notices: list[str] = field(default_factory=list)

    @property
    def frames(self) -> Frames:
        return self.dataset.frames

    @property
    def store(self) -> Store:
        return Store(self.out / "store")

    @property
    def generators(self) -> list[str]:
        """The generators that this run trains."""
        return [method for method in TITLES if method == TIDE or method in self.retrain]

    def notice(self, text: str) -> None:
        """Something that the user should know; under `tide reproduce` it reaches the report."""
        if text not in self.notices:
            self.notices.append(text)
            if file := os.environ.get(NOTICES):
                write_atomically(Path(file), json.dumps(self.notices))

    def probe_backbone(self) -> str:
        """The profile's, or random features where its weights are not to be had."""
        backbone = self.profile.probe_backbone
        return RANDOM_FEATURES if why_unavailable(backbone, self.download) else backbone

    def results(self, jobs: list[Job]) -> list[Result]:
        return results_of(jobs, self.store)

    def record(self, kind: str, method: str = REAL, data: str = "", **content: Any) -> Record:
        """Keep a result of this run; `content` is the record's facts, tables and pictures.

        `data` names a stand-in that the result comes from, in place of the run's frames.
        """
        settings = settings_for(kind, method, self.profile)
        if kind in GATHERED:
            tables = content["tables"].items()
            content["tables"] = {name: x.assign(seed=self.profile.seed) for name, x in tables}
        names = (data or self.dataset.name, self.profile.name)
        record = Record(kind, method, *names, settings, frames_digest=self.frames.digest, **content)
        record = self.labelled(record)
        return record.add_to(self.out / ("records" if record.is_current else READERS_RECORDS))

    def labelled(self, record: Record) -> Record:
        """With the reference run's record, and whatever settings differ from it."""
        stock = settings_for(record.kind, record.method, profile_named(record.profile))
        stock.pop("constants", None)
        committed = self.committed.get(record.identity)
        found = differences(record.settings, committed.settings if committed else stock)
        return replace(record, changes=", ".join(dict.fromkeys(found)), reference=committed)

    def computed(self) -> list[Record]:
        """Under this run's settings. Others may lie in the same folder."""
        this_run, names = (self.profile.name, self.frames.digest), (self.dataset.name, *SIDE_DATA)
        saved = {
            r.identity: self.labelled(r)
            for folder in ("records", READERS_RECORDS)
            for r in load_records(self.out / folder)
            if r.dataset in names and (r.profile, r.frames_digest) == this_run
            if r.follows(self.profile)
        }
        return list(saved.values())

    @cached_property
    def committed(self) -> dict[tuple[str, str, str, str], Record]:
        return {record.identity: record for record in self.reference()}

    def reference(self) -> list[Record]:
        """The committed results at this profile. Other data than the public sets gets none."""
        if self.dataset.name not in PUBLIC:
            return []
        committed = load_reference(paths.FIGURES)
        return [r for r in committed if r.dataset in COMMITTED and r.profile == self.profile.name]

    def records(self) -> list[Record]:
        """What this run has computed, with the reference run's records in the gaps."""
        return list(
            {record.identity: record for record in self.reference() + self.computed()}.values()
        )


def names_in(listed: str | Iterable[str]) -> tuple[str, ...]:
    parts = listed.split(",") if isinstance(listed, str) else listed
    return tuple(name.strip() for name in parts if name.strip())


def retrained(listed: str | Iterable[str]) -> tuple[str, ...]:
    names = [name.casefold() for name in names_in(listed)]
    if unknown := set(names) - {*OPTIONAL, TIDE, "all"}:
        raise TideError(
            f"Cannot retrain {sorted(unknown)}. Choose from all, {', '.join(OPTIONAL)}."
        )
    return tuple(name for name in OPTIONAL if name in names or "all" in names)


def load_dataset(
    profile: Profile, data: str | Path, abnormal: tuple[str, ...], download: bool
) -> Dataset:
    if data:
        return datasets.named_frames(Path(data).expanduser().resolve(), profile.size, abnormal)
    if abnormal:
        raise TideError("Abnormal classes can be named only together with the data that has them.")
    if profile.name == SMOKE.name:
        return datasets.labelled(PHANTOM, phantom(size=profile.size), (), None)
    return datasets.paper_frames(profile.size, download)


def output_folder(out: str | Path, profile: str, dataset: str = KVASIR) -> Path:
    name = profile if dataset in (KVASIR, PHANTOM) else f"{profile}-{slug(dataset)}"
    folder = Path(out).expanduser().resolve() if out else paths.output_root() / name
    return claim_output(folder, "run")


def open_run(
    profile: str = "",
    data: str | Path = "",
    abnormal: str | Iterable[str] = "",
    retrain: str | Iterable[str] = "",
    out: str | Path = "",
    download: bool = False,
    *,
    latents: int = LATENTS,
    epochs: int = 0,
    seed: int = 0,
    or_phantom: bool = True,
) -> Run:
    """Read the data and name the output folder; nothing is trained yet.

    `latents` and `epochs` change TIDE's training, and its results are labelled as yours. `seed`
    changes every generator's, and Table I's folds and classifiers.
    Where the paper's frames are not to be had, the run is a `smoke` run, and its notices say so;
    without `or_phantom`, that is an error.
    """
    if not isinstance(download, bool):  # papermill passes `false` on as a true string
        raise TideError(f"Expected True or False for download, got {download!r}.")
    chosen = profile_named(profile or os.environ.get("TIDE_PROFILE") or "laptop")
    optional, notices = retrained(retrain), []
    try:
        dataset = load_dataset(chosen, data, names_in(abnormal), download)
    except UnavailableError as error:
        if not or_phantom:
            raise
        notices.append(f"{error}\nThe smoke profile runs on the phantom instead.")
        out, chosen = output_folder(out, chosen.name) / SMOKE.name, SMOKE
        dataset = load_dataset(SMOKE, "", (), False)
    chosen = chosen.changed(latents, epochs, seed)
    counts = dataset.frames.class_counts
    if min(counts[label] for label in CLASSES) < chosen.folds:
        raise DataError(
            f"{chosen.folds} folds need {chosen.folds} frames of each class, got {counts}."
        )
    if dataset.name == PHANTOM:
        optional = OPTIONAL  # nothing of the phantom is redrawn
    for method, recipe in chosen.generators.items():
        if method in optional and recipe.pretrained:
            fetch_weights(recipe.pretrained, download)
    return Run(
        chosen, dataset, output_folder(out, chosen.name, dataset.name), optional, download, notices
    )
