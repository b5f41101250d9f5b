"""Many image files, decoded on every core."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import PurePosixPath

import numpy as np
from PIL import Image
from tqdm import tqdm

from tide import machine
from tide.data.decode import UnreadableImageError, decode, resized
from tide.data.files import File
from tide.data.left_out import Skipped

BATCH_FILES, BATCH_BYTES = 32, 2**20  # a file at a time, threads would mostly wait for each other
Batch = list[tuple[PurePosixPath, bytes]]
Decoded = tuple[PurePosixPath, np.ndarray]


def batches(found: Iterable[File], skipped: list[Skipped]) -> Iterator[Batch]:
    """Files are read in turn, as archives need."""
    batch: Batch = []
    for file in tqdm(found, "Reading", unit=" frames", delay=3, leave=False):
        try:
            batch.append((file.path, file.read()))
        except OSError as error:
            skipped.append(Skipped(str(file.path), f"unreadable: {error.strerror or error}"))
        if len(batch) == BATCH_FILES or sum(len(content) for _, content in batch) >= BATCH_BYTES:
            yield batch
            batch = []
    yield batch


def from_squares[Made](
    make: Callable[[Image.Image], Made],
    found: Iterable[File],
    size: int,
    skipped: list[Skipped],
    white: Callable[[], int],
    kid_crop: bool = False,
) -> Iterator[tuple[PurePosixPath, Made]]:
    """In the files' order. Those that cannot be used are added to `skipped`."""

    def decode_batch(batch: Batch) -> list[tuple[PurePosixPath, Made]]:
        made = []
        for path, content in batch:
            try:
                made.append((path, make(decode(content, str(path), size, white, kid_crop))))
            except UnreadableImageError as error:
                unreadable.append(Skipped(str(path), str(error)))
        return made

    unreadable: list[Skipped] = []
    cores, jobs = machine.cores(), deque[Future[list[tuple[PurePosixPath, Made]]]]()
    with ThreadPoolExecutor(cores) as pool:
        for batch in batches(found, skipped):
            jobs.append(pool.submit(decode_batch, batch))
            if len(jobs) > 2 * cores:
                yield from jobs.popleft().result()
        while jobs:
            yield from jobs.popleft().result()
    skipped += sorted(unreadable)  # threads finish in any order


def decode_all(
    found: Iterable[File],
    size: int,
    skipped: list[Skipped],
    white: Callable[[], int],
    kid_crop: bool = False,
) -> Iterator[Decoded]:
    return from_squares(partial(resized, size=size), found, size, skipped, white, kid_crop)


def stacked(decoded: Iterable[Decoded], size: int) -> tuple[list[PurePosixPath], np.ndarray]:
    """One buffer that grows, where stacking a list would hold every picture twice."""
    paths, pixels = [], bytearray()
    for path, image in decoded:
        paths.append(path)
        pixels += image.data
    return paths, np.frombuffer(pixels, np.uint8).reshape(-1, size, size, 3)
