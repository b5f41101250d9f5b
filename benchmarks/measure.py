"""Wall time, and the peak memory of a command and all its children."""

import subprocess
import sys
import time
from contextlib import suppress
from math import nan
from typing import NamedTuple

import psutil  # comes with ipykernel


class Row(NamedTuple):
    work: str
    seconds: float
    gigabytes: float = nan
    peer_seconds: float = nan
    note: str = ""


def python(work, *arguments):
    started, peak = time.perf_counter(), 0
    with psutil.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as process:
        while True:
            with suppress(psutil.NoSuchProcess):
                peak = max(
                    peak,
                    sum(p.memory_info().rss for p in (process, *process.children(recursive=True))),
                )
            with suppress(subprocess.TimeoutExpired):
                printed = process.communicate(timeout=0.25)[0]
                break
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Row(work, time.perf_counter() - started, peak / 1e9, note=printed.strip())


def tide(work, *arguments):
    return python(work, "-m", "tide", *arguments)._replace(note="")


def timed(call, repeats=1):
    """The median time, and the last result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return sorted(times)[repeats // 2], result
