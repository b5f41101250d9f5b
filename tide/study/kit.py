"""A study's folder: one self-contained page for each reader, and the organiser's key."""

import base64
import json
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tide.atomic import new_folder, read_versioned
from tide.data.decode import encode_png
from tide.data.overlays import preview, previewed
from tide.data.reader import gist
from tide.errors import TideError
from tide.outputs import claim_output
from tide.templates import render
from tide.text import folder_name

FORMAT_VERSION = 1
MOST_READERS = 100
Readers = int | str | Sequence[str]
NOTICE = """Send each reader their own file from kits/, and nothing else.
Keep key.json: it holds the truth, and the answers cannot be scored without it.

{frames} Send them only to people who may see those frames.
Pictures with a mask over text: {masked}. Check overlays.png before you send the kits.

When the answers come back: tide study score THIS_FOLDER ANSWERS...
"""


@dataclass
class Kit:
    """One reader's screens, and for each question on them, in order, what only the key knows."""

    screens: list[dict[str, Any]] = field(default_factory=list)
    items: list[dict[str, Any]] = field(default_factory=list)
    cases: list[dict[str, Any]] = field(default_factory=list)  # pictures that screens refer to
    places: dict[Any, int] = field(default_factory=dict)

    def place(self, name: Any, draw: Callable[[], dict[str, Any]]) -> int:
        """Pictures are numbered as they first appear, so that their order tells nothing."""
        if name not in self.places:
            self.places[name] = len(self.cases)
            self.cases.append(draw())
        return self.places[name]


class Masked(NamedTuple):
    """The pictures in the kits, before and after, with the text that was hidden in each."""

    before: np.ndarray
    text: np.ndarray
    after: np.ndarray


@dataclass(frozen=True)
class Design:
    kind: str
    title: str
    instructions: str
    options: list[str]
    real_frames: str  # what the kits hold, as a sentence for the organiser
    deal: Callable[[np.random.Generator], Kit]
    masked: Callable[[], Masked]  # asked for once every kit is dealt
    facts: dict[str, Any] = field(default_factory=dict)


def data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def reader_names(readers: Readers) -> list[str]:
    text = str(readers).strip()
    if isinstance(readers, int) or text.isdecimal():
        names = [f"Reader {n + 1}" for n in range(min(int(text), MOST_READERS + 1))]
    else:
        names = [
            name.strip() for name in (text.split(",") if isinstance(readers, str) else readers)
        ]
    if (
        not 0 < len(names) <= MOST_READERS
        or not all(names)
        or len(set(map(gist, names))) < len(names)
    ):
        raise TideError(f"Expected 1 to {MOST_READERS} readers, each with a name of their own.")
    return names


def write_study(design: Design, out: Path, readers: Sequence[str], rng: np.random.Generator) -> str:
    """Returns what the organiser must be told."""
    study, kits = secrets.token_hex(8), {}
    with new_folder(out) as staging:
        (claim_output(staging, "study") / "kits").mkdir()
        for number, reader in enumerate(readers, start=1):
            kit, name = design.deal(rng), f"{number:02}-{folder_name(reader)}"
            kits[reader] = kit.items
            page = {
                "format_version": FORMAT_VERSION,
                "study": study,
                "reader": reader,
                "file": f"answers-{name}.json",
                "options": design.options,
                "screens": kit.screens,
                "cases": kit.cases,
            }
            html = render("tide.study", "kit.html", design=design, page=page)
            (staging / "kits" / f"{name}.html").write_text(html, encoding="utf-8")
        key = {
            "format_version": FORMAT_VERSION,
            "study": study,
            "kind": design.kind,
            "options": design.options,
        }
        (staging / "key.json").write_text(json.dumps(key | design.facts | {"kits": kits}))
        masked = design.masked()
        found = np.flatnonzero(masked.text.any((1, 2)))
        shown = previewed(found, len(masked.text))
        (staging / "overlays.png").write_bytes(encode_png(preview(*(x[shown] for x in masked))))
        notice = NOTICE.format(frames=design.real_frames, masked=len(found))
        (staging / "README.txt").write_text(notice)
    return f"Wrote {len(readers)} kit(s) to {out}.\n{notice}"


def read_key(folder: Path) -> dict[str, Any]:
    if not (folder / "key.json").is_file():
        raise TideError(f"{folder} is not a study: expected a folder from `tide study make`.")
    return read_versioned(folder / "key.json", FORMAT_VERSION)
