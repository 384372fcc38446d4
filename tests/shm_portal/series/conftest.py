from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from domain.hourly import hour_at
from shm_portal.series import reading
from shm_portal.triage import actions
from tests.support.shaking import building

START = datetime(2024, 3, 1, tzinfo=UTC)


@pytest.fixture
def tower(owner):
    """It has only slow channels."""
    channels = [
        {"name": "crack", "height_m": 5, "unit": "mm"},
        {"name": "air", "quantity": "temperature"},
    ]
    return actions.save_structure(owner.agency, building("tower", channels=channels), user=owner)


@pytest.fixture
def slow_csv():
    def slow_csv(rows, heading="crack (m)", first_hour=0, step_min=60, start=START):
        first = start + timedelta(hours=first_hour)
        stamps = (first + timedelta(minutes=step_min * n) for n in range(len(rows)))
        lines = (f"{at:%Y-%m-%dT%H:%M:%SZ},{row}" for at, row in zip(stamps, rows, strict=True))
        return "\n".join([f"time,{heading}", *lines, ""]).encode()

    return slow_csv


@pytest.fixture
def hours(run_jobs, measurements_only):
    """Runs the jobs, and gives a series' first hours with None for no reading."""

    def hours(structure, count, name="crack", start=START):
        run_jobs()
        rows = reading.table(structure, hour_at(start), hour_at(start) + count, [name]).values
        return [
            None if np.isnan(value) else round(value, 5) for row in rows.tolist() for value in row
        ]

    return hours


@pytest.fixture
def correct(owner):
    def correct(structure, name="crack", **settings):
        body = structure.describe().model_dump()
        body["channels"] = [c | settings if c["name"] == name else c for c in body["channels"]]
        description = type(structure.describe()).model_validate(body)
        actions.save_structure(owner.agency, description, structure, owner)

    return correct
