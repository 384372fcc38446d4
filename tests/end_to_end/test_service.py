"""The main job through real processes: on PostgreSQL and Redis where they are given."""

import json
import os
import sys
from functools import partial
from pathlib import Path

import pytest
import tomli_w

from domain.structure import Structure
from tests.support.portal import free_port, wait_for
from tests.support.shaking import MODERATE, building, record_csv

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="looks at processes through /proc")


def test_the_portal_and_the_command_line_give_the_same_verdict(portal, tmp_path):
    structure, content = building("same-verdict"), record_csv(MODERATE)
    portal.add(structure)
    stored = portal.settled(portal.upload(structure.slug, {"record.csv": content}))["assessment"]

    toml, csv = tmp_path / "structure.toml", tmp_path / "record.csv"
    toml.write_text(tomli_w.dumps(structure.model_dump(mode="json", exclude_none=True)))
    csv.write_bytes(content)
    direct = json.loads(portal.run("assess", toml, csv, "--json").stdout)
    assert direct["model"] and [w["kind"] for w in direct.pop("windows")] == ["earthquake"]
    assert {name: stored[name] for name in direct} == direct


def test_imperial_county_is_severe(portal, real_data):
    folder = real_data / "imperial-county-services-1979"
    structure = Structure.from_toml("structure", (folder / "structure.toml").read_bytes())
    portal.add(structure.model_copy(update={"slug": "imperial-by-api"}))
    files = {"record.csv": (folder / "record.csv").read_bytes()}
    assessment = portal.settled(portal.upload("imperial-by-api", files))["assessment"]
    assert assessment["damage_class"] == "severe"
    assert assessment["measured"]["peak_drift"] == pytest.approx(0.0201, abs=0.001)
    place = portal.call("structures/imperial-by-api/")[1]["suspected_place"]
    assert place["leads"][0]["spots"][0]["storeys"] == [1, 1]


@linux_only
def test_only_the_worker_loads_torch(portal):
    portal.add(building("no-torch"))
    portal.settled(portal.upload("no-torch", {"record.csv": record_csv(MODERATE)}))
    processes = portal.children() | {"supervisor": portal.process.pid}
    maps = {role: Path(f"/proc/{pid}/maps").read_text() for role, pid in processes.items()}
    assert {"web", "scheduler", "train"} <= maps.keys()
    assert {role for role in maps if "libtorch" in maps[role]} == {"verdict"}


@linux_only
def test_training_gives_way_to_verdicts_and_verdicts_to_streams(portal):
    train, verdict, consumer = (portal.children()[r] for r in ("train", "verdict", "consumer"))
    niceness = partial(os.getpriority, os.PRIO_PROCESS)
    wait_for(lambda: niceness(train) > niceness(verdict) > niceness(consumer) == os.nice(0), 20)
    assert os.getsid(train) == os.getsid(verdict)  # or Linux would share the CPU evenly


def test_a_data_folder_takes_one_portal(portal):
    result = portal.run("serve", "--port", str(free_port()))
    assert result.returncode == 2 and "a portal is running on it" in result.stderr


def test_a_taken_port_is_named(portal):
    result = portal.run("serve", "--port", str(portal.port))
    assert result.returncode == 2
    assert f"port {portal.port}: is in use" in result.stderr
