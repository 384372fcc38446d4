"""run.py in a copy of its own, with a stand-in for the Python of its virtual environment."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")


@pytest.fixture
def run(tmp_path):
    root, caller = tmp_path / "a checkout", tmp_path / "caller"
    (root / ".venv/bin").mkdir(parents=True)
    caller.mkdir()
    shutil.copy(Path(__file__).parents[2] / "run.py", root)
    (root / "pyproject.toml").write_text("first")
    (root / ".venv/bin/pip").touch()
    python = root / ".venv/bin/python"
    python.write_text('#!/bin/sh\necho "$(basename "$(pwd -P)"): $*"\n')
    python.chmod(0o755)
    return lambda *arguments: subprocess.run(
        [sys.executable, root / "run.py", *arguments], cwd=caller, capture_output=True, text=True
    )


def test_arguments_go_on_and_installing_stays_off_standard_output(run):
    assert run("assess", "a.toml").stdout == "caller: -P -m shm_portal assess a.toml\n"
    assert run().stdout == "caller: -P -m shm_portal serve --demo\n"
    assert re.fullmatch(r"a checkout: -P -m pytest .* -x\n", run("test", "-x").stdout)


def test_it_installs_only_when_the_project_file_has_changed(run, tmp_path):
    assert "pip install" in run().stderr
    assert run().stderr == ""
    (tmp_path / "a checkout/pyproject.toml").write_text("second")
    assert "pip install" in run().stderr
