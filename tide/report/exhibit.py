"""An exhibit is one stamped table or figure; here it is turned into files and notebook output."""

import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text

from tide.atomic import write_atomically
from tide.names import PHANTOM
from tide.profiles import PROFILES
from tide.records import Record
from tide.text import escape_markdown, spreadsheet

SHAREABLE = "tide_shareable"  # output metadata: only such pictures stay in a committed notebook
DPI = 110
LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "·": r"$\cdot$",
    },
}


def origins(records: Iterable[Record]) -> str:
    return " and ".join(sorted({record.origin for record in records}))


def by_run(records: Iterable[Record]) -> dict[tuple[str, str], list[Record]]:
    """Records by data set and profile."""
    groups: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        groups.setdefault((record.dataset, record.profile), []).append(record)
    return groups


def stamp(records: Sequence[Record], data: str = "") -> str:
    """Names the data and profile. `data` replaces the data set for results that use no frames."""
    names = list(dict.fromkeys(record.dataset for record in records))
    if PHANTOM in names and len(names) > 1:
        raise ValueError(f"Phantom results cannot share an exhibit with real ones: {names}")
    profiles = dict.fromkeys(f"{r.profile} ({PROFILES[r.profile].scale} networks)" for r in records)
    return f"Data: {data or ', '.join(names)} · Profile: {', '.join(profiles)} · {origins(records)}"


def escape_latex(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in text)


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    caption: str
    stamp: str
    data: pd.DataFrame  # numbers, for the CSV, with `dataset` and `profile` columns
    shown: pd.DataFrame  # text, for people

    def escaped(self, escape: Callable[[str], str]) -> pd.DataFrame:
        return self.shown.astype(str).map(escape).rename(columns=escape)

    def words(self) -> str:
        return " ".join(map(str, [self.title, *self.shown.columns, *self.shown.values.flat]))

    def markdown(self) -> str:
        body = self.escaped(escape_markdown).to_markdown(index=False, disable_numparse=True)
        title, caption, stamped = map(escape_markdown, (self.title, self.caption, self.stamp))
        return f"**{title}**\n\n{body}\n\n{caption}\n\n*{stamped}*\n"

    def latex(self) -> str:
        cells = self.escaped(escape_latex)
        widths = cells.map(len).max()
        columns = "".join("p{4cm}" if width > 32 else "l" for width in widths)
        caption = escape_latex(f"{self.title}. {self.caption} {self.stamp}")
        return cells.to_latex(index=False, caption=caption, column_format=columns)

    def files(self) -> dict[str, str | bytes]:
        return {
            "csv": spreadsheet(self.data.round(4)),
            "md": self.markdown(),
            "tex": self.latex(),
        }


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    caption: str
    stamp: str
    figure: Figure
    shows_patients: bool = False

    def __post_init__(self) -> None:
        self.figure.suptitle(self.title, x=0.005, ha="left", fontsize=12, fontweight="bold")
        self.figure.supxlabel(
            self.stamp, x=0.005, ha="left", fontsize=8, color="0.35", parse_math=False
        )

    def words(self) -> str:
        return " ".join(text.get_text() for text in self.figure.findobj(Text))

    def rendered(self, form: str) -> bytes:
        stream = io.BytesIO()
        undated = (
            {"CreationDate": None} if form == "pdf" else None
        )  # the same records, the same file
        self.figure.savefig(stream, format=form, dpi=DPI, metadata=undated)
        return stream.getvalue()

    def files(self) -> dict[str, str | bytes]:
        return {"png": self.rendered("png"), "pdf": self.rendered("pdf")}


Exhibit = Table | Plot


def write(exhibit: Exhibit, folder: Path) -> list[Path]:
    written = []
    for suffix, content in exhibit.files().items():
        written.append(folder / f"{exhibit.name}.{suffix}")
        write_atomically(written[-1], content)
    return written
