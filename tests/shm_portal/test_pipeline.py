"""From files to verdicts, whatever way the same motion is written down."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from domain.errors import InputError, NeedsInput
from domain.units import parse_unit
from ingest.source import Hints, SourceFile
from ingest.table_writer import write_csv
from shm_portal import pipeline
from tests.inference.sites import HEIGHT_M, bridge, channel, record

HEIGHTS_M = {"base": 0, "top": HEIGHT_M}
UNITS = ["m/s2", "g", "mg", "gal", "cm/s^2", "mm/s²", "in/s2", "ft/sec2", "%g", "nm/s2"]


def verdict(structure, files, weights=lambda: None, **hints):
    traces = pipeline.read(structure, files, Hints(**hints))
    (finding,) = pipeline.examine(structure, traces, weights)
    return finding.assessment


def csv(name, values, rate_hz=100, unit="m/s2"):
    rows = (f"{n / rate_hz:.9g},{value:.9g}" for n, value in enumerate(values.tolist()))
    heading = f"{name} ({unit})" if unit else name
    return SourceFile(f"{name}.csv", "\n".join([f"time (s),{heading}", *rows, ""]).encode())


@cache
def plain(drift):
    files = [csv(name, trace.values) for name, trace in record(drift).items()]
    return verdict(bridge(), files, pipeline.shipped_weights)


sensors = st.tuples(
    st.sampled_from(UNITS),
    st.sampled_from([50, 64, 100, 125, 200, 256, 500, 1000]),
    st.sampled_from(["as it is", "turned round", "wired backward"]),
)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    truth=st.sampled_from(
        [(0.001, "none"), (0.007, "minor"), (0.014, "moderate"), (0.04, "severe")]
    ),
    ways=st.tuples(sensors, sensors),
    order=st.randoms(),
)
def test_drift_and_class_ignore_unit_order_polarity_and_rate(truth, ways, order):
    drift, damage_class = truth
    files, channels = [], []
    for (name, trace), (unit, rate_hz, way) in zip(record(drift).items(), ways, strict=True):
        values = resample_poly(trace.values, rate_hz, 100, window=("kaiser", 12))
        values *= (1 if way == "as it is" else -1) / parse_unit(unit).scale
        files.append(csv(name, values, rate_hz, unit))
        azimuth_deg, polarity = 180 * (way == "turned round"), -1 if "wired" in way else 1
        channels.append(channel(name, HEIGHTS_M[name], azimuth_deg, polarity=polarity))
    order.shuffle(files)
    order.shuffle(channels)
    result = verdict(bridge(*channels), files, pipeline.shipped_weights)
    assert result.measured.peak_drift == pytest.approx(plain(drift).measured.peak_drift, rel=0.01)
    assert result.damage_class == plain(drift).damage_class == damage_class


@pytest.mark.parametrize(("year", "factor"), [(2019, 1), (2021, -0.25)])
def test_a_replaced_sensor_does_not_rewrite_history(year, factor):
    replaced = [{"since": "2020-06-01", "gain": 4, "polarity": -1}]
    structure = bridge(channel("base", 0), channel("top", HEIGHT_M, changes=replaced))
    base, top = (replace(t, start=datetime(year, 1, 1, tzinfo=UTC)) for t in record(0.014).values())
    file = SourceFile("a.csv", write_csv([base, replace(top, values=factor * top.values)]))
    assert verdict(structure, [file]).measured.peak_drift == pytest.approx(0.014, rel=0.02)


def test_volts_wait_for_a_sensitivity_and_take_it_once():
    base, top = record(0.014).values()
    files = [csv("base", base.values), csv("top", top.values / 9.80665 * 1250, unit="mV")]
    with pytest.raises(NeedsInput, match=r"^top\.csv: .*sensitivity") as need:
        verdict(bridge(), files)
    assert need.value.lacks == ("sensitivity",)
    scaled = bridge(*(channel(name, m, sensitivity="1.25 V/g") for name, m in HEIGHTS_M.items()))
    assert verdict(scaled, files).measured.peak_drift == pytest.approx(0.014, rel=0.02)


def test_only_the_structures_own_channels_hold_a_record_up():
    base, top = record(0.001).values()
    files = [csv("base", base.values), csv("top", top.values), csv("spare", top.values, unit="")]
    assert verdict(bridge(), files).damage_class == "none"
    with pytest.raises(NeedsInput, match="unit for spare"):
        verdict(bridge(channel("base", 0), channel("spare", 6)), files)
    with pytest.raises(InputError, match=r"^top\.csv: .*cannot be converted"):
        verdict(bridge(), [files[0], csv("top", top.values, unit="ohm")])


@pytest.mark.parametrize(("year", "unit"), [(2019, "g"), (2021, "cm/s2")])
def test_a_file_with_no_unit_takes_the_one_of_its_time(year, unit):
    dated = {"unit": "g", "changes": [{"since": "2020-06-01", "unit": "cm/s2"}]}
    structure = bridge(*(channel(name, m, **dated) for name, m in HEIGHTS_M.items()))
    start, scale = datetime(year, 1, 1, tzinfo=UTC), parse_unit(unit).scale
    written = [replace(t, values=t.values / scale, start=start) for t in record(0.014).values()]
    file = SourceFile("a.csv", write_csv(written).replace(b" (m/s2)", b""))
    assert verdict(structure, [file]).measured.peak_drift == pytest.approx(0.014, rel=0.02)
