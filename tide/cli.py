"""The `tide` command: arguments to calls. Imports wait until a command runs, so help is quick."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from tide.errors import TideError

app = typer.Typer(
    help="Reproduce the TIDE paper, on its frames or on yours.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
DATA_HELP = "Class folders, a zip or tar archive, or a CSV or XLSX of path, label and patient."


@app.command()
def reproduce(
    notebooks: Annotated[
        list[str] | None, typer.Argument(help="By number or topic; default: all.")
    ] = None,
    profile: Annotated[str, typer.Option(help="smoke, laptop (the default) or paper.")] = "",
    data: Annotated[str, typer.Option(help=DATA_HELP, metavar="PATH")] = "",
    abnormal: Annotated[str, typer.Option(help="The classes that count as abnormal: A,B.")] = "",
    retrain: Annotated[
        str, typer.Option(help="What to compute, not redraw: endovae,tsgan or all.")
    ] = "",
    out: Annotated[str, typer.Option(help="Default: a folder under output/.", metavar="DIR")] = "",
) -> None:
    """Run the notebooks and write report.html."""
    from tide.reproduce import runner

    runner.reproduce(profile, data, abnormal, retrain, out, notebooks or ())


@app.command()
def inspect(
    data: Annotated[Path, typer.Argument(help=DATA_HELP)],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Print the classes, patients and skipped files found in DATA."""
    from tide.data.reader import read_frames

    frames = read_frames(data)
    print(json.dumps(frames.summary(), indent=2) if as_json else frames.describe())


@app.command()
def select(
    data: Annotated[Path, typer.Argument(help=f"A video. Or: {DATA_HELP}")],
    count: Annotated[int, typer.Option(min=1, help="How many frames to keep.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
) -> None:
    """Mine a few representative frames from many."""
    from tide.data import selection

    total, skipped = selection.select(data.expanduser(), count, out.expanduser())
    print(*skipped, f"Wrote {count:,} of {total:,} frames to {out}", sep="\n")


@app.command()
def figures() -> None:
    """Redraw figures/ from the committed records."""
    from tide.reproduce.publish import redraw

    print(redraw())


@app.command()
def publish(
    folders: Annotated[
        list[Path] | None, typer.Argument(help="Default: every run under output/.")
    ] = None,
) -> None:
    """Merge finished runs on public data into figures/ and the committed notebooks."""
    from tide.reproduce.publish import publish

    print(*publish(folders or ()), sep="\n")


@app.command()
def lab() -> None:
    """Open JupyterLab on git-ignored copies of the notebooks."""
    from tide.reproduce.notebooks import open_lab

    open_lab()


def main() -> None:
    try:
        app(prog_name="tide")
    except (TideError, OSError) as error:
        sys.exit(f"Error: {error}")
