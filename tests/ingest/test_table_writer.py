from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.timing import cut, shifted
from domain.trace import SI_UNITS, Trace
from domain.units import parse_unit
from ingest.table_writer import csv_blocks, write_csv

NAMES = ["7", 'roof, "east"', "=SUM(A1)", "level 2 (north)", "time", "#4; süd", "-1", *"abcde"]
START = datetime(2024, 1, 2, 3, 4, 5, 678901, tzinfo=UTC)


@pytest.mark.parametrize("rate_hz", [1 / 600, 50, 60, 256, 1000])
@pytest.mark.parametrize("start", [None, START])
def test_what_is_written_reads_back_the_same(read, rate_hz, start):
    values = np.random.default_rng(0).normal(size=(12, 300)) * np.logspace(-9, 2, 12)[:, None]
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


def test_nor_does_its_part_after_a_semicolon(read):
    written = write_csv([Trace("a;=1+1", np.zeros(2), 1)])
    assert b"a;'=1+1" in written
    assert read(written)[0].name == "a;=1+1"


@pytest.mark.parametrize("start", [None, START])
def test_blocks_of_mixed_rates_and_starts_read_back_the_same(read, start):
    rng = np.random.default_rng(0)
    timings = [(200, 0, 4000), (200, 7, 1000), (80, 0.0031, 1500), (1, 0.5, 19), (200, 0.002, 900)]
    traces = [
        shifted(Trace(f"c{n}", rng.normal(size=length), rate_hz, start=start), late_s)
        for n, (rate_hz, late_s, length) in enumerate(timings)
    ]
    traces[2].values[100:200] = np.nan
    blocks = (cut(traces, first_s, first_s + 3) for first_s in range(0, 24, 3))
    for written, found in zip(traces, read(b"".join(csv_blocks(blocks, traces))), strict=True):
        assert (found.name, found.start, found.flags) == (written.name, written.start, ())
        assert found.rate_hz == written.rate_hz
        assert found.elapsed_start_s == pytest.approx(written.elapsed_start_s)
        np.testing.assert_array_equal(found.values, written.values)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    unit=st.sampled_from(["g", "mg", "gal", "in/s2", "mm", "µε", "°F", "mrad", "kN", "mV", "ft/s"]),
    rate_hz=st.sampled_from([0.1, 50, 62.5, 128, 250, 1000]),
    values=st.lists(st.floats(-900, 900, allow_subnormal=False), min_size=3, max_size=30),
)
def test_any_unit_is_read_then_written_then_read_the_same(read, unit, rate_hz, values):
    rows = "".join(f"{n / rate_hz!r},{value!r}\n" for n, value in enumerate(values))
    (first,) = read(f"time (s),a ({unit})\n{rows}")
    np.testing.assert_array_equal(first.values, parse_unit(unit).to_si(np.array(values)))
    (second,) = read(write_csv([first]))
    assert (second.quantity, second.rate_hz) == (first.quantity, rate_hz)
    np.testing.assert_array_equal(second.values, first.values)
