"""Time a cold and then a repeated `make reproduce`, with the memory of all its processes.

Usage: python benchmarks/reproduce.py PROFILE NEW_FOLDER
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil  # comes with ipykernel


def measure(title: str, profile: str, out: str) -> None:
    started, peak = time.monotonic(), 0
    with psutil.Popen(["make", "reproduce", f"PROFILE={profile}", f"OUT={out}"]) as make:
        while make.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(p.memory_info().rss for p in make.children(recursive=True)))
            time.sleep(0.5)
    if make.returncode:
        raise subprocess.CalledProcessError(make.returncode, make.args)
    print(
        f"{profile}, {title}: {time.monotonic() - started:.0f} s, {peak / 2**30:.2f} GB", flush=True
    )


if __name__ == "__main__":
    profile, out = sys.argv[1:]
    if Path(out).exists():
        sys.exit(f"{out} exists, so the run would not be cold.")
    for title in ("cold", "repeated"):
        measure(title, profile, out)
