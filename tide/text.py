"""Users' text, kept as text in file names, Markdown and spreadsheets."""

import re
from typing import Any

import pandas as pd

FORMULA = r"'*\s*[-=+@]"  # with apostrophes of its own, so that they too come back


def folder_name(text: str) -> str:
    return re.sub(r'^\.|[<>:"/\\|?*\x00-\x1f]', "_", text)[:60]


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&])", r"\\\1", text)


def spreadsheet(content: Any) -> str:
    """CSV, with an apostrophe before any text that a spreadsheet would run as a formula."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell

    table = pd.DataFrame(content).map(inert).rename(columns=inert)
    return table.to_csv(index=False, lineterminator="\n")


def unguarded(cell: str) -> str:
    """Without the apostrophe that `spreadsheet` added."""
    return cell[1:] if cell.startswith("'") and re.match(FORMULA, cell) else cell
