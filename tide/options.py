"""Options that several commands share."""

import os
from typing import Annotated

import typer


def use_columns(given: str) -> str:
    """Through the environment, which reaches every reader and the notebooks' kernels."""
    if given:
        os.environ["TIDE_COLUMNS"] = given
    return given


Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Columns = Annotated[
    str,
    typer.Option(
        callback=use_columns,
        metavar="path=NAME,...",
        help="A table's own headings for path, label, patient or video.",
    ),
]
