import struct
from datetime import UTC, datetime

import numpy as np
import pytest

from benchmarks.ingest_files import sac, station_xml, xml_channel
from domain.errors import InputError, NeedsInput
from domain.trace import Header

M_S2 = np.sin(np.arange(200) / 7).astype(np.float32)


@pytest.mark.parametrize("byte_order", ["little", "big"])
def test_acceleration_is_in_nanometres(read, byte_order):
    content = sac(M_S2 * 1e9, byte_order, idep="iacc", b=-2.5, cmpaz=30, cmpinc=90)
    (trace,) = read({"a": content}, unit="g")
    assert (trace.name, trace.quantity) == ("XX.SIM..HNE", "acceleration")
    assert trace.start == datetime(2022, 4, 4, 15, 16, 22, 500000, tzinfo=UTC)
    assert trace.header == Header(azimuth_deg=30, logger="XX.SIM")
    np.testing.assert_allclose(trace.values, M_S2, rtol=1e-6)


@pytest.mark.parametrize(
    "content",
    [
        sac(M_S2),
        sac(M_S2, idep="iacc"),
        sac(M_S2 * 981, idep="iacc"),
        sac(M_S2 * 1e6, idep="iacc", scale=1000),
    ],
    ids=["unknown", "too small for nm/s2", "cm/s2", "scaled"],
)
def test_a_unit_in_doubt_is_asked_for(read, content):
    with pytest.raises(NeedsInput) as question:
        read({"a": content})
    assert question.value.lacks == ("unit",)


def test_whole_numbers_are_counts_which_stationxml_converts(read):
    files = {"a": sac((M_S2 * 4e5).round(), idep="iacc", scale=4e5)}
    assert read(files)[0].quantity == "counts"
    (trace,) = read(files | {"b": station_xml(xml_channel(4e5))})
    np.testing.assert_allclose(trace.values, M_S2, atol=1e-5)


@pytest.mark.parametrize("rate_hz", [200, 250, 128, 3, 62.5, 0.1, 1 / 0.003, 30_000])
def test_the_rate_is_not_spoiled_by_single_precision(read, rate_hz):
    assert read({"a": sac(M_S2, delta=1 / rate_hz)}, unit="g")[0].rate_hz == rate_hz


def test_version_7_has_its_times_in_double_precision(read):
    content = sac(M_S2, nvhdr=7, b=86_000.001) + struct.pack("<22d", 0.01, 86_000.001, *[0] * 20)
    assert read({"a": content}, unit="g")[0].start.microsecond == 1000


def test_a_file_with_no_date_is_not_dated_1970(read):
    content = sac(M_S2, nzyear=1970, nzjday=1, nzhour=0, nzmin=0, nzsec=0, b=3)
    (trace,) = read({"a": content}, unit="g")
    assert (trace.start, trace.elapsed_start_s) == (None, 3)


def test_uneven_times_are_evened(read):
    times_s = np.arange(200) / 100 + np.random.default_rng(0).uniform(0, 0.002, 200)
    content = sac(times_s + 0.5, leven=False) + times_s.astype("<f4").tobytes()
    (trace,) = read({"a": content}, unit="m/s2")
    assert (trace.flags, trace.rate_hz) == (("jitter",), pytest.approx(100, rel=0.01))
    np.testing.assert_allclose(np.diff(trace.values)[:-1], 1 / trace.rate_hz, rtol=1e-3)


def test_a_spectrum_is_refused(read):
    with pytest.raises(InputError, match="no time series"):
        read({"a": sac(M_S2, iftype="iamph")})
