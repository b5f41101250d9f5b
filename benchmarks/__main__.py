"""Run the named groups, by default all but the long ones, into output/bench.csv."""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks import commands, peers, privacy
from benchmarks.inputs import Inputs
from tide import paths

GROUPS = commands.GROUPS | peers.GROUPS | privacy.GROUPS
names = sys.argv[1:] or [name for name in GROUPS if name not in (*commands.LONG, *privacy.GROUPS)]
if unknown := set(names) - set(GROUPS):
    sys.exit(f"No benchmark is called {sorted(unknown)}. There are {', '.join(GROUPS)}.")
table = paths.output_root() / "bench.csv"
table.parent.mkdir(parents=True, exist_ok=True)
with tempfile.TemporaryDirectory() as scratch:
    inputs = Inputs(Path(scratch))
    for name in names:
        rows = pd.DataFrame(GROUPS[name](inputs)).assign(group=name).round(4)
        print(rows.to_string(index=False, na_rep=""), flush=True)
        earlier = [pd.read_csv(table).query("group != @name")] if table.exists() else []
        pd.concat([*earlier, rows]).to_csv(table, index=False)
