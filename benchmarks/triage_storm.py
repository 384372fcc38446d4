"""1,000 structures each upload 6 channels of 60 s at once, through the API of a real server.

Every record is simulated afresh for its own building, and sent as CSV with time stamps.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from benchmarks.timing import Row
from domain.structure import Structure
from domain.trace import Trace
from ingest.table_writer import write_csv
from tests.support.portal import Portal, running_portal, wait_for
from tests.support.shaking import RATE_HZ, STOREY_M, accelerations, building

STRUCTURES = 1000
SENDERS = 64


def site(number: int) -> Structure:
    rng = np.random.default_rng([1, number])
    storeys = int(rng.integers(2, 13))
    channels = [
        {"name": f"level{level}_{azimuth}", "height_m": level * STOREY_M, "azimuth_deg": azimuth}
        for azimuth in (0, 90)
        for level in (0, storeys // 2, storeys)
    ]
    place = {"latitude": 34 + rng.normal(0, 0.2), "longitude": -118 + rng.normal(0, 0.2)}
    return building(f"site-{number}", storeys, channels, people=int(rng.integers(1000)), **place)


def record(number: int, start: datetime) -> bytes:
    drift = float(np.exp(np.random.default_rng([2, number]).uniform(np.log(3e-4), np.log(0.03))))
    columns = accelerations(site(number), drift, number, duration_s=60)
    blank = Trace("", np.empty(0), RATE_HZ, start=start)
    return write_csv([replace(blank, name=name, values=values) for name, values in columns.items()])


def rows(count: int = STRUCTURES) -> list[Row]:
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=2)
    with ProcessPoolExecutor() as pool:
        files = list(pool.map(record, range(count), [start] * count, chunksize=10))
    with TemporaryDirectory() as folder, running_portal(Path(folder)) as portal:
        for number in range(count):
            portal.add(site(number))
        portal.settled(
            portal.upload("site-0", {"warm.csv": record(0, start - timedelta(days=400))})
        )

        began, began_at = perf_counter(), datetime.now(UTC)
        with ThreadPoolExecutor(SENDERS) as senders:
            sent = senders.map(
                lambda n: portal.upload(f"site-{n}", {"record.csv": files[n]}), range(count)
            )
            ids = set(sent)
        stored_s, stored_at = perf_counter() - began, datetime.now(UTC)
        wait_for(lambda: not _unfinished(portal), timeout_s=900, every_s=0.5)
        ranked = list(_pages(portal, "priorities/?page_size=1000"))
        ranked_s = perf_counter() - began
        records = [r for r in _pages(portal, "records/?page_size=200") if r["id"] in ids]

    assert len(ranked) == len(records) == count
    verdicts = [row["assessment"] for row in records]
    assert all(verdict and verdict["model"] for verdict in verdicts)
    times = [datetime.fromisoformat(verdict["created_at"]) for verdict in verdicts]
    peaks = np.array([v["measured"]["peak_base_acceleration_m_s2"] or 0 for v in verdicts])
    after_s = np.array([(time - began_at).total_seconds() for time in times])
    waited = np.array([time > stored_at for time in times])
    order = spearmanr(after_s[waited], -peaks[waited])[0]
    strongest_s = float(after_s[np.argsort(-peaks)[: count // 10]].max())
    megabytes = sum(map(len, files)) / 1e6
    return [
        Row(
            "storm_stored", stored_s, note=f"{count} uploads, {megabytes:.0f} MB, all acknowledged"
        ),
        Row("storm_strongest", strongest_s, note="the most shaken tenth all have a verdict"),
        Row(
            "storm_ranked", ranked_s, note=f"all; rank correlation of turn and shaking {order:.2f}"
        ),
    ]


def _unfinished(portal: Portal) -> bool:
    paths = (f"records/?page_size=1&status={status}" for status in ("queued", "running"))
    return any(portal.call(path)[1]["results"] for path in paths)


def _pages(portal: Portal, path: str | None) -> Iterator[dict[str, Any]]:
    while path:
        status, page = portal.call(path)
        assert status == 200, page
        yield from page["results"]
        path = page["next"] and page["next"].partition("/api/v1/")[2]
