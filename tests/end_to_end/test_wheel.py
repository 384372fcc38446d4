"""The built wheel, installed outside the checkout, gives verdicts on the embedded default."""

import http.client
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.portal import running_portal, wait_for
from tests.support.shaking import SEVERE, building, record_csv

ROOT = Path(__file__).parents[2]


def install_wheel(folder):
    """Borrows this environment's packages, but not its link to the checkout."""
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    home = folder / "environment"
    venv.create(home)
    paths = sysconfig.get_paths("venv", {"base": home, "platbase": home})
    pip = [sys.executable, "-m", "pip", "--python", home, "install", "--no-index", "--no-deps"]
    subprocess.run([*pip, *folder.glob("*.whl")], check=True)
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    borrow_compiled_kernels(Path(paths["purelib"]))
    return Path(paths["scripts"])


def borrow_compiled_kernels(installed):
    """They take a minute to compile. Numba uses one only if its source file is the same."""
    for kernel in ROOT.glob("inference/**/__pycache__/*.nb[ic]"):
        copy = installed / kernel.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(kernel, copy)


def page(portal, path):
    connection = http.client.HTTPConnection("127.0.0.1", portal.port, timeout=30)
    connection.request("GET", path)
    response = connection.getresponse()
    assert response.status == 200, path
    return response.read().decode(errors="replace")


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    scripts = install_wheel(folder)
    where = [scripts / "python", "-c", "import inference; print(inference.__file__)"]
    assert str(folder) in subprocess.check_output(where, cwd=folder, text=True)
    return [scripts / "shm-portal"]


def test_the_installed_wheel_serves_pages_and_gives_a_verdict(command, tmp_path):
    with running_portal(tmp_path, embedded=True, command=command) as portal:
        assets = re.findall(r'"(/static/[^"]+)"', page(portal, "/login/"))
        assert assets
        for path in [*assets, "/static/plotly/plotly.min.js"]:
            assert page(portal, path)
        portal.add(building("hall"))
        record = portal.settled(portal.upload("hall", {"record.csv": record_csv(SEVERE)}))
        assert record["assessment"]["damage_class"] == "severe"
        assert record["assessment"]["model"]["preset"] == "compact"


@pytest.mark.thorough
def test_the_installed_wheel_runs_the_demo(command, tmp_path):
    with running_portal(tmp_path, "--demo", embedded=True, command=command) as portal:
        wait_for(lambda: len(portal.call("records/")[1]["results"]) >= 12, every_s=1)
        for record in portal.call("records/")[1]["results"]:
            assert portal.settled(record["id"])["status"] == "done"
        first = portal.call("priorities/")[1]["results"][0]
        record = portal.call(f"records/{first['deciding_record']}/")[1]
        assert first["simulated"]
        assert first["damage_class"] in ("moderate", "severe")
        assert record["assessment"]["model"]["preset"] == "compact"
