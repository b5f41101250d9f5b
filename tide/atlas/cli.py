"""`tide atlas`: arguments to calls."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tide.options import Columns, Json

app = typer.Typer(
    help="Find similar annotated images and videos.", no_args_is_help=True, rich_markup_mode=None
)
say = partial(print, file=sys.stderr)
Folder = Annotated[Path, typer.Argument(help="An atlas's folder.")]
Data = Annotated[
    Path, typer.Argument(help="Class folders of images or videos, an archive, or a table.")
]
Patient = Annotated[str, typer.Option(help="Every case of this patient.", metavar="ID")]
CaseName = Annotated[str, typer.Option(help="One case, by its path or the end of it.")]
Clips = Annotated[
    bool, typer.Option("--clips", help="Each innermost folder is one video's frames.")
]


@app.command()
def build(
    data: Data,
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    signature: Annotated[str, typer.Option(help="sift, features, or auto: the better.")] = "auto",
    clips: Clips = False,
    columns: Columns = "",
) -> None:
    """Index annotated cases."""
    from tide.atlas import building

    print(
        f"{building.build(data, out, signature, clips, say=say)} is in {out}. It holds the frames."
    )


@app.command()
def add(
    atlas: Folder,
    data: Data,
    label: Annotated[str, typer.Option(help="DATA is one case, of this class.")] = "",
    patient: Annotated[str, typer.Option(help="And of this patient.")] = "",
    clips: Clips = False,
    columns: Columns = "",
) -> None:
    """Add cases to an atlas."""
    from tide.atlas import building

    print(building.add(atlas, data, clips, label, patient, say))


@app.command()
def remove(atlas: Folder, patient: Patient = "", case: CaseName = "") -> None:
    """Take out a patient or a case, with all that was learned from them."""
    from tide.atlas import keeping

    print(keeping.remove(atlas, patient, case, say))


@app.command()
def relabel(
    atlas: Folder,
    to: Annotated[str, typer.Option(help="The new class.")],
    patient: Patient = "",
    case: CaseName = "",
    label: Annotated[str, typer.Option(help="Every case of this class.")] = "",
) -> None:
    """Give a case, a patient's cases or a whole class another class."""
    from tide.atlas import keeping

    print(keeping.relabel(atlas, to, patient, case, label, say))


@app.command()
def query(
    atlas: Folder,
    file: Annotated[Path, typer.Argument(help="An image, a video, or a folder of frames.")],
    k: Annotated[int, typer.Option("-k", help="How many neighbours.")] = 5,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Vote as if classes were of one size.")
    ] = False,
    picture: Annotated[Path | None, typer.Option(help="A new PNG file of the cases.")] = None,
    as_json: Json = False,
) -> None:
    """Print the nearest cases, their vote, the difficulty and the concepts."""
    from tide.atlas.atlas import Atlas
    from tide.atlas.wording import as_text

    if picture:
        from tide.atlas.querying import query_with_picture

        answer = query_with_picture(Atlas(atlas), file, k, balanced, picture)
    else:
        answer = Atlas(atlas).query(file, k, balanced)
    print(json.dumps(answer, indent=2) if as_json else as_text(answer))


@app.command()
def learn(
    atlas: Folder,
    similarity: Annotated[Path | None, typer.Option(help="A table of a, b and rating.")] = None,
    errors: Annotated[Path | None, typer.Option(help="A table of path and error_rate.")] = None,
    concepts: Annotated[Path | None, typer.Option(help="Path, and a column a concept.")] = None,
) -> None:
    """Learn the distance, the difficulty or concepts from people's judgements."""
    from tide.atlas import building

    print(building.learn(atlas, similarity, errors, concepts))


@app.command()
def evaluate(
    data: Annotated[Path, typer.Argument(help="An atlas, or data as for build.")],
    rivals: Annotated[bool, typer.Option("--rivals", help="Also the paper's four rivals.")] = False,
    clips: Clips = False,
    as_json: Json = False,
    columns: Columns = "",
) -> None:
    """Classify each case by its neighbours among the other patients."""
    from tide.atlas import building

    result = building.evaluate(data, rivals, clips, say=say)
    print(json.dumps(result, indent=2) if as_json else building.evaluation_text(result))


@app.command()
def mosaic(
    video: Annotated[Path, typer.Argument(help="A video, or a folder of frames.")],
    out: Annotated[Path, typer.Option(help="A new PNG file.")],
) -> None:
    """Fuse a video into one picture, with a piece for each unbroken track."""
    from tide.atlas.mosaic import mosaic

    track = mosaic(video, out)
    print(f"Wrote {len(track.pieces):,} frames as {len(track.members())} piece(s) to {out}")
