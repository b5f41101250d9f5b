"""The one way to run a notebook: papermill, with its parameters checked."""

import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat
import papermill

from tide import paths
from tide.atomic import write_atomically
from tide.errors import TideError
from tide.experiments.run import NOTICES
from tide.experiments.status import WORK

OPTIONAL = {"seed"}  # parameters that only the notebooks with a use for them take
THIS_KERNEL = {"JUPYTER_PREFER_ENV_PATH": "1"}  # this environment's, not the user's own


def find_notebooks(names: Sequence[str] = ()) -> list[Path]:
    """All of them, or those named by number, by topic or by file name, in the story's order."""
    notebooks = sorted(paths.NOTEBOOKS.glob("*.ipynb"))
    chosen = set()
    for name in names:
        stem = Path(name).stem.casefold()
        matches = [n for n in notebooks if stem.zfill(2) in (n.stem, *n.stem.split("_", 1))]
        if not matches:
            raise TideError(
                f"No notebook is called {name!r}. There are {', '.join(n.stem for n in notebooks)}."
            )
        chosen.update(matches)
    return sorted(chosen) or notebooks


def execute(
    notebook: Path,
    folder: Path,
    parameters: dict[str, Any],
    provenance: dict[str, Any],
) -> None:
    """Write the executed copy to `folder`; one that fails is left under another name."""
    known = papermill.inspect_notebook(notebook)
    parameters = {
        name: x for name, x in parameters.items() if name in known or name not in OPTIONAL
    }
    if unknown := set(parameters) - set(known):
        raise TideError(f"{notebook.name} has no parameter {', '.join(sorted(unknown))}.")
    os.environ.update(THIS_KERNEL)
    finished, unfinished = folder / notebook.name, folder / f"{notebook.stem}.unfinished.ipynb"
    folder.mkdir(parents=True, exist_ok=True)
    finished.unlink(missing_ok=True)
    notices_file(notebook, folder).unlink(missing_ok=True)
    os.environ[NOTICES] = str(notices_file(notebook, folder))  # for the kernel to inherit
    try:
        executed = papermill.execute_notebook(
            notebook,
            unfinished,
            parameters,
            kernel_name="python3",
            progress_bar=False,
            request_save_on_cell_execute=False,
            stderr_file=sys.stderr,  # the steps' progress bars
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
        )
    except papermill.PapermillExecutionError as error:
        raise TideError(
            f"{notebook.name} stopped. {error.ename}: {error.evalue}\nSee {unfinished}"
        ) from error
    finally:
        del os.environ[NOTICES]
    for cell in executed.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    executed.metadata["tide"] = provenance
    write_atomically(finished, nbformat.writes(executed))
    unfinished.unlink()


def notices_file(notebook: Path, folder: Path) -> Path:
    return folder / f".{notebook.stem}.notices.json"


def notices_of(notebook: Path, out: Path) -> list[str]:
    """Those that it raised when it last ran in the folder `out`."""
    file = notices_file(notebook, out / "notebooks")
    return json.loads(file.read_text()) if file.exists() else []


def work_of(notebook: Path) -> list[str]:
    """The costly work that a notebook names when it prints its status."""
    cells = nbformat.read(notebook, 4).cells
    calls = re.findall(r"status\(run,([^)]*)", "\n".join(cell.source for cell in cells))
    return [name for name in re.findall(r'"(\w+)"', " ".join(calls)) if name in WORK]
