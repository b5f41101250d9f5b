"""What gets committed: records of public data, their figures, and cleaned notebooks."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from tide import paths
from tide.atomic import write_atomically
from tide.errors import TideError
from tide.names import COMMITTED, KVASIR, PHANTOM, PUBLIC
from tide.profiles import LAPTOP, SMOKE, Profile
from tide.records import (
    FRAME_KINDS,
    KINDS,
    REFERENCE_RUN,
    Record,
    load_records,
    load_reference,
    settings_for,
)
from tide.report.exhibit import SHAREABLE
from tide.report.page import draw_all, write_exhibits

WITHHELD = (
    "*This may show real frames, so it appears only when you run the notebook. "
    "[The manual](../docs/results.md) links to such figures on the phantom.*"
)


def provenance(dataset: str, profile: Profile) -> dict[str, object]:
    """Marks an executed notebook with its data and with every setting and revision behind it."""
    settings = [
        settings_for(kind, method, profile) for kind in KINDS for method in profile.generators
    ]
    return {
        "dataset": dataset,
        "settings": hashlib.sha256(json.dumps(settings).encode()).hexdigest(),
        "is_reference": bool(os.environ.get(REFERENCE_RUN)),
    }


def is_publishable(record: Record) -> bool:
    if record.dataset == PHANTOM:  # only where real frames cannot be shown, or lack a truth
        return record.is_current and record.kind in (*FRAME_KINDS, "tracking")
    is_reference = record.dataset in COMMITTED and record.profile != SMOKE.name
    return record.is_current and is_reference and not record.shows_patients


def publish(folders: Sequence[Path] = ()) -> list[str]:
    """Merge finished work from output folders, by default all of them; returns what was done."""
    paths.require_checkout()
    folders = folders or sorted(path.parent for path in paths.output_root().glob("*/records"))
    done, published = [], 0
    for folder in folders:
        if not (records := load_records(folder / "records")):
            raise TideError(f"{folder} holds no records of a run.")
        taken = [record for record in records if is_publishable(record)]
        for record in taken:
            replace(record, frames_digest="").add_to(paths.FIGURES / "records")
        notebooks = [
            n.stem for n in sorted((folder / "notebooks").glob("*.ipynb")) if publish_notebook(n)
        ]
        done.append(
            f"{folder.name}: {len(taken)} of {len(records)} records, {len(notebooks)} notebooks"
        )
        published += len(taken)
    if not published:
        raise TideError(
            f"Nothing to publish: only current results on {' or '.join(PUBLIC)} are taken."
        )
    return [*done, redraw()]


def redraw() -> str:
    """Draw `figures/` again from its records, with no data and no network."""
    paths.require_checkout()
    records = load_reference(paths.FIGURES)
    real = draw_all([record for record in records if record.dataset != PHANTOM])
    stand_ins = draw_all([record for record in records if record.dataset == PHANTOM])
    write_exhibits(real, paths.FIGURES)
    write_exhibits(stand_ins, paths.FIGURES / "phantom")
    return f"Drew {len(real) + len(stand_ins)} tables and figures from {len(records)} records."


def publish_notebook(executed_path: Path) -> bool:
    """Give a committed notebook the reference run's outputs, if its code is what was run."""
    target = paths.NOTEBOOKS / executed_path.name
    if not target.exists():
        return False
    executed, committed = (nbformat.read(path, as_version=4) for path in (executed_path, target))
    ran = [
        cell
        for cell in code_cells(executed)
        if "injected-parameters" not in cell.metadata.get("tags", [])
    ]
    same_code = [cell.source for cell in ran] == [cell.source for cell in code_cells(committed)]
    expected = provenance(KVASIR, LAPTOP) | {"is_reference": True}
    if not same_code or executed.metadata.get("tide") != expected:
        return False
    for count, (cell, source) in enumerate(zip(code_cells(committed), ran, strict=True), start=1):
        cell.execution_count = count
        cell.outputs = [shareable(output, count) for output in source.outputs]
    write_atomically(target, nbformat.writes(committed) + "\n")
    return True


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def shareable(output: NotebookNode, count: int) -> NotebookNode:
    """Anything but text is withheld unless marked as safe, so a stray plot cannot leak a frame."""
    if set(output.get("data", ())) - {"text/plain", "text/markdown"} and not output.metadata.get(
        SHAREABLE
    ):
        return nbformat.v4.new_output("display_data", {"text/markdown": WITHHELD})
    if "execution_count" in output:
        output.execution_count = count
    return output
