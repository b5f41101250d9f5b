"""Records: the small, plain results that every table and figure is drawn from."""

import io
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from tide.atomic import read_versioned, write_atomically
from tide.constants import edited
from tide.names import PHANTOM, slug
from tide.profiles import FOLD_GENERATORS, PROFILES, REAL, TITLES, Profile, followed_classifier
from tide.revisions import REVISIONS

FORMAT_VERSION = 1
REFERENCE_RUN = "TIDE_REFERENCE"  # set for the run whose notebooks' outputs are committed
# Each kind of record, and the steps that it rests on.
KINDS = {
    "frames": (),
    "examples": (),
    "mining": ("mine",),
    "architecture": (),
    "turing": (),
    "training": ("train",),
    "reconstructions": ("train",),
    "beside": ("train", "sample"),
    "sheet": ("train", "sample", "screen"),
    "auc": ("train", "sample", "classify"),
    "probe": ("train", "sample", "features"),
    "epochs": ("follow",),
    "pixel-diversity": ("train", "sample"),
    "feature-diversity": ("train", "sample", "features"),
    "unseen": ("train", "sample", "gaussian", "features", "judge", "intervals"),
    "fidelity": ("train", "sample", "gaussian", "features", "audit", "intervals"),
    "baselines": ("baseline",),
    "controls": ("features", "judge", "find", "intervals"),
    "lesions": ("train", "sample", "screen", "find"),
    "planted": ("train", "plant"),
    "pairs": ("train", "sample"),
    "retrieval": ("retrieve", "intervals"),
    "trial": ("trial", "intervals"),
    "invariance": ("disturb",),
    "tracking": ("track",),
    "perception": ("perceive", "intervals"),
    "neighbours": (),
    "mosaic": (),
    "stars": (),
}
# One record of these gathers every seed that has been run, in a column of each table.
GATHERED = ("auc", "probe", "pixel-diversity", "feature-diversity")
BY_THE_PROBES_BACKBONE = (
    "probe",
    "unseen",
    "fidelity",
    "controls",
    "lesions",
    "retrieval",
    "trial",
    "perception",
)
# These show frames of the data, or a model's memory of them.
FRAME_KINDS = ("examples", "reconstructions", "beside", "pairs", "neighbours", "mosaic", "stars")


@dataclass(frozen=True, eq=False)
class Record:
    kind: str
    method: str
    dataset: str
    profile: str
    settings: dict[str, Any]
    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    pictures: dict[str, np.ndarray] = field(default_factory=dict)  # rows of tiles, by title
    frames_digest: str = ""
    redrawn: bool = False  # read from the committed reference run, not computed here
    changes: str = ""  # how the reader's settings differ from the reference run's
    reference: "Record | None" = None  # the committed one that this stands in for

    def __repr__(self) -> str:
        return f"Record({self.kind}, {self.method}, {self.dataset}, {self.profile})"

    @property
    def identity(self) -> tuple[str, str, str, str]:
        return self.dataset, self.profile, self.kind, self.method

    @property
    def origin(self) -> str:
        if self.changes:
            return f"yours: {self.changes}"
        if os.environ.get(REFERENCE_RUN):
            return "reference run"
        return "redrawn" if self.redrawn else "computed now"

    @property
    def seeds(self) -> list[int]:
        """Those that a record of a gathered kind holds."""
        return sorted(set(next(iter(self.tables.values()))["seed"].tolist()))

    def with_seeds_of(self, earlier: "Record") -> "Record":
        """With the seeds that only `earlier` has, if that is the same experiment."""
        same = all(getattr(self, x) == getattr(earlier, x) for x in ("settings", "frames_digest"))
        if self.kind not in GATHERED or not same:
            return self
        tables = {
            name: pd.concat([old[~old["seed"].isin(self.seeds)], self.tables[name]]).sort_values(
                "seed", kind="stable", ignore_index=True
            )
            for name, old in earlier.tables.items()
        }
        return replace(self, tables=tables)

    @property
    def shows_patients(self) -> bool:
        return self.kind in FRAME_KINDS and self.dataset != PHANTOM

    @property
    def is_current(self) -> bool:
        """Would the code and the profile, as they were committed, compute this record?"""
        is_stock = self.profile in PROFILES and "constants" not in self.settings
        return is_stock and self.follows(PROFILES[self.profile])

    def follows(self, profile: Profile) -> bool:
        known = self.kind in KINDS and self.method in TITLES
        return known and self.settings == settings_for(self.kind, self.method, profile)

    def path(self, folder: Path) -> Path:
        return folder / slug(self.dataset) / self.profile / f"{self.kind}.{self.method}.json"

    def add_to(self, folder: Path) -> "Record":
        """Save it, keeping any other seeds that are there; returns what was saved."""
        path = self.path(folder)
        merged = self.with_seeds_of(load_record(path)) if path.exists() else self
        merged.save(folder)
        return merged

    def save(self, folder: Path) -> None:
        path = self.path(folder)
        if self.pictures:
            sheet = io.BytesIO()
            tiles = np.concatenate([tile for row in self.pictures.values() for tile in row], axis=1)
            Image.fromarray(tiles).save(sheet, "PNG")
            write_atomically(path.with_suffix(".png"), sheet.getvalue())
        content = {
            "format_version": FORMAT_VERSION,
            **dict(zip(("dataset", "profile", "kind", "method"), self.identity, strict=True)),
            "frames_digest": self.frames_digest,
            "settings": self.settings,
            "facts": self.facts,
            "pictures": {title: len(row) for title, row in self.pictures.items()},
            "tables": {name: table.round(6).to_dict("list") for name, table in self.tables.items()},
        }
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
        write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n")


