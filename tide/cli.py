"""The `tide` command: arguments to calls. Imports wait until a command runs, so help is quick."""

import json
import signal
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tide.atlas import cli as atlas
from tide.errors import TideError
from tide.options import Columns, Json
from tide.study import cli as study
from tide.study.cli import Named, names_from

app = typer.Typer(
    help="Synthetic capsule endoscopy images and an atlas of similar cases.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(atlas.app, name="atlas")
app.add_typer(study.app, name="study")
DATA_HELP = "Class folders, a zip or tar archive, or a CSV or XLSX of path, label and patient."
Profile = Annotated[str, typer.Option(help="smoke, laptop (the default) or paper.")]
Data = Annotated[str, typer.Option(help=DATA_HELP, metavar="PATH")]
Abnormal = Annotated[str, typer.Option(help="The classes that count as abnormal: A,B.")]
Seed = Annotated[int, typer.Option(min=0, help="Of the generators, and of Table I's classifiers.")]
RunFolder = Annotated[str, typer.Option(help="Default: a folder under output/.", metavar="DIR")]


@app.command()
def reproduce(
    notebooks: Annotated[
        list[str] | None, typer.Argument(help="By number or topic; default: all.")
    ] = None,
    profile: Profile = "",
    data: Data = "",
    abnormal: Abnormal = "",
    retrain: Annotated[
        str, typer.Option(help="What to compute, not redraw: endovae,tsgan or all.")
    ] = "",
    out: RunFolder = "",
    scheduler: Annotated[
        str,
        typer.Option(help="A Dask cluster to train on. It is sent the frames.", metavar="ADDRESS"),
    ] = "",
    seed: Seed = 0,
    columns: Columns = "",
) -> None:
    """Run the notebooks and write report.html."""
    from tide.reproduce import runner

    runner.reproduce(profile, data, abnormal, retrain, out, notebooks or (), scheduler, seed)


@app.command()
def compute(
    profile: Profile = "",
    minutes: Annotated[float | None, typer.Option(help="Stop within this time.")] = None,
    data: Data = "",
    abnormal: Abnormal = "",
    retrain: Annotated[str, typer.Option(help="What to compute after TIDE's results.")] = "all",
    out: RunFolder = "",
    seed: Seed = 0,
    columns: Columns = "",
) -> None:
    """Run only the costly steps, with no network and no Jupyter. Exits with 3 if more is left."""
    from tide.reproduce.compute import compute

    if not compute(
        profile, data, abnormal, retrain, out, minutes, partial(print, flush=True), seed
    ):
        raise typer.Exit(3)


@app.command()
def inspect(
    data: Annotated[Path, typer.Argument(help=DATA_HELP)],
    as_json: Json = False,
    columns: Columns = "",
) -> None:
    """Print the classes, patients and skipped files found in DATA."""
    from tide.data.inspection import inspect

    frames = inspect(data)
    print(json.dumps(frames.summary(), indent=2) if as_json else frames.describe())


@app.command()
def select(
    data: Annotated[Path, typer.Argument(help=f"A video. Or: {DATA_HELP}")],
    count: Annotated[int, typer.Option(min=1, help="How many frames to keep.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    columns: Columns = "",
) -> None:
    """Mine a few representative frames from many."""
    from tide.data import selection
    from tide.data.left_out import lines_for

    total, skipped = selection.select(data.expanduser(), count, out.expanduser())
    print(*lines_for(skipped), f"Wrote {count:,} of {total:,} frames to {out}", sep="\n")


@app.command()
def train(
    data: Annotated[Path, typer.Argument(help=DATA_HELP)],
    out: Annotated[Path, typer.Option(help="The model's folder. An unfinished one is resumed.")],
    model: Annotated[
        str | None,
        typer.Option(
            help="swell (the default), tide, endovae, memoriser, stylegan2, cyclegan or tsgan."
        ),
    ] = None,
    size: Annotated[
        int | None, typer.Option(help="32 to 256 px in steps of 16; default 96.")
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(help="Train for this long in all. More trains a finished model further."),
    ] = None,
    start_from: Annotated[
        str | None,
        typer.Option("--from", help="Another model's folder, or scratch.", metavar="MODEL"),
    ] = None,
    keep_overlays: Annotated[
        bool, typer.Option("--keep-overlays", help="Do not look for text in the frames.")
    ] = False,
    names: Named = None,
    columns: Columns = "",
) -> None:
    """Train a generator on your own frames."""
    from tide.sharing.training import train

    train(
        data,
        out,
        model,
        size,
        minutes,
        keep_overlays,
        partial(print, flush=True),
        names_from(names),
        start_from,
    )


@app.command()
def generate(
    count: Annotated[int, typer.Option(help="How many images, over all classes.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder, or a set to add to.")],
    model: Annotated[Path | None, typer.Argument(help="Default: the shipped Swell.")] = None,
    seed: int = 0,
    size: Annotated[int | None, typer.Option(help="Smaller images than the model's.")] = None,
    classes: Annotated[
        list[str] | None, typer.Option("--class", help="Only this class; may be repeated.")
    ] = None,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Even out the classes, in the set as a whole.")
    ] = False,
    names: Named = None,
    source: Annotated[str, typer.Option(help="For the datasheet: whose frames it learned.")] = "",
    licence: Annotated[
        str, typer.Option("--licence", "--license", help="And the set's licence.")
    ] = "",
    approval: Annotated[str, typer.Option(help="And the ethics approval.")] = "",
    contact: Annotated[str, typer.Option(help="And whom to ask.")] = "",
) -> None:
    """Write synthetic images, without copies of training frames, and their datasheet."""
    from tide.sharing.generating import generate

    print(
        generate(
            model,
            count=count,
            out=out,
            seed=seed,
            size=size,
            classes=classes or (),
            balanced=balanced,
            names=names_from(names),
            source=source,
            licence=licence,
            approval=approval,
            contact=contact,
        )
    )


@app.command()
def evaluate(
    real: Annotated[Path, typer.Argument(help="The frames that the generator was trained on.")],
    synthetic: Annotated[Path, typer.Argument(help="Its images.")],
    out: Annotated[Path | None, typer.Option(help="Default: a new folder under output/.")] = None,
    model: Annotated[Path | None, typer.Option(help="Use this model's held-out frames.")] = None,
    held_out: Annotated[Path | None, typer.Option(help="Or these, which it never saw.")] = None,
    split: Annotated[
        str, typer.Option(help="Or those that this column of REAL marks test.", metavar="COLUMN")
    ] = "",
    as_json: Json = False,
    names: Named = None,
    columns: Columns = "",
) -> None:
    """Judge any generator's images: usefulness, fidelity, diversity and copies."""
    from tide.sharing.classes import mapping_lines
    from tide.sharing.evaluating import evaluate

    evaluation = evaluate(
        real, synthetic, out, model, held_out, names=names_from(names), split=split
    )
    print(json.dumps(evaluation.figures, indent=2) if as_json else evaluation)
    page = evaluation.folder / "report.html"
    print(*mapping_lines(evaluation.names), f"Open {page}", sep="\n", file=sys.stderr)


@app.command()
def serve(
    model: Annotated[Path | None, typer.Option(help="Default: the shipped Swell.")] = None,
    atlas: Annotated[Path | None, typer.Option(help="For the Atlas tab.")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 7860,
    host: Annotated[
        str, typer.Option(help="Any other opens the page, with no login.")
    ] = "127.0.0.1",
) -> None:
    """Open a local page that draws images and searches an atlas."""
    from tide.serve.server import serve

    serve(model, atlas, port, host)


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


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def lab(context: typer.Context) -> None:
    """Open JupyterLab on git-ignored copies of the notebooks. Other options are passed to it."""
    from tide.reproduce.lab import open_lab

    open_lab(context.args)


def main() -> None:
    # Stopping a command, or closing its terminal, tidies up as Ctrl+C does.
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="tide")
    except (TideError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory. Use fewer frames, or a smaller --size.")
