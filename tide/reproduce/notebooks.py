"""The one way to run a notebook: papermill, with its parameters checked."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat
import papermill

from tide import paths
from tide.atomic import write_atomically
from tide.errors import TideError
from tide.outputs import claim_output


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
    notebook: Path, folder: Path, parameters: dict[str, Any], provenance: dict[str, Any]
) -> None:
    """Write the executed copy to `folder`; one that fails is left under another name."""
    if unknown := set(parameters) - set(papermill.inspect_notebook(notebook)):
        raise TideError(f"{notebook.name} has no parameter {', '.join(sorted(unknown))}.")
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # this environment's kernel, not the user's own
    finished, unfinished = folder / notebook.name, folder / f"{notebook.stem}.unfinished.ipynb"
    folder.mkdir(parents=True, exist_ok=True)
    finished.unlink(missing_ok=True)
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
    for cell in executed.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    executed.metadata["tide"] = provenance
    write_atomically(finished, nbformat.writes(executed))
    unfinished.unlink()


def copy_for_lab() -> Path:
    """Ignored copies, so that no real frame is saved into a tracked file. Edits are kept."""
    folder = claim_output(paths.output_root() / "lab", "lab")
    for notebook in find_notebooks():
        if not (folder / notebook.name).exists():
            shutil.copyfile(notebook, folder / notebook.name)
    return folder


def open_lab() -> None:
    # Kernels start in the copies' folder, where relative paths would point elsewhere.
    places = {
        name: str(Path(os.environ[name]).expanduser().resolve())
        for name in ("TIDE_DATA", "TIDE_OUT")
        if os.environ.get(name)
    }
    command = [sys.executable, "-m", "jupyterlab", find_notebooks()[0].name]
    os.chdir(copy_for_lab())
    os.execve(sys.executable, command, {**os.environ, **places, "JUPYTER_PREFER_ENV_PATH": "1"})
