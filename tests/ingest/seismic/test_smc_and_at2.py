from datetime import UTC, datetime

import numpy as np
import pytest

from benchmarks.ingest_files import (
    peer_at2,
    usgs_smc,
)
from domain.errors import InputError
from domain.trace import Header

G = 9.80665
START = datetime(2022, 4, 4, 15, 16, 25, tzinfo=UTC)
VALUES = np.random.default_rng(0).uniform(-990, 990, 43).round(1)


@pytest.mark.parametrize(
    ("header", "microsecond"), [((1989, 291, 0, 4, 15, 250), 250000), ((1989, 10, 18, 0, 4, 15), 0)]
)
def test_smc_start_by_day_of_year_or_by_month(read, header, microsecond):
    (trace,) = read({"folder/roof_a.smc": usgs_smc(VALUES, start=header)})
    assert (trace.name, trace.aliases, trace.rate_hz) == ("roof_a.smc", ("roof_a",), 200)
    assert trace.start == datetime(1989, 10, 18, 0, 4, 15, microsecond, tzinfo=UTC)
    assert trace.header == Header(azimuth_deg=330, place="Roof, east core")
    np.testing.assert_allclose(trace.values, VALUES / 100)


def test_velocity_and_displacement_are_never_acceleration(read):
    siblings = {
        "v.smc": usgs_smc(VALUES, "3 VELOCITY"),
        "d.smc": usgs_smc(VALUES, "4 DISPLACEMENT"),
        "v.VT2": peer_at2(VALUES).replace(b"ACCELERATION", b"VELOCITY"),
    }
    assert [trace.name for trace in read({**siblings, "a.smc": usgs_smc(VALUES)})] == ["a.smc"]
    for name, content in siblings.items():
        with pytest.raises(InputError, match="holds no accelerations"):
            read({name: content}, unit="g", rate_hz=100)


def test_uneven_smc_is_put_on_even_times_and_keeps_its_gap(read):
    times_s = np.cumsum(np.random.default_rng(0).uniform(0.003, 0.007, 600)).round(4)
    times_s = times_s[(times_s < 1) | (times_s > 1.5)]
    pairs = np.c_[times_s, 100 * np.sin(6 * times_s)].ravel()
    (trace,) = read({"a.smc": usgs_smc(pairs, "1 UNCORRECTED ACCELEROGRAM", rate_hz=1.7e38)})
    assert (trace.rate_hz, trace.flags) == (pytest.approx(200, rel=0.02), ("jitter",))
    assert trace.recorded == pytest.approx(len(times_s), abs=1)
    at_s = times_s[0] + np.arange(len(trace.values)) / trace.rate_hz
    assert np.isnan(trace.values[(at_s > 1.01) & (at_s < 1.49)]).all()
    outside = (at_s < 0.99) | (at_s > 1.51)
    np.testing.assert_allclose(trace.values[outside], np.sin(6 * at_s[outside]), atol=0.02)


@pytest.mark.parametrize("sizes", ["NPTS={count}, DT= .00500 SEC", "{count}   0.0050    NPTS, DT"])
@pytest.mark.parametrize("spacing", [b"  ", b" "])
def test_at2_headers_and_spacing(read, sizes, spacing):
    (trace,) = read({"x.AT2": peer_at2(VALUES / 1000, sizes).replace(b"  ", spacing)}, unit="gal")
    assert (trace.name, trace.aliases, trace.rate_hz, trace.start) == ("x.AT2", ("x",), 200, None)
    assert trace.header.azimuth_deg == 90
    np.testing.assert_allclose(trace.values, VALUES / 1000 * 9.80665)
