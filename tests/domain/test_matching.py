from datetime import UTC, datetime

import numpy as np
import pytest

from domain.channel import Channel
from domain.matching import calibrated, candidates, lacks_sensitivity
from domain.trace import Trace
from domain.units import parse_sensitivity


def channel(name="roof", **more):
    return Channel(name=name, height_m=9, azimuth_deg=0, **more)


def trace(name="roof", quantity="acceleration", **more):
    return Trace(name, np.array([2.0, 4.0]), 100, quantity, **more)


@pytest.mark.parametrize(
    ("spelling", "raw", "m_s2"),
    [
        ("1.25 V/g", "voltage", 9.80665 / 1.25),
        ("100 mV/g", "voltage", 98.0665),
        ("10.2 mV/(m/s²)", "voltage", 1000 / 10.2),
        ("213945 counts per M/S**2", "counts", 1 / 213945),
        ("4e-4 counts/nm/s2", "counts", 1e-9 / 4e-4),
        ("0.6 µg/count", "counts", 0.6e-6 * 9.80665),
        ("2 cm/s2/count", "counts", 0.02),
    ],
)
def test_a_sensitivity_names_its_units(spelling, raw, m_s2):
    sensitivity = parse_sensitivity(spelling)
    assert (sensitivity.raw, sensitivity.unit.quantity) == (raw, "acceleration")
    assert sensitivity.unit.scale == pytest.approx(m_s2)


@pytest.mark.parametrize("spelling", ["1.25", "0 V/g", "V/g", "2 V/count", "2 m/s2", "1,25 V/g"])
def test_any_other_sensitivity_is_refused(spelling):
    with pytest.raises(ValueError, match="not a sensitivity"):
        channel(sensitivity=spelling)


def test_a_sensitivity_converts_raw_readings_only():
    sensor = channel(sensitivity="2 counts/(m/s2)", gain=3, offset=1, polarity=-1)
    assert calibrated(sensor, trace(quantity="counts")).values.tolist() == [0, -3]
    assert calibrated(sensor, trace()).values.tolist() == [-3, -9]
    assert lacks_sensitivity(sensor, trace(quantity="voltage"))
    assert not lacks_sensitivity(sensor, trace(quantity="counts"))


@pytest.mark.parametrize(
    ("year", "expected"), [(2019, (1, 9)), (2021, (2, 9)), (2023, (2, 6)), (None, (2, 6))]
)
def test_a_change_holds_from_its_time_on(year, expected):
    changes = [{"since": "2022-01-01", "height_m": 6}, {"since": "2020-01-01", "gain": 2}]
    then = channel(changes=changes).at(year and datetime(year, 1, 1, tzinfo=UTC))
    assert (then.gain, then.height_m) == expected


def test_a_trace_is_one_channel_by_name_before_any_alias():
    channels = [channel("roof", aliases=["CH 7"]), channel("base"), channel("mid")]
    seventh, other = trace("ch  7", aliases=("base",)), trace("x", aliases=("MID",))
    assert candidates(channels, [seventh, other]) == {"roof": [seventh], "mid": [other]}
