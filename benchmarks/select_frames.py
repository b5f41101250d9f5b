"""Time `tide select` on 60,000 frames of 336 px, as JPEG files and as one video."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image

from tide.data.phantom import phantom

SIDE, SCENES, VIEWS, PICKS = 336, 2000, 30, 955


def frames() -> Iterator[Image.Image]:
    """Each phantom scene, with grain, drifting a pixel at a time."""
    canvas = SIDE + VIEWS
    grain = np.random.default_rng(0).normal(0, 4, (canvas, canvas, 1))
    for scene in phantom(videos=SCENES // 10, length=10).images:
        large = np.asarray(Image.fromarray(scene).resize((canvas, canvas))) + grain
        image = Image.fromarray(large.clip(0, 255).astype(np.uint8))
        yield from (image.crop((shift, 0, shift + SIDE, SIDE)) for shift in range(VIEWS))


def write_inputs(folder: Path, video: Path) -> None:
    folder.mkdir()
    for index, frame in enumerate(frames()):
        frame.save(folder / f"{index:05}.jpg")
    with av.open(folder / "%05d.jpg") as stills, av.open(video, "w") as container:
        stream = container.add_stream_from_template(stills.streams.video[0])
        for packet in stills.demux():
            if packet.dts is not None:
                packet.stream = stream
                container.mux(packet)


def measure(source: Path) -> None:
    command = ["select", str(source), "--count", str(PICKS), "--out", f"{source}-picks"]
    started = time.monotonic()
    _, failed, usage = os.wait4(subprocess.Popen([sys.executable, "-m", "tide", *command]).pid, 0)
    if failed:
        sys.exit(f"tide select failed on {source.name}")
    print(f"{source.name}: {time.monotonic() - started:.0f} s, {usage.ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sources = Path(scratch, "jpegs"), Path(scratch, "video.avi")
        write_inputs(*sources)
        for source in sources:
            measure(source)
