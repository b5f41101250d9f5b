"""Tell the user what was left out, without pushing the summary off their screen."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tide import paths
from tide.atomic import write_atomically
from tide.errors import TideError
from tide.outputs import claim_output
from tide.text import spreadsheet

MOST_LINES = 8


class Skipped(NamedTuple):
    path: str
    reason: str

    def __str__(self) -> str:
        return f"Left out: {self.path} ({self.reason})"


def lines_for(skipped: Sequence[Skipped]) -> list[str]:
    """A line each if they are few. If many, the commonest reasons, and a file that lists all."""
    if len(skipped) <= MOST_LINES:
        return list(map(str, skipped))
    kinds = [re.sub(r"(?<=line )\d+|(?<=the same as ).*", "…", entry.reason) for entry in skipped]
    first = dict(zip(kinds[::-1], skipped[::-1], strict=True))
    return [
        f"Left out: {len(skipped):,} files. {listed_in(skipped)}",
        *(
            f"  {count:,} such as {first[kind].path} ({first[kind].reason})"
            for kind, count in Counter(kinds).most_common(MOST_LINES - 1)
        ),
    ]


def listed_in(skipped: Sequence[Skipped]) -> str:
    table = spreadsheet([entry._asdict() for entry in skipped])
    folder = paths.output_root() / "left-out" / hashlib.sha256(table.encode()).hexdigest()[:8]
    try:
        file = claim_output(folder, "list") / "left-out.csv"
        write_atomically(file, table)
    except (OSError, TideError):
        return "`tide inspect --json` lists them."
    return f"They are listed in {file}"
