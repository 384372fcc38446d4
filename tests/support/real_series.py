"""The public slow records as hourly tables, each with its healthy period and what followed."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from domain.hourly import Hourly, hour_at
from domain.trace import Quantity

MATLAB_DAY_OF_EPOCH = 719529


@dataclass(frozen=True, eq=False)
class RealSeries:
    table: Hourly
    row_hours: np.ndarray  # the hour of each of the file's rows
    healthy_until: int
    sound_until: int
    changed_from: int

    def shares(self, alarmed: np.ndarray) -> tuple[float, float | None]:
        """Of the later sound rows and of the changed ones, from a flag for each later hour."""
        later = self.row_hours[self.row_hours >= self.healthy_until]
        flags = alarmed[later - self.healthy_until]
        changed = flags[later >= self.changed_from]
        return flags[later < self.sound_until].mean(), changed.mean() if len(changed) else None


def day(year: int, month: int, number: int) -> int:
    return hour_at(datetime(year, month, number, tzinfo=UTC))


def z24(folder: Path) -> RealSeries:
    table, hours = _csv(folder / "z24-frequencies/Z24.csv", "frequency")
    return RealSeries(table, hours, day(1998, 4, 17), day(1998, 8, 7), day(1998, 8, 10))


def quay(folder: Path) -> RealSeries:
    table, hours = _csv(folder / "incheon-quay/CG_1_CG_2_TT_1_sig0_3_12.csv", "other")
    return RealSeries(table, hours, day(2023, 8, 15), day(2023, 10, 1), day(2023, 10, 1))


def sciri(folder: Path) -> RealSeries:
    found = loadmat(folder / "sciri-frequencies/Monitoring_Data.mat")
    hours = ((found["day_no_vect"].ravel() - MATLAB_DAY_OF_EPOCH) * 24 + 1e-6).astype(int)
    names = (*(f"f{mode}" for mode in range(1, 8)), "indoors", "outdoors")
    quantities: tuple[Quantity, ...] = ("frequency",) * 7 + ("temperature",) * 2
    table = _hourly(hours, names, quantities, np.vstack([found["expfreq"], found["all_temp_TH"]]))
    return RealSeries(table, hours, table.first_hour + 9 * 24, table.stop_hour, table.stop_hour)


def _csv(path: Path, quantity: Quantity) -> tuple[Hourly, np.ndarray]:
    """A time, four series, a temperature, and a label that is not read."""
    header, *rows = (line.split(",")[:-1] for line in path.read_text().splitlines())
    times = (datetime.strptime(f"{row[0]}Z", "%Y-%m-%d %H:%M%z") for row in rows)
    hours = np.array([hour_at(time) for time in times])
    values = np.array([row[1:] for row in rows], float).T
    return _hourly(hours, tuple(header[1:]), (quantity,) * 4 + ("temperature",), values), hours


def _hourly(
    hours: np.ndarray, names: tuple[str, ...], quantities: tuple[Quantity, ...], values: np.ndarray
) -> Hourly:
    at = hours - hours.min()
    counts = np.bincount(at)
    sums = np.array([np.bincount(at, row) for row in values])
    return Hourly(int(hours.min()), names, quantities, sums / np.where(counts, counts, np.nan))
