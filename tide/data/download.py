"""One file from one address: tried again, resumed where the server allows, and checked."""

import hashlib
import time
from pathlib import Path

import requests
from tqdm import tqdm

from tide.errors import UnavailableError

TRIES, PAUSE_SECONDS = 4, 1.0
CHUNK_BYTES = 2**16
TIMEOUT_SECONDS = (5, 60)  # to connect, and between bytes
PARTIAL, PAST_THE_END = 206, 416
WORTH_ANOTHER_TRY = {408, 429, 500, 502, 503, 504}


class DownloadError(UnavailableError):
    """This address is no use; another may be."""


def fetch(url: str, checksum: str | None, target: Path) -> None:
    """`target` appears only once it is whole. `checksum` is as `sha256:1f2e...`.

    Without one, a transfer is never resumed, since nothing would show that the parts belong.
    """
    part = target.with_name(f".{target.name}.part")
    part.parent.mkdir(parents=True, exist_ok=True)
    for attempt in range(TRIES):
        time.sleep(PAUSE_SECONDS * attempt)
        if not checksum:
            part.unlink(missing_ok=True)
        try:
            has_grown = transfer(url, part)
        except requests.RequestException as error:
            status = 0 if error.response is None else error.response.status_code
            fault = f"it answers with status {status}" if status else cause_of(error)
            if status and status not in WORTH_ANOTHER_TRY:
                break
            continue
        if not checksum or matches(part, checksum):
            part.replace(target)
            return
        # A transfer that states no length can be cut in silence, so the rest is asked for next.
        fault = "what it sends is cut short, or has the wrong checksum"
        if not has_grown:
            part.unlink()
    raise DownloadError(f"{url}: {fault}")


def transfer(url: str, part: Path) -> bool:
    """Add what `part` lacks. Returns False if the server has no more."""
    start = part.stat().st_size if part.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if start and response.status_code == PAST_THE_END:
            return False
        response.raise_for_status()
        if "html" in response.headers.get("Content-Type", ""):
            raise DownloadError(f"{url}: it sends a web page in place of the file")
        start *= response.status_code == PARTIAL
        length = response.headers.get("Content-Length")
        total = start + int(length) if length else None
        with (
            part.open("ab" if start else "wb") as file,
            tqdm(
                None, "Downloading", total, False, unit="B", unit_scale=True, initial=start
            ) as bar,
        ):
            for chunk in response.iter_content(CHUNK_BYTES):
                bar.update(file.write(chunk))
    return True


def cause_of(error: requests.RequestException) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "its certificate cannot be verified"
    is_cut = isinstance(error, requests.exceptions.ChunkedEncodingError)
    return "the transfer breaks off" if is_cut else "it cannot be reached"


def matches(file: Path, checksum: str) -> bool:
    algorithm, expected = checksum.split(":")
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest() == expected
