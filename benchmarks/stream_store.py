"""Pushes, packing and the health list, for stations of 8 channels of simulated noise at 100 Hz.

It calls the web application directly, on PostgreSQL if DATABASE_URL is set and else on SQLite.
A time is this process's CPU; the database server's is in the note, if it is on this Linux machine.
"""

import io
import json
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.scratch import scratch_portal
from benchmarks.timing import Row
from domain.trace import Trace
from ingest.blocks import runs_of
from ingest.miniseed_writer import write_miniseed
from tests.support.shaking import building

NAMES = [f"XX.HALL.{number:02}.HNE" for number in range(8)]
PUSHES, LONG_S, STATIONS = 300, 240, (10, 100)
START = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=53)


def rows() -> list[Row]:
    with scratch_portal():
        return list(_rows())


def _rows() -> Iterator[Row]:
    from django.db import connection

    from shm_portal.agencies import tokens
    from shm_portal.agencies.accounts import agency_named
    from shm_portal.streams import blocks, health, packing, upkeep
    from shm_portal.streams.models import Station
    from shm_portal.triage import actions

    agency = agency_named("Harbour City")
    channels = [{"name": name, "height_m": n, "azimuth_deg": 90} for n, name in enumerate(NAMES)]
    first = actions.save_structure(agency, building(channels=channels))
    secret = tokens.issue(agency, None, "Logger", structure=first)[1]

    def pushed(name: str, bodies: list[bytes]) -> Row:
        _push(secret, bodies[0])
        return _timed(name, lambda: [_push(secret, body) for body in bodies[1:]], len(bodies) - 1)

    seconds = [_json(at_s, 1) for at_s in range(PUSHES)]
    yield pushed("push 1 s, JSON", seconds)
    yield pushed("the same again", seconds)
    records = [write_miniseed(_traces(at_s, 1)) for at_s in range(PUSHES, 2 * PUSHES)]
    yield pushed("push 1 s, miniSEED", records)
    yield pushed(
        f"push {LONG_S} s, JSON", [_json(2 * PUSHES + n * LONG_S, LONG_S) for n in range(10)]
    )

    blocks.mark_scanned({first.pk: (blocks.heads()[first.pk].serial, START)})
    with patch.object(packing, "FRESH_NS", 0):
        yield _timed("pack, a block", lambda: upkeep.tidy(rest=0), first.station.blocks.count())
    yield _timed("read 50 minutes", lambda: blocks.read(first, START, datetime.now(UTC)))

    columns = "received_ns, first_ns, last_ns, rate_hz, samples, missing, stage, channels, dtype"
    for count in STATIONS:
        while (number := agency.structures.count()) < count:
            copy = actions.save_structure(agency, building(f"s{number}", channels=channels))
            Station.objects.create(structure=copy, tails=Station.objects.get(pk=first.pk).tails)
            with connection.cursor() as cursor:  # without their samples, which it does not read
                cursor.execute(
                    f'INSERT INTO streams_block (station_id, "values", {columns}) '
                    f"SELECT %s, '', {columns} FROM streams_block WHERE station_id = %s",
                    [copy.pk, first.pk],
                )
            blocks.store(copy, [run for s in range(120) for run in runs_of(_traces(3000 + s, 1))])
        health.of_agency(agency)
        yield _timed(f"health of {count}", lambda: [s.health() for s in health.of_agency(agency)])
    connection.close()


def _timed(name: str, run: Callable[[], Any], count: int = 1) -> Row:
    server_s, own_s = _server_cpu_s(), time.process_time()
    run()
    own_s, server_s = time.process_time() - own_s, _server_cpu_s() - server_s
    note = f"and {1000 * server_s / count:.2f} ms in the database" if server_s else ""
    return Row(name, own_s / count, note=note)


def _server_cpu_s() -> float:
    from django.db import connection

    if connection.vendor != "postgresql":
        return 0.0
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        times = Path(f"/proc/{cursor.fetchone()[0]}/schedstat")
    return int(times.read_text().split()[0]) / 1e9 if times.exists() else 0.0


def _traces(at_s: int, duration_s: int) -> list[Trace]:
    noise = np.random.default_rng(at_s).normal(scale=1e-3, size=(len(NAMES), 100 * duration_s))
    start = START + timedelta(seconds=at_s)
    return [
        Trace(name, row.round(7), 100, start=start) for name, row in zip(NAMES, noise, strict=True)
    ]


def _json(at_s: int, duration_s: int) -> bytes:
    traces = _traces(at_s, duration_s)
    block = {"start": str(traces[0].start), "rate_hz": 100}
    return json.dumps(block | {"channels": {t.name: t.values.tolist() for t in traces}}).encode()


def _push(secret: str, body: bytes) -> bytes:
    from shm_portal.wsgi import application

    request = {
        "REQUEST_METHOD": "POST",
        "PATH_INFO": "/api/v1/structures/town-hall/stream/",
        "QUERY_STRING": "unit=m/s2",
        "HTTP_HOST": "localhost",
        "HTTP_AUTHORIZATION": f"Bearer {secret}",
        "CONTENT_LENGTH": str(len(body)),
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(body),
    }
    answer = application(request, lambda status, headers: None)  # type: ignore[arg-type]
    assert answer.status_code == 200, b"".join(answer)
    answer.close()
    return b"".join(answer)