def settings_for(kind: str, method: str, profile: Profile) -> dict[str, Any]:
    if kind in GATHERED:
        profile = profile.changed(seed=0)
    settings: dict[str, Any] = {
        "size": profile.size,
        "revisions": {s: REVISIONS[s] for s in KINDS[kind]},
    }
    if method != REAL:
        settings["generator"] = profile.generators[method].settings()
    if kind in ("unseen", "fidelity"):
        settings["generators"] = [profile.generators[m].settings() for m in FOLD_GENERATORS]
    if kind in BY_THE_PROBES_BACKBONE:
        settings["backbone"] = profile.probe_backbone
    if kind in ("auc", "unseen", "controls"):
        settings["classifier"] = profile.classifier.settings()
    if kind == "epochs":
        settings["classifier"] = followed_classifier(profile).settings()
    if kind in ("auc", "probe", "baselines", "controls", "unseen"):
        repeats = profile.repeats_of(method)
        settings["protocol"] = [profile.folds, repeats, profile.classifier_per_fold]
    if kind == "feature-diversity":
        settings["backbone"] = profile.backbone
    if changed := edited(*KINDS[kind]):
        settings["constants"] = changed
    return json.loads(json.dumps(settings))  # as it reads back: lists, not tuples


def differences(ours: Any, theirs: Any, name: str = "") -> list[str]:
    """Each setting that differs, as `latents = 2`."""
    if ours == theirs or name.startswith("revision"):  # a revision is nobody's setting
        return []
    if isinstance(ours, dict):
        others = theirs if isinstance(theirs, dict) else {}
        return [x for key, value in ours.items() for x in differences(value, others.get(key), key)]
    if isinstance(ours, list) and isinstance(theirs, list) and isinstance(ours[0], dict):
        return [x for pair in zip(ours, theirs, strict=False) for x in differences(*pair)]
    is_replaced = name in ("steps", "epochs") and not ours  # a budget is one or the other
    return [] if is_replaced else [f"{name.rpartition(': ')[2]} = {ours}"]


def load_record(path: Path) -> Record:
    content = read_versioned(path, FORMAT_VERSION)
    content["tables"] = {name: pd.DataFrame(table) for name, table in content["tables"].items()}
    for table in content["tables"].values():
        if content["kind"] in GATHERED and "seed" not in table:  # it is optional in the format
            table["seed"] = 0
    if counts := content["pictures"]:
        with Image.open(path.with_suffix(".png")) as sheet:
            tiles = np.stack(np.split(np.asarray(sheet), sheet.width // sheet.height, axis=1))
        rows = np.split(tiles, np.cumsum(list(counts.values()))[:-1])
        content["pictures"] = dict(zip(counts, rows, strict=True))
    return Record(**content)


def load_records(folder: Path) -> list[Record]:
    return [load_record(path) for path in sorted(folder.glob("*/*/*.json"))]


def load_reference(figures: Path) -> list[Record]:
    return [replace(record, redrawn=True) for record in load_records(figures / "records")]


def of_kind(records: Iterable[Record], kind: str, method: str | None = None) -> list[Record]:
    """The records of one kind, by data set and then in the order of the paper's Table I."""
    chosen = (r for r in records if r.kind == kind and method in (None, r.method))
    return sorted(chosen, key=lambda r: (r.dataset, r.profile, list(TITLES).index(r.method)))
