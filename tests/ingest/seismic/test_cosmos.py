from datetime import UTC, datetime

import numpy as np
import pytest

from benchmarks.ingest_files import (
    cosmos,
)
from domain.trace import Header

G = 9.80665
START = datetime(2022, 4, 4, 15, 16, 25, tzinfo=UTC)
VALUES = np.random.default_rng(0).uniform(-990, 990, 43).round(1)
COUNTS = (VALUES * 1000).round()
CHAIN = {22: 0.5, 42: 1.25}  # microvolts per count, and volts per g


def test_channels_go_by_station_number(read):
    seven, twelve = read({"a": cosmos(VALUES, 7) + cosmos(-VALUES, 12)})
    assert (seven.name, twelve.name, seven.rate_hz, seven.start) == ("7", "12", 100, START)
    assert seven.header == Header(azimuth_deg=90, place="Roof", logger="Etna s/n 2500")
    np.testing.assert_allclose(twelve.values, -VALUES / 100)


def test_with_no_number_a_channel_goes_by_seed_id_then_by_file(read):
    files = {
        "a.v2": cosmos(VALUES, "?", comment="<SCNL>1795.HNE.NP.--    <AUTH>"),
        "b.v2": cosmos(VALUES, "?"),
        "c.v2": cosmos(VALUES, "?") + cosmos(VALUES / 9, "?", quantity=2) + cosmos(-VALUES, "?"),
    }
    assert [trace.name for trace in read(files)] == ["NP.1795..HNE", "b.v2", "c.v2/1", "c.v2/2"]


@pytest.mark.parametrize(("gain", "counts_per_g"), [({}, 2.5e6), ({47: 4}, 1e7)])
def test_counts_are_converted_by_the_whole_chain(read, gain, counts_per_g):
    (trace,) = read({"a": cosmos(COUNTS, volume=0, reals=CHAIN | gain)}, unit="gal")
    np.testing.assert_allclose(trace.values, COUNTS / counts_per_g * G)
    assert trace.header.sensitivity == f"{counts_per_g:.0f} counts/(g)"


@pytest.mark.parametrize(
    "header", [{"reals": {22: 0.5}}, {"reals": {42: 1.25}}, {"reals": CHAIN, "quantity": 2}]
)
def test_counts_stay_counts_where_a_link_is_missing(read, header):
    (trace,) = read({"a": cosmos(COUNTS, volume=0, **header)}, unit="g")
    assert (trace.quantity, trace.values.tolist()) == ("counts", COUNTS.tolist())


@pytest.mark.parametrize("is_one_file", [False, True])
def test_integrals_and_earlier_volumes_give_way(read, is_one_file):
    files = {
        "a.vel.V2c": cosmos(VALUES / 10, quantity=2),
        "a.V0c": cosmos(COUNTS, volume=0, reals=CHAIN),
        "a.V1c": cosmos(VALUES + 1, volume=1),
        "a.acc.V2c": cosmos(VALUES),
        "a.dis.V2c": cosmos(VALUES / 50, quantity=3),
    }
    spectra = {"a.V3c": b"Response spectra          (Format v01.20 with 13 text lines)\n1 2\n"}
    (trace,) = read(({"a": b"".join(files.values())} if is_one_file else files) | spectra)
    assert trace.flags == ()
    np.testing.assert_allclose(trace.values, VALUES / 100)
    (trace,) = read({name: files[name] for name in ("a.V0c", "a.V1c")})
    np.testing.assert_allclose(trace.values, (VALUES + 1) / 100)


def test_a_velocity_alone_is_a_velocity(read):
    (trace,) = read({"a": cosmos(VALUES, quantity=2)})
    assert (trace.name, trace.quantity) == ("1", "velocity")


def test_the_mark_for_an_unknown_value_is_a_gap(read):
    (trace,) = read({"a": cosmos([1, -999, 2])})
    np.testing.assert_allclose(trace.values, [0.01, np.nan, 0.02])
