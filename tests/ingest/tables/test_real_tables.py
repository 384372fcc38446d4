"""Public files, against the figures published with them."""

from datetime import UTC, datetime

import numpy as np
import pytest

import ingest
from domain.units import find_unit
from ingest.source import Hints, SourceFile

SKI = (
    "AirTF_Max AirTF_Min AirTF_Avg WC_F_Avg WS_mph_Max WS_mph_Min WS_mph_Avg WindDir RH DP_F_Avg "
    "BP_inHg_Avg BattV PanelTemp_F"
)
SKI_PEAKS = "68.24 66.05 67.01 67.01 42.18 22.97 28.94 354.6 98.2 43.07 30.45 14.28 27.44"


def axes(prefix, *peaks):
    names = [*(f"{prefix} {axis}" for axis in "xyz"), "Absolute acceleration"]
    return dict(zip(names, peaks, strict=True))


# The peaks as written, the samples, the rate, the start, and what the file lacks.
FILES = {
    "formats/toa5/TestLogger_Hourly_1.dat": (
        {"BattV": 13.36, "PTemp_C_Min": 28.62, "PTemp_C_Max": 30.82}
        | {"AirT_C(42)": 26.29, "RelHumid_Avg(3)": 63.28},
        *(3, 1 / 3600, "2021-06-18 21:00", "timezone"),
    ),
    "formats/toa5/SkiSF_MetData.dat": (
        dict(zip(SKI.split(), map(float, SKI_PEAKS.split()), strict=True)),
        *(7115, 1 / 900, "2024-04-06 13:30", "timezone"),
    ),
    "formats/xlsx/Accelerometer.xlsx": (
        {"X": 0.977337, "Y": 2.66204, "Z": 1.54512},
        *(779, 1000, 0, "unit"),
    ),
    "formats/xlsx/6.xlsx": ({"Resistance": 3068.58}, 20496, 297.4, 0.023541, "unit"),
    "formats/phyphox/Raw Data.csv": (
        axes("Linear Acceleration", 1.45685, 1.17683, 8.12606, 8.1366),
        *(3017, 100.01, 0.010632, ""),
    ),
    "formats/phyphox/1_1szabadeses_foldon.csv": (
        axes("Acceleration", 0.0646454, 0.165205, 9.90512, 9.90599),
        *(29980, 499.67, 0, ""),
    ),
    "formats/sensor-logger/Accelerometer.csv": (
        {"z": 1.25673, "y": 2.77632, "x": 1.353},
        *(763, 100, "2023-11-24 07:25:54.682863", ""),
    ),
    "formats/sensor-logger/TotalAcceleration.csv": (
        {"z": 9.80934, "y": 5.38725, "x": 0.92895},
        *(725, 100, "2023-11-24 07:25:55.062863", ""),
    ),
    "z24-frequencies/Z24.csv": (
        dict.fromkeys(["f1", "f2", "f3", "f4"]) | {"Temp": 40.7, "label": 1},
        *(3932, 1 / 3600, "1997-11-11 14:00", "unit timezone"),
    ),
    "incheon-quay/CG_1_CG_2_TT_1_sig0_3_12.csv": (
        dict.fromkeys(["CG_1", "CG_2", "TT_1", "TT_2"]) | {"TC_1_Avg": 49.9, "label": 1},
        *(51749, 1 / 600, "2022-11-01 00:00", "unit timezone"),
    ),
}


def survey(path):
    return ingest.survey([SourceFile(path.name, path)], Hints())


@pytest.mark.parametrize("name", FILES)
def test_a_public_table(real_data, name):
    peaks, samples, rate_hz, start, lacks = FILES[name]
    traces = survey(real_data / name)
    assert [trace.name for trace in traces] == list(peaks)
    for trace, peak in zip(traces, peaks.values(), strict=True):
        assert (trace.recorded, set(trace.lacks)) == (samples, set(lacks.split()))
        assert trace.rate_hz == pytest.approx(rate_hz, rel=3e-4)
        if isinstance(start, str):
            assert trace.start == datetime.fromisoformat(start).replace(tzinfo=UTC)
        else:
            assert (trace.start, trace.elapsed_start_s) == (None, pytest.approx(start))
        unit = find_unit(trace.source_unit)
        written = (trace.values - unit.offset) / unit.scale if unit else trace.values
        digits = 2e-3 if "formats" not in name else 5e-6
        assert peak is None or np.nanmax(np.abs(written)) == pytest.approx(peak, rel=digits)


def test_windows_with_no_header_in_a_zip(real_data):
    traces = survey(real_data / "qugs-joint1-windows/windows.zip")
    assert len({trace.name for trace in traces}) == 58
    assert {(trace.recorded, *sorted(trace.lacks)) for trace in traces} == {(1024, "rate", "unit")}


@pytest.mark.parametrize(
    ("pattern", "count", "to_si"),
    [
        ("imperial-county-services-1979/record.csv", 1, 9.80665),
        ("san-bernardino-6-storey-hotel/event-*.csv", 21, 0.01),
        ("ground-motions-fema-p695/[RN][SG]*.txt", 44, 1),
    ],
)
def test_plain_tables_match_numpy(real_data, pattern, count, to_si):
    paths = sorted(real_data.glob(pattern))
    assert len(paths) == count
    for path in paths:
        is_csv = path.suffix == ".csv"
        times_s, *columns = np.loadtxt(path, delimiter="," if is_csv else None, skiprows=+is_csv).T
        for trace, column in zip(survey(path), columns, strict=True):
            assert (trace.flags, list(trace.lacks)) == ((), [] if is_csv else ["unit"])
            assert trace.rate_hz == pytest.approx(1 / (times_s[1] - times_s[0]))
            np.testing.assert_allclose(trace.values, column * to_si)
