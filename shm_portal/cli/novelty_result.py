"""What `novelty` found, as plain values and as a table of scores."""

import csv
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from domain.hourly import Hourly, readings_by_hour, start_of
from domain.novelty import Alarm, BaselineReport
from domain.trace import Samples
from inference.novelty.scoring import Scores
from ingest.table_writer import inert
from shm_portal.cli.common import file_errors
from shm_portal.cli.novelty_columns import Column

Spelling = Callable[[datetime], str]  # of a moment, on the user's clock


def rows_by_hour(columns: Sequence[Column], first_hour: int, stop_hour: int) -> Samples:
    """How many of the file's rows hold a watched reading, in each of those hours."""
    watched = (column.trace for column in columns if column.role == "watch")
    return np.max([readings_by_hour(t, first_hour, stop_hour) for t in watched], axis=0)


def summary(
    columns: Sequence[Column], report: BaselineReport, scores: Scores, spelt: Spelling
) -> dict[str, Any]:
    rows = rows_by_hour(columns, scores.first_hour, scores.first_hour + len(scores.outside))
    units = {column.trace.name: column.trace.unit for column in columns}
    is_scored = dict(zip(scores.names, np.isfinite(scores.ratio), strict=True))
    is_alarmed = dict(zip(scores.names, np.abs(scores.ratio) > 1, strict=True))

    def share(hours: np.ndarray) -> float:
        return float(rows[hours].sum() / rows.sum())

    series, not_watched = [], {c.trace.name: c.why for c in columns if c.role == "ignore"}
    for one in report.series:
        if one.left_out:
            not_watched[one.name] = f"it has {one.left_out}"
        elif not is_scored[one.name].any():
            not_watched[one.name] = "none of its later readings could be scored"
        else:
            last_hour = scores.first_hour + int(np.flatnonzero(is_scored[one.name])[-1])
            series.append(
                one.model_dump(mode="json", exclude={"left_out"})
                | {
                    "unit": units[one.name],
                    "model": one.model_words,
                    "scored_until": spelt(_end_of(last_hour)),
                    "alarm_fraction": share(is_alarmed[one.name]),
                }
            )
    used = {weather.name for weather in report.weather}
    for name in units.keys() - {*used, *not_watched, *(one["name"] for one in series)}:
        not_watched[name] = "it has too few usable readings in the healthy period"
    return {
        "alarms": [_alarm(alarm, units, spelt) for alarm in scores.alarms],
        "alarm_fraction": share(scores.alarmed),
        "rows": int(rows.sum()),
        "scored_fraction": share(scores.scored),
        "outside_weather_fraction": share(scores.outside),
        "healthy_from": spelt(start_of(report.first_hour)),
        "healthy_until": spelt(start_of(report.stop_hour)),
        "series": series,
        "weather": [
            {"name": c.trace.name, "quantity": c.trace.quantity, "known_by": c.why}
            for c in columns
            if c.trace.name in used
        ],
        "not_watched": [{"name": n, "reason": not_watched[n]} for n in units if n in not_watched],
        "notes": list(report.notes),
    }


def _alarm(alarm: Alarm, units: dict[str, str], spelt: Spelling) -> dict[str, Any]:
    return {
        "start": spelt(start_of(alarm.first_hour)),
        "end": spelt(_end_of(alarm.last_hour)),
        "channels": list(alarm.names),
        "lasting": alarm.lasting,
        "ended": alarm.ended,
        "shared": alarm.shared,
        "outside_weather": alarm.outside_weather,
        "words": alarm.words,
        "changes": [
            change.model_dump(include={"name", "size", "peak_ratio", "pattern"})
            | {"unit": units[change.name], "began": spelt(start_of(change.began_hour))}
            for change in alarm.changes
        ],
    }


def _end_of(hour: int) -> datetime:
    return start_of(hour + 1) - timedelta(seconds=1)


def write_scores(path: Path, table: Hourly, scores: Scores, spelt: Spelling) -> None:
    """A row for each later hour that has a reading. What was not scored is empty."""
    measured = table.only(scores.names).between(scores.first_hour, table.stop_hour).values
    parts = {"": measured, " predicted": scores.predicted, " ratio": scores.ratio}
    numbers = np.stack(list(parts.values()), axis=1).reshape(-1, measured.shape[1])
    headings = [inert(name + part) for name in scores.names for part in parts]
    alarmed = np.where(scores.scored, scores.alarmed.astype(int).astype(str), "")
    with file_errors(path), path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["time", "alarmed", "outside_weather", *headings])
        for at in np.flatnonzero(np.isfinite(measured).any(axis=0)).tolist():
            cells = (f"{number:.9g}".replace("nan", "") for number in numbers[:, at].tolist())
            moment = spelt(start_of(scores.first_hour + at))
            writer.writerow([moment, alarmed[at], int(scores.outside[at]), *cells])
