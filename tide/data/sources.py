"""From the path that a user names to its listing: by its folders, or by a table."""

from pathlib import Path

from tide.data import files, layouts, tables
from tide.data.left_out import Skipped
from tide.data.listing import Listing, Tree, Wanted, existing
from tide.data.table_listing import Table
from tide.errors import DataError


def table_beside(tree: Tree, videos: bool) -> Table | None:
    """The table that gives the classes, where the folders give only one.

    Where they give several that are no known findings, a table of other classes is an error.
    """
    if not tree.tables or not tree.wanted or any(x.name == "manifest.csv" for x in tree.tables):
        return None
    classes = {label for label, _ in tree.placed([tree.items_of(x)[0] for x in tree.wanted])} - {""}
    if len(classes) > 1 and (any(map(layouts.is_known_class, classes)) or tree.source.is_file()):
        return None
    names, found = {path.name for path in tree.wanted}, []
    for file in (file for file in files.walk(tree.source) if file.path in tree.tables):
        if not tables.mentions(file, names):
            continue
        if not (tree.source / file.path).is_file():
            raise DataError(f"{file.path} may give the classes. Unpack it, and name that table.")
        try:
            found.append(Table(tree.source / file.path, videos))
        except tables.NoHeaderError:
            if len(classes) < 2:
                raise
    filings = [
        {(table.location(path).resolve(), *row[2:]) for path, x in table.rows.items() for row in x}
        for table in found
    ]
    if any(filing != filings[0] for filing in filings):
        listed = " and ".join(table.table.name for table in found)
        raise DataError(f"{listed} each give classes for these files. Name the one that you mean.")
    if not found or {x.casefold() for _, x, _ in filings[0]} <= {x.casefold() for x in classes}:
        return None
    table = found[0]
    if len(classes) > 1:
        raise DataError(
            f"{table.table.name} gives other classes than the folders do. Name that table to use "
            "it, or move it out of the folder."
        )
    table.notes = (f"The classes come from {table.table.name}.",)
    listed_files = {location for location, *_ in filings[0]}
    table.skipped += (
        Skipped(str(path), f"not given a class in {table.table.name}")
        for path in tree.wanted
        if listed_files.isdisjoint((full := (tree.source / path).resolve(), full.parent))
    )
    return table


def listing_of(
    source: str | Path, videos: bool = False, clips: bool = False, only: Wanted | None = None
) -> Listing:
    """With `clips`, the images of each innermost folder are one video."""
    source = existing(source)
    if source.is_dir() or files.is_archive(source.name):
        tree = Tree(source, videos, clips, only)
        return table_beside(tree, videos) or tree
    if source.suffix.lower() in tables.SUFFIXES:
        return Table(source, videos)
    raise DataError(f"Expected a folder, a zip or tar archive, a CSV or an XLSX, got {source}.")
