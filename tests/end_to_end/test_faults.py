"""Killed processes and a lost broker, on both stacks. The tests of one stack share a server."""

import os
import signal
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import redis

from tests.support.portal import has_services, running_portal, wait_for
from tests.support.shaking import RATE_HZ, SEVERE, accelerations, building, record_csv

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")


def needs_services():
    if not has_services():
        pytest.skip("needs PostgreSQL and Redis: set DATABASE_URL and REDIS_URL")


@pytest.fixture(scope="module", params=["embedded", "services"])
def server(request, tmp_path_factory):
    embedded = request.param == "embedded"
    if not embedded:
        needs_services()
    with running_portal(tmp_path_factory.mktemp("faults"), embedded=embedded) as running:
        running.add(building())
        running.settled(upload(running, seed=0))
        yield running


def upload(server, seed, duration_s=40):
    content = record_csv(SEVERE, seed=seed, duration_s=duration_s)
    return server.upload("town-hall", {"record.csv": content})


def test_a_killed_workers_job_is_run_again(server):
    worker = server.children()["verdict"]
    record_id = upload(server, seed=1, duration_s=1800)
    path = f"records/{record_id}/"
    wait_for(lambda: server.call(path)[1]["status"] == "running", 30, every_s=0.02)
    os.kill(worker, signal.SIGKILL)
    assert server.call(path)[1]["status"] == "running"

    assert server.settled(record_id, timeout_s=60)["damage_class"] == "severe"
    assert len(server.call(f"{path}assessments/")[1]["results"]) == 1


@pytest.mark.parametrize("server", ["services"], indirect=True)
def test_a_stream_gives_one_record_though_its_consumer_is_killed_in_the_shaking(server):
    structure = building("streaming")
    server.add(structure)
    start = datetime.now(UTC) - timedelta(seconds=130)
    quiet = np.random.default_rng(0).normal(0, 1e-4, (2, 2, 40 * RATE_HZ))
    values = np.hstack([quiet[0], list(accelerations(structure, SEVERE).values()), quiet[1]])

    def push(from_s, to_s):
        rows = values[:, from_s * RATE_HZ : to_s * RATE_HZ].tolist()
        block = {"start": (start + timedelta(seconds=from_s)).isoformat(), "rate_hz": RATE_HZ}
        block |= {"unit": "m/s2", "channels": dict(zip(("base", "roof"), rows, strict=True))}
        assert server.call("structures/streaming/stream/", block)[0] == 200

    def has_damage(provisional):
        state = server.call("structures/streaming/")[1]
        return state["damage_class"] == "severe" and state["provisional"] == provisional

    push(0, 60)
    wait_for(lambda: has_damage(provisional=True))
    os.kill(server.children()["consumer"], signal.SIGKILL)
    push(60, 120)
    wait_for(lambda: has_damage(provisional=False))
    assert len(server.call("records/?structure=streaming")[1]["results"]) == 1
    told = server.call("alerts/?structure=streaming&status=open")[1]["results"]
    assert [(alert["kind"], alert["provisional_class"]) for alert in told] == [
        ("confirmed", "severe")
    ]


@pytest.mark.parametrize("server", ["services"], indirect=True)
def test_work_resumes_after_redis_is_flushed_or_restarted(server):
    worker = server.children()["verdict"]
    with redis.Redis.from_url(server.redis.url) as broker:
        broker.flushall()
    assert server.settled(upload(server, seed=2), timeout_s=60)["status"] == "done"

    server.redis.stop()
    record_id = upload(server, seed=3)
    server.redis.start()
    assert server.settled(record_id, timeout_s=60)["status"] == "done"
    assert server.children()["verdict"] == worker
