"""Installs SHM Portal into .venv and runs it. Needs only Python 3.11 or newer.

python run.py              the demo
python run.py test [ARGS]  the tests, with any pytest arguments
python run.py ARGS         shm-portal ARGS
"""

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
IN_PARALLEL = [
    "--numprocesses=auto",
    "--maxprocesses=4",
    "--dist=loadgroup",
    "--no-loadscope-reorder",
]


def install() -> None:
    stamp = VENV / "installed-from"
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if Path(PYTHON).exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {VENV}. The first time takes a few minutes.", file=sys.stderr)
    steps = [[PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[test]"]]
    if not (Path(PYTHON).exists() and any(Path(PYTHON).parent.glob("pip*"))):  # or half made
        steps.insert(0, [sys.executable, "-m", "venv", str(VENV)])
    for step in steps:
        if subprocess.call(step, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr):
            sys.exit(f"The installation failed at: {' '.join(step)}")
    stamp.write_text(wanted)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("SHM Portal needs Python 3.11 or newer.")
    install()
    if arguments[:1] == ["test"]:
        command = [PYTHON, "-P", "-m", "pytest", *IN_PARALLEL, *arguments[1:]]
        os.chdir(ROOT)
    else:
        command = [PYTHON, "-P", "-m", "shm_portal", *(arguments or ["serve", "--demo"])]
    if os.name == "nt":  # which has no exec; Ctrl-C reaches the child by itself
        signal.signal(signal.SIGINT, lambda number, frame: None)
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main(sys.argv[1:])
