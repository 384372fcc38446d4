"""The lasting change of frequency: pretend earthquakes in simulated masonry, and on Z24."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from time import process_time

import numpy as np
import polars as pl

from benchmarks.timing import Row
from domain.hourly import Hourly, hour_at
from domain.lasting import MATTERS_FROM, FrequencyChange, Shock, episodes
from domain.trace import Quantity
from inference.novelty.lasting import lasting_change
from inference.simulation.masonry import draw_masonry

FIRST_SEED, STRUCTURES = 1000, 150
# Days before, days after, hours between readings, and whether there is a thermometer.
CASES = {
    "hourly": (120, 30, 1, True),
    "fourth_day": (120, 3.5, 1, True),
    "ten_days_before": (10, 30, 1, True),
    "weekly": (360, 30, 168, True),
    "no_thermometer": (120, 30, 1, False),
}


def changes(table: Hourly, hour: int) -> list[FrequencyChange]:
    [episode] = episodes([Shock(hour, 1.0, True)])
    found = lasting_change(table, episode, MATTERS_FROM).frequencies
    return [one for one in found if one.change is not None]


def simulated(
    before: float, after: float, every_hours: int, has_weather: bool
) -> Iterator[FrequencyChange]:
    for seed in range(FIRST_SEED, FIRST_SEED + STRUCTURES):
        masonry = draw_masonry(seed, before + after, {"frequency": 2})
        table = masonry.table() if has_weather else masonry.table().only(masonry.watched)
        is_read = np.arange(table.values.shape[1]) % every_hours == 10 % every_hours
        table = replace(table, values=np.where(is_read, table.values, np.nan))
        yield from changes(table, table.first_hour + round(24 * before))


def scored(name: str, found: Iterator[FrequencyChange]) -> Row:
    """Of sound structures. A drop scales every later reading, and so the interval with them."""
    began = process_time()
    figures = [(c.low, c.high, c.change, c.uncorrected, c.matters) for c in found]
    low, high, change, plain, matters = np.array(figures).T
    note = (
        f"{len(low)} series; stays down {np.mean(high < 0):.1%}, "
        f"past the limit {np.mean(matters):.1%} "
        f"(uncorrected {np.mean(plain <= -MATTERS_FROM):.1%}); "
        f"covered {np.mean((low <= 0) & (high >= 0)):.1%}; "
        f"rms error {np.sqrt(np.mean(change**2)):.2%} "
        f"(uncorrected {np.sqrt(np.mean(plain**2)):.2%}); "
        f"drop found in half {1 - 1 / (1 + np.median(high)):.1%}, "
        f"in nine of ten {1 - 1 / (1 + np.quantile(high, 0.9)):.1%}"
    )
    return Row(name, (process_time() - began) / len(low), note=note)


def z24(folder: Path) -> Hourly:
    frame = pl.read_csv(folder / "z24-frequencies" / "Z24.csv", try_parse_dates=True)
    hours = frame["datetime"].dt.epoch("s").to_numpy() // 3600
    names = ("f1", "f2", "f3", "f4", "Temp")
    values = np.full((len(names), hours.max() - hours.min() + 1), np.nan)
    values[:, hours - hours.min()] = frame.select(names).to_numpy().T
    quantities: list[Quantity] = ["frequency"] * 4
    return Hourly(int(hours.min()), names, (*quantities, "temperature"), values)


def august(day: int) -> int:
    """The data's own label of damage begins on the 7th. The pier was first lowered on the 10th."""
    return hour_at(datetime(1998, 8, day, tzinfo=UTC))


def z24_rows(table: Hourly) -> Iterator[Row]:
    healthy = table.between(table.first_hour, august(7))
    dates = range(table.first_hour + 7 * 24, healthy.stop_hour, 3 * 24)
    for name, days in (("z24_healthy", 30), ("z24_healthy_fifth_day", 5)):
        cut = ((healthy.between(table.first_hour, hour + 24 * days), hour) for hour in dates)
        yield scored(name, (one for pair in cut for one in changes(*pair)))
    for day in (7, 10):
        began = process_time()
        notes = [
            f"{one.name} {one.finding} {one.change:.1%} ({one.low:.1%} to {one.high:.1%}), "
            f"uncorrected {one.uncorrected:.1%}"
            for one in changes(table, august(day))
        ]
        yield Row(f"z24_august_{day}", (process_time() - began) / len(notes), note="; ".join(notes))


def rows() -> list[Row]:
    found = [scored(name, simulated(*case)) for name, case in CASES.items()]
    if folder := os.environ.get("SHM_REAL_DATA"):
        found += z24_rows(z24(Path(folder)))
    return found
