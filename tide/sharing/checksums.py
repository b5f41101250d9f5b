"""Checksums that tie a datasheet and an evaluation to the very same files."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress

from tide.data.files import File

CHECKSUMS = "checksums.txt"


def listed(images: Iterable[File]) -> str:
    """As `sha256sum` prints them. Only a file's own folder counts, so a set may be zipped."""
    sums = set()
    for image in images:
        with suppress(OSError):  # the reader leaves such a file out too, and names it
            sums.add(("/".join(image.path.parts[-2:]), hashlib.sha256(image.read()).hexdigest()))
    return "".join(f"{checksum}  {name}\n" for name, checksum in sorted(sums))


def of_set(listing: str) -> str:
    return hashlib.sha256(listing.encode()).hexdigest()
