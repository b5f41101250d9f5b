"""Which notebooks need not run again: those whose source, parameters, code and results stand."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tide import paths
from tide.atomic import write_atomically
from tide.constants import PACKAGE
from tide.data.kvasir import cache_folder
from tide.experiments.run import Run
from tide.models.backbones import why_unavailable

STAMPS = ".stamps.json"


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def contents(*folders: Path) -> list[str]:
    files = (file for folder in folders for file in sorted(folder.rglob("*")) if file.is_file())
    return [hashlib.sha256(f.read_bytes()).hexdigest() for f in files if f.suffix != ".pyc"]


def listing(files: Iterable[Path]) -> list[tuple[str, int, int]]:
    """For files too large to read each time."""
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(files)]


class Stamps:
    """A stamp stands for everything that went into a notebook's last run."""

    def __init__(self, run: Run, parameters: dict[str, Any]) -> None:
        self.run, self.path = run, run.out / "notebooks" / STAMPS
        code = contents(PACKAGE, paths.FIGURES / "records")
        self.given = digest(parameters, code, run.frames.digest, run.frames.patients.tolist())
        self.stamps: dict[str, str] = {}
        with suppress(OSError, ValueError, KeyError):
            saved = json.loads(self.path.read_text())
            if saved["results"] == self.results():
                self.stamps = saved["stamps"]

    def results(self) -> str:
        stored = (self.run.out / "store").glob("*/*.safetensors")
        return digest(contents(self.run.out / "records"), listing(stored))

    def stamp(self, notebook: Path) -> str:
        """What a notebook did without may have arrived since: data, or pretrained weights."""
        profile, cached = self.run.profile, cache_folder().parent.glob("*/*")
        lacking = [why_unavailable(b, False) for b in (profile.backbone, profile.probe_backbone)]
        names = sorted({file.parent.name for file in cached})
        return digest(self.given, notebook.read_text(encoding="utf-8"), lacking, names)

    def is_fresh(self, notebook: Path) -> bool:
        is_there = (self.path.parent / notebook.name).exists()
        return is_there and self.stamps.get(notebook.name) == self.stamp(notebook)

    def renew(self, notebook: Path, results_before: str) -> None:
        """Later notebooks draw on this one's results, so new ones make those stale."""
        if (results := self.results()) != results_before:
            self.stamps = {name: x for name, x in self.stamps.items() if name < notebook.name}
        self.stamps[notebook.name] = self.stamp(notebook)
        write_atomically(self.path, json.dumps({"results": results, "stamps": self.stamps}))
