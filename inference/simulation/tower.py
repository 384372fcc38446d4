"""A made-up bell tower: two years of weather, a crack that opens, and its ambient records."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from domain.channel import Channel
from domain.hourly import Hourly, start_of
from domain.modes import Mode
from domain.structure import Structure
from domain.trace import Quantity, Trace
from inference.simulation.ambient_modes import ambient_response
from inference.simulation.climate import CLIMATES
from inference.simulation.masonry import Change, Masonry, draw_masonry

HISTORY_DAYS, HEALTHY_DAYS, CRACKING_DAYS = 730, 450, 120
OPENING_DAYS, OPENING_M, LEAN_RAD = 240, 0.6e-3, 0.3e-3
AMBIENT_S, AMBIENT_RATE_HZ = 600, 25
FIRST_HZ, PUMP_HZ = 1.45, 8.2
STOREYS, HEIGHT_M, LEVELS = 6, 30.0, (0, 2, 4, 6)
AXES = {"ns": 0.0, "ew": 90.0}
COUNTS: dict[Quantity, int] = {"displacement": 3, "strain": 2, "tilt": 2, "frequency": 5}
# By the simulator's names: what the logger calls each, its quantity, and its height.
SLOW: dict[str, tuple[str, Quantity, float]] = {
    "temperature": ("temperature", "temperature", 15),
    "humidity": ("humidity", "humidity", 15),
    "crack_1": ("crack_south", "displacement", 6),
    "crack_2": ("crack_east", "displacement", 12),
    "crack_3": ("crack_belfry", "displacement", 25),
    "strain_1": ("strain_base", "strain", 1),
    "strain_2": ("strain_arch", "strain", 22),
    "tilt_1": ("tilt_ns", "tilt", 25),
    "tilt_2": ("tilt_ew", "tilt", 25),
    "frequency_1": ("frequency_ns", "frequency", 30),
    "frequency_2": ("frequency_ew", "frequency", 30),
}
FIRST_BENDING, SECOND_BENDING = (0, 0.2, 0.57, 1), (0, -0.62, -0.45, 1)
# Each with the series of its frequency, its shape by level, and its share along each axis.
MODES = (
    ("frequency_1", FIRST_BENDING, (1, 0.12)),
    ("frequency_2", FIRST_BENDING, (-0.12, 1)),
    ("frequency_4", SECOND_BENDING, (1, 0.2)),
    ("frequency_5", SECOND_BENDING, (-0.2, 1)),
)

STRUCTURE = Structure(
    name="Old Bell Tower",
    slug="old-bell-tower",
    kind="building",
    system="URM",
    code_level="pre",
    storeys=STOREYS,
    height_m=HEIGHT_M,
    people=30,
    importance="high",
    frequencies_hz=(FIRST_HZ,),
    simulated=True,
    channels=(
        *(
            Channel(name=f"level{n}_{axis}", height_m=HEIGHT_M * n / STOREYS, azimuth_deg=azimuth)
            for axis, azimuth in AXES.items()
            for n in LEVELS
        ),
        *(
            Channel(name=name, quantity=quantity, height_m=height_m, rate_hz=1 / 3600)
            for name, quantity, height_m in SLOW.values()
        ),
    ),
)


class Tower:
    """Its two years end at `present_hour`. A later `stop_hour` goes on, and alters none of them."""

    def __init__(self, seed: int, present_hour: int, stop_hour: int, longitude: float = 0) -> None:
        self._seed, self._stop_hour, self._longitude = seed, stop_hour, longitude
        self.first_hour = present_hour - 24 * HISTORY_DAYS
        self.healthy_until_hour = self.first_hour + 24 * HEALTHY_DAYS
        self.cracked_hour = present_hour - 24 * CRACKING_DAYS

    @cached_property
    def _masonry(self) -> Masonry:
        return draw_masonry(
            self._seed,
            (self._stop_hour - self.first_hour) / 24,
            COUNTS,
            climate=CLIMATES["mediterranean"],
            first_hour=self.first_hour,
            first_hz=FIRST_HZ,
            longitude=self._longitude,
        )

    def slow(self) -> Hourly:
        """The tower leans as its south crack opens."""
        sizes = {"crack_1": OPENING_M, "tilt_1": LEAN_RAD}
        table = self._masonry.table(Change("shared", self.cracked_hour, sizes, 24 * OPENING_DAYS))
        return replace(table.only(list(SLOW)), names=tuple(name for name, *_ in SLOW.values()))

    def modes(self, hour: int) -> list[Mode]:
        true = self._masonry.true.between(hour, hour + 1)
        return [
            Mode(
                frequency_hz=true.only([name]).values.item(),
                damping_ratio=0.012,
                shape=tuple(np.outer(shares, bending).ravel().tolist()),
            )
            for name, bending, shares in MODES
        ]

    def ambient(self, hour: int) -> list[Trace]:
        """With the tone of a pump, which is no mode."""
        rng = np.random.default_rng([self._seed, hour])
        modes, strengths = self.modes(hour), (1, 1, 0.5, 0.5)
        traces = ambient_response(rng, modes, AMBIENT_S, AMBIENT_RATE_HZ, strengths=strengths)
        turns = PUMP_HZ * np.arange(AMBIENT_S * AMBIENT_RATE_HZ) / AMBIENT_RATE_HZ
        tone_m_s2 = 1e-4 * np.sin(2 * np.pi * turns)
        return [
            Trace(c.name, (t.values + tone_m_s2).round(6), t.rate_hz, start=start_of(hour))
            for c, t in zip(STRUCTURE.channels, traces, strict=False)
        ]
