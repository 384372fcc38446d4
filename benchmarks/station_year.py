"""A year at each of six stations, through the monitor and the record path: who would be alerted?

The quiet time is left out. Of each nuisance a whole year is drawn, and its largest are played one
after another, over a background that has lorries and knocks at their true rate.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from time import process_time
from uuid import uuid4

import numpy as np
from numpy.random import Generator

from benchmarks.timing import Row
from domain.channel import Channel
from domain.damage import DamageClass
from domain.notices import Change
from domain.state import Outcome, state
from domain.structure import Structure
from domain.ticks import RATE_HZ, moment_of, tick_at
from domain.trace import STANDARD_GRAVITY_M_S2, Samples
from inference.card import SHIPPED
from inference.live.monitor import Models
from inference.simulation import background, disturbances, drill, hall
from inference.simulation.background import Background, add
from inference.simulation.motions import log_uniform
from shm_portal import pipeline
from tests.support.monitoring import FIRST_TICK, Followed, blended, follow

YEAR_S = 365 * background.DAY_S
STORM_S = 600
SEED = 4


@dataclass(frozen=True)
class Counts:
    """How many are played."""

    lorries: int = 500
    knocks: int = 500
    pulses: int = 365
    storms: int = 24
    outages: int = 52
    earthquakes: int = 20


@dataclass(frozen=True, eq=False)
class Happening:
    kind: str
    first_tick: int
    stop_tick: int
    drawn: Callable[[Generator], Samples]
    seed: int

    def values(self) -> Samples:
        return self.drawn(np.random.default_rng(self.seed))


class Year:
    def __init__(self, structure: Structure, seed: int, counts: Counts) -> None:
        self.structure, self._background = structure, Background(structure, seed)
        rng, site = np.random.default_rng([seed, 1]), self._background.site

        def largest(nuisance: background.Nuisance, count: int) -> Samples:
            return np.sort(nuisance.peaks_m_s2(rng, YEAR_S))[::-1][:count]

        # Each with the seconds that are set aside before it and for it.
        plays: list[tuple[str, int, int, Callable[[Generator], Samples]]] = []
        for size in largest(background.lorries_at(structure), counts.lorries):
            plays.append(("lorry", 0, 20, partial(disturbances.lorry, site=site, peak_m_s2=size)))
        for size in largest(background.KNOCKS, counts.knocks):
            plays.append(("knock", 0, 15, partial(disturbances.knock, site=site, peak_m_s2=size)))
        for size in largest(background.PULSES, counts.pulses):
            shape = str(rng.choice(disturbances.PULSE_SHAPES))
            drawn = partial(disturbances.pulse, site=site, height_m_s2=size, shape=shape)
            plays.append(("pulse", 10, 105 if shape == "drooping" else 40, drawn))
        plays += [("outage", 30, 100, self._outage)] * counts.outages
        plays += [("earthquake", 120, 180, self._earthquake)] * counts.earthquakes

        self.happenings, tick = [], FIRST_TICK + 60 * RATE_HZ
        for kind, before_s, lasts_s, drawn in (plays[n] for n in rng.permutation(len(plays))):
            first = tick + before_s * RATE_HZ + int(rng.integers(RATE_HZ))
            tick = first + lasts_s * RATE_HZ
            self.happenings.append(Happening(kind, first, tick, drawn, int(rng.integers(2**32))))
        self.stop_tick = tick + 120 * RATE_HZ
        # The wind blows over whatever else is happening.
        firsts = np.linspace(FIRST_TICK, tick - STORM_S * RATE_HZ, counts.storms, dtype=int)
        for first, size in zip(
            firsts.tolist(), largest(background.WIND, counts.storms), strict=True
        ):
            drawn = partial(disturbances.wind, site=site, peak_m_s2=size, duration_s=STORM_S)
            stop, own = first + STORM_S * RATE_HZ, int(rng.integers(2**32))
            self.happenings.append(Happening("wind", first, stop, drawn, own))
        self._values = lru_cache(maxsize=100)(Happening.values)

    def during(self, first_tick: int, stop_tick: int) -> list[Happening]:
        return [h for h in self.happenings if h.first_tick < stop_tick and h.stop_tick > first_tick]

    def read(self, first_tick: int, stop_tick: int) -> Samples:
        values = self._background.values(first_tick, stop_tick)
        for each in self.during(first_tick, stop_tick):
            add(values, self._values(each), each.first_tick - first_tick)
        return values

    def _outage(self, rng: Generator) -> Samples:
        count = round(log_uniform(rng, 1, 70) * RATE_HZ)
        return np.full((len(self.structure.channels), count), np.nan)

    def _earthquake(self, rng: Generator) -> Samples:
        ground_m_s2 = log_uniform(rng, 0.01, 0.5) * STANDARD_GRAVITY_M_S2
        start = moment_of(FIRST_TICK)
        traces = drill.record(rng, self.structure, rng.uniform(4.5, 7.5), ground_m_s2, start)
        return blended(self.structure, traces)


def stations() -> list[Structure]:
    def station(name: str, height_m: float, levels_m: list[float], **fields: object) -> Structure:
        channels = [
            Channel(name=f"{level_m}_{azimuth_deg}", height_m=level_m, azimuth_deg=azimuth_deg)
            for level_m in levels_m
            for azimuth_deg in (0, 90)
        ]
        upright_m = levels_m if fields["kind"] == "bridge" else levels_m[:1]
        channels += [Channel(name=f"{m}_up", height_m=m, vertical=True) for m in upright_m]
        return Structure(name=name, slug=name, height_m=height_m, channels=channels, **fields)

    def building(system: str, code_level: str, storeys: int) -> dict[str, object]:
        return {"kind": "building", "system": system, "code_level": code_level, "storeys": storeys}

    return [
        station("masonry", 7, [0, 7], **building("URM", "pre", 2)),
        station("offices", 22, [0, 11, 22], **building("C1", "low", 6)),
        station("tower", 110, [0, 55, 110], **building("S1", "moderate", 30)),
        station("overpass", 7, [0, 7], kind="bridge", system="conventional"),
        station("viaduct", 20, [0, 20], kind="bridge", system="seismic"),
        hall.PUBLISHED.model_copy(update={"slug": "hall"}),
    ]


def tally(year: Year, models: Models, weights: Callable[[], object]) -> Counter[str]:
    counted: Counter[str] = Counter()
    found: set[Happening] = set()
    for one in follow(year.structure, models, year.read, FIRST_TICK, year.stop_tick, weights):
        counted["triggers"] += 1
        event = one.event
        is_real = any(h.kind == "earthquake" for h in year.during(event.onset_tick, event.tick))
        if not is_real:
            counted["falsely felt"] += event.is_felt
            counted["false records"] += one.findings is not None
            counted["false alerts"] += event.damage_class is not None
        for quakes, outcome in _outcomes(year, one):
            found |= quakes
            counted["false verdicts"] += not quakes
            counted["false alerts"] += not quakes and _wakes(year.structure, outcome)
    counted["earthquakes"] = sum(each.kind == "earthquake" for each in year.happenings)
    counted["found"] = len(found)
    return counted


def _outcomes(year: Year, one: Followed) -> Iterator[tuple[set[Happening], Outcome]]:
    """Each verdict, with the true earthquakes whose strongest moment lies in its window."""
    for finding in one.earthquakes:
        first = tick_at(finding.window.start)
        stop = first + round(finding.window.duration_s * RATE_HZ)
        quakes = {
            each
            for each in year.during(first, stop)
            if each.kind == "earthquake"
            and first <= each.first_tick + np.abs(each.values()).max(axis=0).argmax() < stop
        }
        yield quakes, Outcome.of(finding.assessment)


def _wakes(structure: Structure, outcome: Outcome) -> bool:
    now = moment_of(FIRST_TICK)
    after = state(structure, [outcome], now, now)
    change = Change(str(uuid4()), DamageClass.NONE, False, False, after, None, now)
    return any(notice.wakes for notice in change.news([]))


def rows() -> list[Row]:
    models, found = Models.load(SHIPPED), []
    for number, structure in enumerate(stations()):
        began, year = process_time(), Year(structure, 10 * SEED + number, Counts())
        counted = tally(year, models, pipeline.shipped_weights)
        hours = (year.stop_tick - FIRST_TICK) / RATE_HZ / 3600
        note = (
            f"{counted['false alerts']} false alerts, {counted['false verdicts']} false verdicts, "
            f"{counted['false records']} false records and {counted['falsely felt']} falsely felt "
            f"in {counted['triggers']} triggers; {counted['found']} of {counted['earthquakes']} "
            f"earthquakes found; {hours:.0f} h played"
        )
        found.append(Row(structure.slug, process_time() - began, note=note))
    return found
