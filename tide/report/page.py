"""Exhibits as files, and as one self-contained page."""

from collections.abc import Sequence
from pathlib import Path

from tide.atomic import write_atomically
from tide.records import Record
from tide.report.exhibit import Exhibit, write
from tide.report.overview import overview
from tide.report.questions import QUESTIONS
from tide.templates import render


def draw_all(records: Sequence[Record]) -> list[Exhibit]:
    drawings = [overview, *(drawing for question in QUESTIONS for drawing in question.drawings)]
    return [exhibit for draw in drawings for exhibit in draw(records)]


def write_exhibits(exhibits: Sequence[Exhibit], folder: Path) -> None:
    """Write the exhibits, and take away those of an earlier drawing that are no longer made."""
    index = folder / ".exhibits"
    before = set(index.read_text().splitlines()) if index.exists() else set()
    now = {path.name for exhibit in exhibits for path in write(exhibit, folder)}
    for name in before - now:
        (folder / Path(name).name).unlink(missing_ok=True)
    write_atomically(index, "".join(f"{name}\n" for name in sorted(now)))


def write_report(
    path: Path,
    headline: str,
    notes: Sequence[str],
    exhibits: Sequence[Exhibit],
    folder: str,
    beside: Sequence[str] = (),
    lead: Sequence[str] = (),
) -> None:
    """A plain page of exhibits, with their files in `folder` beside it."""
    write_exhibits(exhibits, files := path.parent / folder)
    values = {"headline": headline, "notes": notes, "exhibits": exhibits, "folder": files}
    write_atomically(path, render("tide.report", "report.html", beside=beside, lead=lead, **values))
