"""Killed processes and a lost broker, on both stacks. The tests of one stack share a server."""

import os
import signal
import sys

import pytest
import redis

from tests.support.portal import has_services, running_portal, wait_for
from tests.support.shaking import SEVERE, building, record_csv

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
    wait_for(lambda: server.call(path)[1]["status"] == "running", 30, every_s=0)
    os.kill(worker, signal.SIGKILL)
    assert server.call(path)[1]["status"] == "running"

    assert server.settled(record_id, timeout_s=60)["damage_class"] == "severe"
    assert len(server.call(f"{path}assessments/")[1]["results"]) == 1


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
