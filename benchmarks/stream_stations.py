"""Simulated stations of 8 channels at 100 Hz, each pushing a second at a time as it passes."""

import threading
import time

import numpy as np
from numpy.typing import NDArray

from domain.structure import Structure
from domain.ticks import RATE_HZ, moment_of
from inference.simulation import drill
from inference.simulation.background import Background, add
from shm_portal.feeding.client import Portal, persistently
from tests.support.shaking import STOREY_M, building

CHANNELS = 8
DESIGNS = 20  # stations of one design share their samples, which keeps the sender small
EARTHQUAKE_EVERY_S, FIRST_EARTHQUAKE_S = 600, 70
GROUND_M_S2 = np.geomspace(0.05, 4, DESIGNS)


def site(number: int) -> Structure:
    storeys = 3 + number % DESIGNS // 2
    channels = [
        {"name": f"level{level}_{azimuth}", "height_m": level * STOREY_M, "azimuth_deg": azimuth}
        for azimuth in (0, 90)
        for level in (0, storeys // 3, 2 * storeys // 3, storeys)
    ]
    return building(f"site-{number}", storeys, channels, reporting_interval_s=60)


def earthquakes_s(duration_s: int) -> range:
    """When each begins. Every station feels each."""
    return range(FIRST_EARTHQUAKE_S, duration_s - 30, EARTHQUAKE_EVERY_S)


def motion(design: int, duration_s: int) -> NDArray[np.float32]:
    """(channels, ticks): wind, lorries and knocks, with the earthquakes on top."""
    structure, rng = site(design), np.random.default_rng([3, design])
    values = Background(structure, design).values(0, duration_s * RATE_HZ)
    for at_s in earthquakes_s(duration_s):
        traces = drill.record(rng, structure, 6.3, rng.choice(GROUND_M_S2), moment_of(0))
        add(
            values,
            np.array([trace.values - trace.values[:100].mean() for trace in traces]),
            at_s * RATE_HZ,
        )
    return values.astype(np.float32)


class Station(threading.Thread):
    def __init__(self, portal: Portal, number: int, values: NDArray[np.float32]) -> None:
        super().__init__(daemon=True)
        self.portal, self.values, self.acknowledged = portal, values, 0
        self.names = [channel.name for channel in site(number).channels]
        # Half of them follow GPS seconds, and so all push in the same instant.
        self.first_tick = 0 if number % 2 else number * 37 % RATE_HZ

    def begin(self, at_s: int) -> None:
        self.first_tick += at_s * RATE_HZ
        self.start()

    def run(self) -> None:
        for first in range(0, self.values.shape[1], RATE_HZ):
            time.sleep(max(0, (self.first_tick + first) / RATE_HZ + 1 - time.time()))
            self._push(first)

    def _push(self, first: int) -> None:
        rows = self.values[:, first : first + RATE_HZ].astype(float).round(7).tolist()
        block = {
            "start": moment_of(self.first_tick + first),
            "rate_hz": RATE_HZ,
            "unit": "m/s2",
            "channels": dict(zip(self.names, rows, strict=True)),
        }
        answer = persistently(lambda: self.portal.push([block]))
        self.acknowledged += answer["stored"] + answer["repeated"]
