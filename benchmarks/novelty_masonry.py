"""How small a change in masonry's strain the MLP finds, and the line, at equal false alarms."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from domain.hourly import Hourly
from inference.novelty import healthy, inputs
from inference.novelty.fitting import fit
from inference.novelty.model import Model
from inference.novelty.scoring import score, start
from inference.simulation.climate import CLIMATES, draw_air
from inference.simulation.masonry import SETTLING_HOURS, Masonry, draw_masonry
from inference.simulation.walls import RESPONSES, draw_walls

HEALTHY_DAYS, LATER_DAYS = 730, 365
FALSE_SHARE = 0.01
WITHIN_HOURS = 7 * 24
ONSETS = 12
LARGEST_STEP = 400e-6


def exposed(seed: int, gauges: int) -> Masonry:
    return draw_masonry(seed, HEALTHY_DAYS + LATER_DAYS, {"strain": gauges})


def sheltered(seed: int, gauges: int) -> Masonry:
    """The same walls and sensors out of sun and rain: they answer temperature and humidity only."""
    outside = exposed(seed, gauges)
    return replace(outside, true=_sheltered(seed, outside.true, 0 * outside.true.values[:2]))


def perfectly_modelled(seed: int, gauges: int) -> Masonry:
    """What the simulator's own physics leaves of a sheltered wall, given the logged weather."""
    wall = sheltered(seed, gauges)
    hours, read = np.arange(wall.errors.shape[1]), np.isfinite(wall.errors)
    misread = np.array([np.interp(hours, hours[read[n]], wall.errors[n, read[n]]) for n in (0, 1)])
    values = wall.true.values.copy()
    values[2:] -= _sheltered(seed, wall.true, misread).values[2:]
    return replace(wall, true=replace(wall.true, values=values))


def _sheltered(seed: int, like: Hourly, misread: np.ndarray) -> Hourly:
    rng = np.random.default_rng([seed, 1])
    climate = list(CLIMATES.values())[seed % len(CLIMATES)]
    first_hour = like.first_hour - SETTLING_HOURS
    air = draw_air(rng, climate, first_hour, like.stop_hour - first_hour)
    warmer_c, damper = np.pad(misread, ((0, 0), (SETTLING_HOURS, 0)))
    weather = air.temperature_c + warmer_c, (air.humidity_percent + damper).clip(0, 100)
    air = replace(air, temperature_c=weather[0], humidity_percent=weather[1])
    air = replace(air, rain=0 * air.rain, sun_w_m2=0 * air.sun_w_m2)
    walls = draw_walls(rng, air, climate.mean_c, first_hz=1.0)
    strains = [RESPONSES["strain"](rng, walls, index) for index in range(len(like.names) - 2)]
    return replace(like, values=np.array([*weather, *strains])[:, SETTLING_HOURS:])


def with_mlps(table: Hourly) -> Model:
    return fit(table, table.first_hour, table.first_hour + 24 * HEALTHY_DAYS)


def lines_only(table: Hourly) -> Model:
    return fit(table, table.first_hour, table.first_hour + 24 * HEALTHY_DAYS, mlp=False)


def straight_steps(tables: Sequence[Hourly]) -> list[float]:
    """Of lines with the same lags and limits, but no bend for frost or for humidity."""
    with (
        patch.object(inputs, "HUMIDITY_POWER", 1),
        patch.object(healthy, "FEWEST_FROST_HOURS", np.inf),
    ):
        return smallest_steps(tables, lines_only)


def smallest_steps(tables: Sequence[Hourly], fitting: Callable[[Hourly], Model]) -> list[float]:
    """For each wall and onset, with every limit scaled until 1 % of healthy hours alarm."""
    fits = [(table, fitting(table)) for table in tables]

    def is_quiet(scale: float) -> bool:
        shares = []
        for table, model in fits:
            state = start(model, table, model.report.stop_hour)
            scores = score(_scaled(model, scale), table, state)[0]
            shares.append(scores.alarmed[scores.scored].mean())
        return bool(np.mean(shares) <= FALSE_SHARE)

    scale = _least(is_quiet, 0.5, 2.0, 6)
    return [step for table, model in fits for step in _steps(table, _scaled(model, scale))]


def _least(is_enough: Callable[[float], bool], low: float, high: float, halvings: int) -> float:
    for _ in range(halvings):
        middle = (low * high) ** 0.5
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


def _scaled(model: Model, scale: float) -> Model:
    regressions = tuple(
        replace(
            each,
            lines=replace(each.lines, limits=each.lines.limits * scale),
            jump_lines=replace(each.jump_lines, limits=each.jump_lines.limits * scale),
            networks=tuple(
                replace(net, limits=net.limits * scale, jump_limits=net.jump_limits * scale)
                for net in each.networks
            ),
        )
        for each in model.regressions
    )
    return replace(model, regressions=regressions)


def _steps(table: Hourly, model: Model) -> Iterator[float]:
    """The least step in a gauge, up and down by turns, that lasts within a week."""
    for turn in range(ONSETS):
        hour = model.report.stop_hour + turn * 24 * LATER_DAYS // ONSETS
        week = table.between(hour, hour + WITHIN_HOURS)
        if np.isfinite(week.values).all(axis=0).mean() >= 0.5:
            name = model.names[turn // 2 % len(model.names)]
            yield _least_step(model, table, week, name, (-1) ** turn)


def _least_step(model: Model, table: Hourly, week: Hourly, name: str, sign: int) -> float:
    state = start(model, table, week.first_hour)
    push = sign * (np.array(table.names) == name)[:, None]

    def is_found(step: float) -> bool:
        scores, _ = score(model, replace(week, values=week.values + step * push), state)
        return any(alarm.lasting and name in alarm.names for alarm in scores.alarms)

    return _least(is_found, LARGEST_STEP / 500, LARGEST_STEP, 8)
