"""`make` builds its environment on machines unlike ours. Each tool here is a script that logs."""

import shutil
import subprocess

import pytest

from tide import paths

PYTHON = """#!/bin/sh
echo "python $*" >> "$LOG"
case "$1 $2" in
"--version "*) echo "Python {version}" ;;
"-c "*) exit {is_old} ;;
"-m venv") mkdir -p "$3/bin"; cp "$0" "$3/bin/python"; touch "$3/pyvenv.cfg" ;;
esac
"""
CONDA = """#!/bin/sh
echo "conda $*" >> "$LOG"
mkdir -p "$4/bin" "$4/conda-meta"; printf '#!/bin/sh\\n' > "$4/bin/python"; chmod +x "$4/bin/python"
"""


@pytest.fixture
def make(tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("make", "sh", "mkdir", "cp", "rm", "touch", "chmod"):
        (tools / name).symlink_to(shutil.which(name))
    for name in ("Makefile", "environment.yml", "pyproject.toml"):
        shutil.copy(paths.ROOT / name, tmp_path)

    def with_tools(venv=".venv", **scripts):
        for name, script in scripts.items():
            (tool := tools / name.replace("_", ".")).write_text(script)
            tool.chmod(0o755)
        environment = {"PATH": str(tools), "LOG": str(log := tmp_path / "log")}
        log.write_text("")
        done = subprocess.run(
            ["make", f"{venv}/.ready", f"VENV={venv}"],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        return done, log.read_text()

    return with_tools


def python(version):
    return PYTHON.format(version=version, is_old=int(version == "3.9"))


def test_an_old_python_is_named_before_anything_is_made(make, tmp_path):
    done, _ = make(python3=python("3.9"))
    assert done.returncode and "3.14, and found Python 3.9" in done.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize("newer", [{"python3_14": python("3.14")}, {"conda": CONDA}])
def test_an_environment_of_an_old_python_is_replaced(make, tmp_path, newer):
    make(python3=python("3.9"))
    subprocess.run([tmp_path / "tools/python3", "-m", "venv", tmp_path / ".venv"], check=True)
    done, log = make(**newer)
    assert (done.returncode, done.stderr) == (0, "") and (tmp_path / ".venv/.ready").exists()
    assert ("conda env create" in log) == ("conda" in newer) != ("-m venv" in log)


def test_a_sound_environment_is_finished_and_keeps_its_files(make, tmp_path):
    make(python3=python("3.14"))
    (tmp_path / ".venv/.ready").rename(tmp_path / ".venv/mine")
    _, log = make(conda=CONDA)
    assert "pip install --editable" in log and (tmp_path / ".venv/mine").exists()


def test_an_environment_that_the_user_names_is_never_deleted(make, tmp_path):
    make(python3=python("3.9"))
    subprocess.run([tmp_path / "tools/python3", "-m", "venv", tmp_path / "mine"], check=True)
    done, _ = make("mine", conda=CONDA)
    assert done.returncode and "Name a new VENV" in done.stderr
    assert (tmp_path / "mine/pyvenv.cfg").exists()
