"""Other cuts of the public records, on which no setting was chosen, and changes added to them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.novelty_baselines import Flagging, mahalanobis
from benchmarks.timing import Row
from domain.hourly import WEATHER, Hourly
from inference.novelty.fitting import fit
from inference.novelty.folds import smoothed
from inference.novelty.model import MEMORY_HOURS, Model
from inference.novelty.scoring import score
from tests.support import real_series
from tests.support.real_series import RealSeries, day

# In scatters about a line on temperature, and the hours that each takes.
ADDED = {"step of 2": (2, 1), "step of 4": (4, 1), "ramp to 6": (6, 72)}
WATCHED_HOURS = 96
FROST_FREE_C = 3


class Cut(NamedTuple):
    until: int
    without: tuple[str, ...] = ()
    hours_apart: int = 1
    first: int = 0


def rows(folder: Path) -> Iterator[Row]:
    z24, quay, sciri = real_series.z24(folder), real_series.quay(folder), real_series.sciri(folder)
    began = sciri.table.first_hour
    yield from _rows("z24", z24, [
        *(Cut(day(1998, *date)) for date in ((2, 10), (3, 15), (4, 25), (7, 1))),
        *(Cut(day(1998, 6, 5), names) for names in (("Temp",), ("f1",), ("f3", "f4"))),
        Cut(day(1998, 7, 1), hours_apart=6),
        Cut(day(1998, 4, 25), first=day(1998, 1, 1)),
    ])  # fmt: skip
    dropped = ("CG_1",), ("TC_1_Avg",), ("TT_1",), ("CG_1", "TT_1", "TT_2")
    yield from _rows("quay", quay, [
        *(Cut(day(2023, month, 1)) for month in (5, 7, 8, 9)),
        *(Cut(day(2023, 8, 1), names) for names in dropped),
        Cut(day(2023, 9, 1), hours_apart=6),
        Cut(day(2023, 8, 1), first=day(2023, 1, 15)),
    ])  # fmt: skip
    yield from _rows("sciri", sciri, [
        *(Cut(began + 24 * days) for days in (7, 10, 12)),
        Cut(began + 24 * 9, ("indoors", "outdoors")),
    ])  # fmt: skip


def flagging(model: Model) -> Flagging:
    return lambda table: score(model, table)[0].alarmed


def _rows(record: str, series: RealSeries, cuts: list[Cut]) -> Iterator[Row]:
    seen: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for cut in cuts:
        table = series.table.only([name for name in series.table.names if name not in cut.without])
        table = table.between(max(cut.first, table.first_hour), table.stop_hour)
        hours = np.arange(table.first_hour, table.stop_hour)
        table.values[:, hours % cut.hours_apart > 0] = np.nan
        read = np.isfinite(table.values[0]) & (hours >= cut.until)
        detectors = {
            "ours": flagging(fit(table, table.first_hour, cut.until)),
            "mahalanobis": mahalanobis(table.between(table.first_hour, cut.until)),
        }
        added = list(_added(series, table, cut))
        for name, flags in detectors.items():
            alarmed = flags(table)
            false = alarmed[read & (hours < series.sound_until)].mean()
            seen[name]["false hours"].append(false)
            seen[name]["cuts with over 1 % false"].append(false > 0.01)
            if (changed := read & (hours >= series.changed_from)).any():
                seen[name]["changed hours"].append(alarmed[changed].mean())
            for kind, altered in added:
                last = slice(24 - WATCHED_HOURS, None)
                at = np.isfinite(altered.values[0, last])
                # A detector that was alarming anyway has found nothing.
                anyway = alarmed[: altered.stop_hour - table.first_hour][last]
                seen[name][kind].append((flags(altered)[last] & ~anyway)[at].mean() > 0.5)
    for name, measures in seen.items():
        note = ", ".join(f"{what} {np.mean(each):.1%}" for what, each in measures.items())
        yield Row(f"{record}_cuts_{name}", 0.0, note=f"real, {len(cuts)} cuts; {note}")


def _added(series: RealSeries, table: Hourly, cut: Cut) -> Iterator[tuple[str, Hourly]]:
    """Each kind of change, once in each series, at a sound hour."""
    rng, whole = np.random.default_rng(cut.until), series.table
    warmth = whole.values[-1]
    mild = (warmth > FROST_FREE_C) & (
        whole.first_hour + np.arange(len(warmth)) < series.sound_until
    )
    onsets = [
        hour
        for hour in range(cut.until + 24, series.sound_until - 7 * 24, 7)
        if np.isfinite(whole.between(hour, hour + 7 * 24).values[0]).mean() > 0.6
    ]
    for index, (name, quantity) in enumerate(zip(table.names, table.quantities, strict=True)):
        if quantity in WEATHER:
            continue
        values = whole.values[whole.names.index(name)]
        line = np.polyval(np.polyfit(warmth[mild], values[mild], 1), warmth)
        scatter = np.nanstd(smoothed(np.where(mild, values - line, np.nan)))
        for kind, (size, over_hours) in ADDED.items():
            hour = int(rng.choice(onsets))
            span = table.between(hour - MEMORY_HOURS, hour + over_hours + WATCHED_HOURS)
            grown = ((np.arange(span.first_hour, span.stop_hour) - hour + 1) / over_hours).clip(
                0, 1
            )
            push = rng.choice([-1, 1]) * size * scatter * (np.arange(len(span.names)) == index)
            yield kind, replace(span, values=span.values + np.outer(push, grown))
