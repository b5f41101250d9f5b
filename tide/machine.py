"""How much of this machine a command may use."""

import os
from contextlib import suppress
from pathlib import Path

import joblib
import psutil

from tide.errors import DataError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def cores() -> int:
    """Those that the process may run on, or fewer if the user has limited its threads."""
    limits = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"))
    return min([joblib.cpu_count(), *(int(x) for x in limits if x.isdigit() and int(x))])


def free_memory() -> int:
    process = psutil.Process()
    free = [psutil.virtual_memory().available + psutil.swap_memory().free]
    with suppress(OSError, ValueError):  # no container, or no limit
        free.append(int(CONTAINER_LIMIT.read_text()) - process.memory_info().rss)
    if hasattr(process, "rlimit"):
        caps = (process.rlimit(x)[0] for x in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA))
        held = process.memory_info().vms, process.memory_info().data
        free += [cap - used for cap, used in zip(caps, held, strict=True) if cap > 0]
    return max(0, min(free))


def refuse_too_large(what: str, needed: int) -> None:
    if needed > (free := free_memory()):
        raise DataError(
            f"{what} need {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. Use "
            "fewer frames, as `tide select` picks them."
        )


def refuse_too_many(frames: int, size: int) -> None:
    refuse_too_large(f"{frames:,} frames at {size} px", frames * size**2 * 3)
