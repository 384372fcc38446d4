"""Reading and storing 32 channels at 200 Hz of simulated noise, and zooming into ten hours of it.

Runs on SQLite, and also on PostgreSQL when DATABASE_URL is set. Each record is stored by a process
of its own, in a temporary database. Linux only, as it reads the peak memory from /proc.
"""

import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.timing import Row, best_s
from tests.support.portal import own_database
from tests.support.shaking import building

CHANNELS, RATE_HZ, LONG_HOURS = 32, 200, 10
ZOOMS_S = (36_000, 9_000, 2_500, 600, 155, 30, 5)  # 155 and 2,500 are the most work for a level
G_PER_COUNT = 2**-21


def rows() -> list[Row]:
    stacks = ["sqlite", "postgresql"] if os.environ.get("DATABASE_URL") else ["sqlite"]
    with TemporaryDirectory() as folder:
        files = [write_npy(Path(folder) / f"{hours}.npy", hours) for hours in (1, LONG_HOURS)]
        return [row for stack in stacks for row in _rows(stack, files)]


def write_npy(path: Path, hours: int) -> Path:
    """Interleaved and in whole counts of a digitiser, as a logger would write it."""
    counts = np.random.default_rng(0).normal(scale=300, size=(600 * RATE_HZ, CHANNELS)).round()
    block = (counts * G_PER_COUNT).astype("<f4")
    shape = (6 * hours * len(block), CHANNELS)
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for number in range(6 * hours):
            np.roll(block, number, axis=0).tofile(file)
    return path


def _rows(stack: str, files: list[Path]) -> list[Row]:
    short, long = (_in_own_process(stack, file) for file in files)
    note = (
        f"{long['store_s'] / short['store_s']:.1f} times one hour; peak {long['peak_mb']:.0f} MB; "
        f"another writer waited {long['longest_wait_s']:.2f} s at most"
    )
    worst = f"the slowest of {len(ZOOMS_S)} zooms, {CHANNELS} channels"
    return [
        Row(f"store 1 h, {stack}", short["store_s"], note=f"{short['read_s']:.1f} s of it reading"),
        Row(f"store {LONG_HOURS} h, {stack}", long["store_s"], note=note),
        Row(f"zoom page, {stack}", long["page_s"], note=worst),
        Row(f"zoom API, {stack}", long["api_s"], note=worst),
    ]


def _in_own_process(stack: str, file: Path) -> dict[str, float]:
    database = own_database() if stack == "postgresql" else nullcontext("")
    with TemporaryDirectory() as folder, database as url:
        env = os.environ | {"SHM_DATA_DIR": folder, "DATABASE_URL": url, "REDIS_URL": ""}
        command = [sys.executable, "-m", __spec__.name, str(file)]
        return json.loads(subprocess.check_output(command, env=env))


def _measure(file: Path) -> dict[str, float]:
    from shm_portal.server.setup import configure, migrate

    configure()
    migrate()
    import ingest
    from ingest.source import Hints, SourceFile
    from shm_portal.agencies.accounts import agency_named
    from shm_portal.records import samples
    from shm_portal.triage.actions import save_structure

    structure = save_structure(agency_named("Benchmark"), building())
    record = structure.records.create(digest="", size_bytes=file.stat().st_size)
    with _another_writer() as waits_s:
        started = perf_counter()
        traces = ingest.read([SourceFile(file.name, file)], Hints(unit="g", rate_hz=RATE_HZ))
        read_s = perf_counter() - started
        samples.publish(record, samples.stage(record, traces))
        store_s = perf_counter() - started
    peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    figures = {"read_s": read_s, "store_s": store_s, "peak_mb": peak_kb * 1024 / 1e6}
    if traces[0].duration_s >= max(ZOOMS_S):
        figures |= _zooms(record)
    return figures | {"longest_wait_s": max(waits_s)}


@contextmanager
def _another_writer() -> Iterator[list[float]]:
    """Times a small write, such as an upload makes, ten times a second."""
    from django.db import connection

    from shm_portal.agencies.models import Agency

    finished, waits_s = threading.Event(), []

    def keep_writing() -> None:
        while not finished.wait(0.1):
            waits_s.append(best_s(lambda: Agency.objects.update(name="Benchmark"), repeats=1))
        connection.close()

    thread = threading.Thread(target=keep_writing)
    thread.start()
    try:
        yield waits_s
    finally:
        finished.set()
        thread.join()


def _zooms(record: Any) -> dict[str, float]:
    """Through all of Django, without a socket."""
    from django.test import Client

    from shm_portal.agencies.models import User

    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.create_user("reader", agency=record.structure.agency))

    def zoom_s(url: str, length_s: float) -> float:
        from_s = (max(ZOOMS_S) - length_s) / 3

        def fetch() -> None:
            assert client.get(f"{url}?from_s={from_s}&to_s={from_s + length_s}").status_code == 200

        return best_s(fetch, repeats=3)

    urls = {
        "page_s": f"/records/{record.pk}/signals/zoom.json",
        "api_s": f"/api/v1/records/{record.pk}/zoom/",
    }
    return {name: max(zoom_s(url, length_s) for length_s in ZOOMS_S) for name, url in urls.items()}


if __name__ == "__main__":
    print(json.dumps(_measure(Path(sys.argv[1]))))
