"""The store: each costly step's result, under a key of everything that decides it."""

import hashlib
import inspect
import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from tide.atomic import new_file
from tide.constants import edited
from tide.errors import TideError
from tide.revisions import REVISIONS

FORMAT_VERSION = 1


@dataclass
class Result:
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)  # anything that JSON can hold


def checksum(arrays: dict[str, np.ndarray], facts: str) -> str:
    total = zlib.crc32(facts.encode())
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, total)
    return str(total)


@dataclass(frozen=True)
class Slot:
    """One safetensors file that may hold a result."""

    path: Path

    def save(self, result: Result) -> None:
        arrays = {name: np.asarray(array, order="C") for name, array in result.arrays.items()}
        header = {"format_version": str(FORMAT_VERSION), "facts": json.dumps(result.facts)}
        header["checksum"] = checksum(arrays, header["facts"])
        try:
            with new_file(self.path) as partial:
                partial.touch()
                usual_mode = partial.stat().st_mode  # safetensors would lock colleagues out
                safetensors.numpy.save_file(arrays, partial, header)
                with suppress(PermissionError):  # some network drives have no modes
                    partial.chmod(usual_mode)
        except safetensors.SafetensorError as error:  # as it reports a full disk
            raise OSError(f"{error}: {self.path}") from error

    def load(self, arrays: bool = True) -> Result | None:
        """None if the file is absent or damaged: either way the step is computed again."""
        try:
            # Mapping the file would count a large one twice against the process's memory.
            with safetensors.safe_open(self.path, "numpy", backend="pread") as file:
                header = file.metadata()
                if int(header["format_version"]) > FORMAT_VERSION:
                    raise TideError(f"{self.path} was written by a newer tide. Upgrade to read it.")
                names = file.keys() if arrays else []
                result = Result({n: file.get_tensor(n) for n in names}, json.loads(header["facts"]))
        except (FileNotFoundError, safetensors.SafetensorError, KeyError, TypeError, ValueError):
            return None
        is_checked = arrays and "checksum" in header  # it is optional in the format
        return (
            None
            if is_checked and header["checksum"] != checksum(result.arrays, header["facts"])
            else result
        )


@dataclass(frozen=True, eq=False)
class Job:
    """A step with its arguments, as `cached` makes it."""

    step: str
    inputs: dict[str, Any]
    compute: Callable[..., Result]  # from a slot for checkpoints, and each need's result
    seconds: float  # a rough cost on one core
    needs: tuple["Job", ...] = ()

    @cached_property
    def key(self) -> str:
        identity = [self.step, REVISIONS[self.step], self.inputs, [need.key for need in self.needs]]
        if changed := edited(self.step):
            identity.append(changed)
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:24]


def cached(
    step: str, function: Callable[..., Result], *arguments: Any, seconds: float, **implied: Any
) -> Job:
    """`function(*arguments, **implied)`, to be computed once and then read from the store.

    Every argument is part of the key. One that is itself a job is computed first, and its result is
    passed in its place. `implied` is for what the arguments already decide. A function with a
    `checkpoint` parameter is given a slot in which to save its progress.
    """
    needs = tuple(value for value in arguments if isinstance(value, Job))
    own = [... if isinstance(value, Job) else value for value in arguments]
    named = zip(inspect.signature(function).parameters, own, strict=False)
    inputs = {name: identity(value) for name, value in named if value is not ...}
    return Job(step, inputs, partial(call, function, own, implied), seconds, needs)


def identity(value: Any) -> Any:
    """What stands for an argument in a key."""
    if isinstance(value, np.ndarray):
        return hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
    return value.settings() if hasattr(value, "settings") else getattr(value, "digest", value)


def call(
    function: Callable[..., Result],
    arguments: list[Any],
    implied: dict[str, Any],
    checkpoint: Slot | None,
    *needed: Result,
) -> Result:
    results = iter(needed)
    if "checkpoint" in inspect.signature(function).parameters:
        implied = implied | {"checkpoint": checkpoint}
    return function(*(next(results) if value is ... else value for value in arguments), **implied)


@dataclass(frozen=True)
class Store:
    root: Path

    def slot(self, job: Job) -> Slot:
        return Slot(self.root / job.step / f"{job.key}.safetensors")

    def checkpoint(self, job: Job) -> Slot:
        return Slot(self.root / job.step / f"{job.key}.checkpoint.safetensors")

    def has(self, job: Job) -> bool:
        return self.slot(job).load() is not None

    def load(self, job: Job) -> Result:
        result = self.slot(job).load()
        if result is None:
            raise TideError(f"{self.slot(job).path} vanished or was damaged. Run again to redo it.")
        return result

    def share_done(self, job: Job) -> float:
        if self.slot(job).load(arrays=False):
            return 1.0
        checkpoint = self.checkpoint(job).load(arrays=False)
        return checkpoint.facts["progress"] if checkpoint else 0.0

    def missing(self, jobs: list[Job]) -> list[Job]:
        """The jobs still to compute, with whatever they need that is missing too."""
        found: dict[str, Job] = {}
        for job in jobs:
            if job.key not in found and not self.has(job):
                found |= {need.key: need for need in self.missing(list(job.needs))} | {job.key: job}
        return list(found.values())
