"""`tide study`: arguments to calls."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from tide.atlas.cli import Folder
from tide.options import Columns, Json

app = typer.Typer(help="Run reader studies.", no_args_is_help=True, rich_markup_mode=None)
make = typer.Typer(
    help="Write a page for each reader, and the key.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(make, name="make")
Out = Annotated[Path, typer.Option(help="A new or empty folder.")]
Readers = Annotated[str, typer.Option(help="How many, or their names: 'Ana,Ben'.")]
Seed = Annotated[int | None, typer.Option(min=0, help="Default: a draw that nobody can repeat.")]
Named = Annotated[
    list[str] | None,
    typer.Option(
        "--name",
        metavar="CLASS[=NAME]",
        help="Share a class under this name, or under its own; may be repeated.",
    ),
]


def names_from(options: list[str] | None) -> dict[str, str]:
    return dict(option.partition("=")[::2] for option in options or ())


@make.command()
def turing(
    real: Path,
    synthetic: Path,
    out: Out,
    readers: Readers = "3",
    count: Annotated[int, typer.Option(help="Images in the mixed test.")] = 110,
    three_tests: Annotated[
        bool, typer.Option("--three-tests", help="The paper's three, not one.")
    ] = False,
    size: Annotated[int | None, typer.Option(help="Default: the smaller set's, up to 256.")] = None,
    seed: Seed = None,
    names: Named = None,
    columns: Columns = "",
) -> None:
    """Real or synthetic?"""
    from tide.study.turing import make_turing

    print(
        make_turing(
            real, synthetic, out, readers, count, three_tests, size, seed, names_from(names)
        )
    )


@make.command()
def similarity(
    atlas: Folder,
    out: Out,
    readers: Readers = "3",
    count: Annotated[int, typer.Option(help="Queries, each with three candidates.")] = 20,
    seed: Seed = None,
) -> None:
    """How similar do these cases look?"""
    from tide.study.atlas_kits import make_similarity

    print(make_similarity(atlas, out, readers, count, seed))


@make.command()
def training(
    atlas: Folder,
    out: Out,
    readers: Readers = "1",
    count: Annotated[int, typer.Option(help="Cases at each of three levels.")] = 10,
    seed: Seed = None,
    names: Named = None,
) -> None:
    """The self-training simulator."""
    from tide.study.atlas_kits import make_training

    print(make_training(atlas, out, readers, count, seed, names_from(names)))


@app.command()
def score(
    study: Annotated[Path, typer.Argument(help="The folder with key.json.")],
    answers: Annotated[
        list[Path], typer.Argument(help="Saved files, typed tables, or folders of them.")
    ],
    out: Annotated[Path | None, typer.Option(help="Default: a new folder in the study's.")] = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="Count unfinished answers too.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Turn readers' answers into tables."""
    from tide.study.scoring import score

    scores = score(study, answers, out, partial)
    print(json.dumps(scores.summary(), indent=2) if as_json else scores)
    print(*(f"Wrote {scores.folder / name}" for name in scores.files), sep="\n", file=sys.stderr)
    print(f"Open {scores.folder / 'report.html'}", file=sys.stderr)
