"""How small a change in masonry's strain the MLP finds, and the line, at equal false alarms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from domain.hourly import Hourly
from inference.novelty.fitting import detect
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


def exposed(seed: int) -> Masonry:
    return draw_masonry(seed, HEALTHY_DAYS + LATER_DAYS, {"strain": 1})


def sheltered(seed: int) -> Masonry:
    """The same walls and sensors out of sun and rain: they answer temperature and humidity only."""
    outside = exposed(seed)
    rng = np.random.default_rng([seed, 1])
    climate = list(CLIMATES.values())[seed % len(CLIMATES)]
    first_hour = outside.true.first_hour - SETTLING_HOURS
    air = draw_air(rng, climate, first_hour, outside.true.stop_hour - first_hour)
    air = replace(air, rain=0 * air.rain, sun_w_m2=0 * air.sun_w_m2)
    walls = draw_walls(rng, air, climate.mean_c, first_hz=1.0)
    strain = RESPONSES["strain"](rng, walls, 0)
    values = np.array([air.temperature_c, air.humidity_percent, strain])[:, SETTLING_HOURS:]
    return replace(outside, true=replace(outside.true, values=values))


def smallest_steps(tables: Sequence[Hourly], *, mlp: bool) -> list[float]:
    """For each wall and onset, with every limit scaled until 1 % of healthy hours alarm."""
    fits = [detect(table, table.first_hour + 24 * HEALTHY_DAYS, mlp=mlp) for table in tables]
    furthest = [np.fmax.reduce(np.abs(scores.ratio)) for _, scores in fits]
    scale = float(np.nanquantile(np.concatenate(furthest), 1 - FALSE_SHARE))
    return [
        step
        for table, (model, _) in zip(tables, fits, strict=True)
        for step in _steps(table, _scaled(model, scale))
    ]


def _scaled(model: Model, scale: float) -> Model:
    regressions = tuple(
        replace(
            each,
            lines=replace(each.lines, limits=each.lines.limits * scale),
            networks=tuple(replace(net, limits=net.limits * scale) for net in each.networks),
        )
        for each in model.regressions
    )
    return replace(model, regressions=regressions)


def _steps(table: Hourly, model: Model) -> Iterator[float]:
    """The least step in the gauge, up and down by turns, that lasts within a week."""
    name = model.names[0]
    for turn in range(ONSETS):
        hour = model.report.stop_hour + turn * 24 * LATER_DAYS // ONSETS
        week, state = table.between(hour, hour + WITHIN_HOURS), start(model, table, hour)
        if np.isfinite(week.values).all(axis=0).mean() < 0.5:
            continue
        push = (-1) ** turn * (np.array(table.names) == name)[:, None]
        missed, found = LARGEST_STEP / 500, LARGEST_STEP
        for _ in range(8):
            step = (missed * found) ** 0.5
            scores, _ = score(model, replace(week, values=week.values + step * push), state)
            if any(alarm.lasting and name in alarm.names for alarm in scores.alarms):
                found = step
            else:
                missed = step
        yield found
