"""Upload to verdict through the API of a real server: 13 channels of 60 s, simulated.

Runs on the embedded default, and also on PostgreSQL and Redis when DATABASE_URL and REDIS_URL
are set. Linux only, as it reads the worker's memory from /proc.
"""

import re
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.timing import Row
from tests.support.portal import has_services, running_portal
from tests.support.shaking import MODERATE, STOREY_M, building, record_csv

UPLOADS = 9
LEVELS_BY_AZIMUTH = {90: range(7), 0: (0, 1, 2, 4, 5, 6)}


def rows() -> list[Row]:
    stacks = ["embedded", "postgresql"] if has_services() else ["embedded"]
    return [_row(stack) for stack in stacks]


def _row(stack: str) -> Row:
    channels = [
        {"name": f"level{level}_{azimuth}", "height_m": level * STOREY_M, "azimuth_deg": azimuth}
        for azimuth, levels in LEVELS_BY_AZIMUTH.items()
        for level in levels
    ]
    structure = building(storeys=6, channels=channels)
    times_s = []
    with (
        TemporaryDirectory() as folder,
        running_portal(folder, embedded=stack == "embedded") as portal,
    ):
        portal.add(structure)
        for seed in range(1 + UPLOADS):
            files = {"record.csv": record_csv(MODERATE, structure, seed, duration_s=60)}
            started = perf_counter()
            record = portal.settled(portal.upload(structure.slug, files))
            times_s.append(perf_counter() - started)
            assert record["status"] == "done" and record["assessment"]["model"], record["message"]
        status = Path(f"/proc/{portal.children()['verdict']}/status").read_text()
    peak_mb = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
    warm_s = times_s[1:]  # the first also waited for the worker to start
    note = f"median of {UPLOADS}; slowest {max(warm_s):.2f} s; worker's peak {peak_mb:.0f} MB"
    return Row(stack, median(warm_s), note=note)
