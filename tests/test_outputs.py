"""No output is lost, left over, or read as frames."""

import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

from tide.atlas.cases import read_cases
from tide.atomic import UNFINISHED, new_folder
from tide.data.reader import read_frames
from tide.data.selection import select
from tide.errors import DataError, TideError
from tide.experiments.run import open_run
from tide.names import RANDOM_FEATURES
from tide.outputs import claim_output
from tide.sharing.evaluating import evaluate
from tide.sharing.generating import generate
from tide.sharing.training import train
from tide.study.turing import make_turing

BRIEFLY = {"size": 48, "minutes": 0.001, "keep_overlays": True, "say": lambda _: None}
WRITER = """
import sys, time
from pathlib import Path
from tide.atomic import new_folder
with new_folder(Path(sys.argv[1])) as staging:
    (staging / "frames").write_text("a patient")
    print(flush=True)
    time.sleep(60)
"""


@pytest.mark.parametrize("kind", ["run", "study", "atlas", "lab"])
def test_a_folder_belongs_to_one_kind(tmp_path, frames, kind):
    folder = claim_output(tmp_path / "out", kind)
    (folder / "store").mkdir()
    with pytest.raises(TideError, match=f"holds tide's {kind}"):
        train(frames, folder, **BRIEFLY)
    assert sorted(path.name for path in folder.iterdir()) == [".gitignore", "store"]


def test_a_run_stays_out_of_an_atlas(atlas):
    with pytest.raises(TideError, match="holds tide's atlas"):
        open_run("smoke", out=atlas)


def test_output_inside_the_input_is_not_read_as_frames(tree, frames, tmp_path):
    model = train(tree, tree / "model", **BRIEFLY | {"keep_overlays": False})
    drawn = tree / "normal" / "synthetic"
    generate(model, count=8, out=drawn)
    evaluate(tree, drawn, tree / "evaluation", model, backbone=RANDOM_FEATURES)
    make_turing(tree, drawn, tree / "study", readers=1, count=2)
    assert train(tree, model, **BRIEFLY) == model
    for source in (tree, shutil.make_archive(tmp_path / "all", "zip", tree)):
        found = read_frames(source, 48)
        assert found.digest == frames.digest and len(found.skipped) == 4
    assert len(read_cases(tree)[0]) == len(frames)
    wrapped = shutil.make_archive(tmp_path / "set", "zip", drawn.parent, drawn.name)
    assert len(read_frames(wrapped)) == 8


def test_picked_frames_are_not_put_among_their_source(tree):
    with pytest.raises(DataError, match="is inside"):
        select(tree, 2, tree / "normal" / "picked")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGHUP])
def test_a_killed_writer_leaves_nothing(tmp_path, stop):
    command = [sys.executable, "-c", WRITER, tmp_path / "atlas"]
    heed = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # under nohup too
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=heed) as writer:
        writer.stdout.readline()
        with pytest.raises(DataError, match="Another run"), new_folder(tmp_path / "atlas"):
            pass
        assert list(tmp_path.rglob("frames"))
        writer.send_signal(stop)
    deadline = time.monotonic() + 20
    while any(tmp_path.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert list(tmp_path.iterdir()) == []


def test_what_a_power_cut_left_is_cleared_by_the_next_run(tmp_path, save, frames):
    save(tmp_path / f"atlas{UNFINISHED}" / "files" / "old.png", frames.images[0])
    with new_folder(tmp_path / "atlas") as staging:
        (staging / "new").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["atlas", "new"]
