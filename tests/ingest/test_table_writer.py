from datetime import UTC, datetime

import numpy as np
import pytest

from domain.trace import SI_UNITS, Trace
from ingest.table_writer import write_csv

NAMES = ["7", 'roof, "east"', "=SUM(A1)", "level 2 (north)", "time", "#4; süd", "-1"]


@pytest.mark.parametrize("rate_hz", [1 / 600, 50, 60, 256, 1000])
@pytest.mark.parametrize("start", [None, datetime(2024, 1, 2, 3, 4, 5, 678901, tzinfo=UTC)])
def test_what_is_written_reads_back_the_same(read, rate_hz, start):
    values = np.random.default_rng(0).normal(size=(7, 300)) * np.logspace(-9, 2, 7)[:, None]
    values[:, 100:110] = values[2, 0] = values[3, -1] = np.nan
    traces = [
        Trace(name, row, rate_hz, quantity, start, 0 if start else -2.5)
        for name, row, quantity in zip(NAMES, values, SI_UNITS, strict=True)
    ]
    for written, found in zip(traces, read(write_csv(traces)), strict=True):
        for field in ("name", "rate_hz", "quantity", "start", "elapsed_start_s"):
            assert getattr(found, field) == getattr(written, field)
        np.testing.assert_array_equal(found.values, written.values)


def test_a_name_never_becomes_a_formula():
    assert write_csv([Trace("=1+1", np.zeros(2), 1)]).startswith(b"time (s),'=1+1 (m/s2)\n")


def test_different_rates_cannot_share_a_table():
    with pytest.raises(ValueError, match="one rate"):
        write_csv([Trace("a", np.zeros(2), 50), Trace("b", np.zeros(2), 100)])
