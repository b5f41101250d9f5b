"""`tide lab`: JupyterLab on ignored copies, so that no real frame is saved into a tracked file."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tide import paths
from tide.atomic import write_atomically
from tide.outputs import claim_output
from tide.reproduce.notebooks import THIS_KERNEL, find_notebooks


def home() -> Path:
    """Where a reader's relative paths start."""
    return Path.cwd() if paths.INSTALLED else paths.ROOT


def copy_for_lab() -> Path:
    """Each copy's links lead where the notebook's own do. A reader's edits are kept."""
    folder = claim_output(paths.output_root() / "lab", "lab")
    up = Path(os.path.relpath(paths.ROOT, folder)).as_posix()
    for notebook in find_notebooks():
        if not (folder / notebook.name).exists():
            parts = notebook.read_text(encoding="utf-8").split("](../output/")
            relinked = "](../".join(part.replace("](../", f"]({up}/") for part in parts)
            write_atomically(folder / notebook.name, relinked)
    return folder


def open_lab(options: Sequence[str] = ()) -> None:
    """`options` go to JupyterLab."""
    folder = copy_for_lab()
    # A kernel starts in its notebook's folder, and then runs this.
    write_atomically(folder / ".start.py", f"__import__('os').chdir({str(home())!r})\n")
    places = {
        name: str(Path(os.environ[name]).expanduser().resolve())
        for name in ("TIDE_DATA", "TIDE_OUT")
        if os.environ.get(name)
    }
    environment = os.environ | THIS_KERNEL | places | {"PYTHONSTARTUP": str(folder / ".start.py")}
    root = os.path.commonpath([home(), folder])  # so that the docs and the report open by link
    first = str(folder / find_notebooks()[0].name)
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={root}", *options, first]
    os.execve(sys.executable, command, environment)
