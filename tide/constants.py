"""The constants that decide results, as a reader may have edited them in the source.

`constants.json` has the values behind the reference run. One that differs joins the key of every
step that it can reach, so stale results are not reused. `python -m tide.constants` rewrites that
file, for a change that comes with a new revision or leaves all results as they were.
"""

import ast
import json
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
REFERENCE = PACKAGE / "constants.json"
DECIDING = ("models", "metrics", "audit", "experiments", "atlas")
TRAINING_STEPS = ("train", "sample")  # which only the networks' constants reach


@cache
def in_source() -> dict[str, object]:
    """Every upper-case name that is given plain numbers, as `models/vae.py: COLLAPSED_KL`."""
    found: dict[str, object] = {}
    for file in sorted(file for folder in DECIDING for file in (PACKAGE / folder).rglob("*.py")):
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.Assign) and (names := ast.unparse(node.targets[0])).isupper():
                kinds = {type(part.value) for part in ast.walk(node) if type(part) is ast.Constant}
                if kinds & {int, float} and not kinds & {str}:
                    where = file.relative_to(PACKAGE).as_posix()
                    found[f"{where}: {names.strip('()')}"] = ast.unparse(node.value)
    return found


def edited(*steps: str) -> dict[str, object]:
    reference = json.loads(REFERENCE.read_text())
    reach = tuple("models/" if step in TRAINING_STEPS else "" for step in steps)
    return {
        name: value
        for name, value in in_source().items()
        if reference.get(name, value) != value and name.startswith(reach)
    }


if __name__ == "__main__":
    REFERENCE.write_text(json.dumps(in_source(), indent=1) + "\n")
