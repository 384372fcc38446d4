from datetime import UTC, datetime

import numpy as np
import pytest

from domain.units import find_unit, parse_sensitivity

RAW1 = {"First Channel": 0.414747, "Second Chan": 1.25431, "Third Chan": 2.09967}
RAW1 |= {"Fourth Chan": 2.92062, "Fifth Chan": 3.72051, "Sixth Chan": 4.5027}
RAW1 |= {"Seventh Cha": 5.24857}
# The file: samples, rate, start, what it lacks, and each channel's unit and peak in that unit.
FILES = {
    "formats/tdms/raw1.tdms": (
        *(2000, 50_000, "2016-12-15 22:35:21", set()),
        {name: ("Volts", peak) for name, peak in RAW1.items()},
    ),
    "formats/tdms/big_endian.tdms": (
        *(3500, 1000, None, {"unit"}),
        {"Amplitude sweep": ("", 5.99996), "Phase sweep": ("", 1)},
    ),
    "formats/uff58/Sample_UFF58b_bin.uff": (
        *(79_292, 65_536, "2016-04-18 13:49:58", {"timezone"}),
        {"Mic 01.0Scalar": ("Pa", 0.141304)},
    ),
    "formats/uff58/binary8byte.uff": (250, 100, None, set(), {"sine 5 Hz:1": ("g", 1)}),
    "formats/uff58/time-history-not-all-columns-filled.uff": (
        *(13, 20_000, "2020-04-30 19:12:52", {"timezone"}),
        {"1x : m/s²": ("m/s²", 5.84096)},
    ),
    "formats/lvm/long_single_header_multi_ch.lvm": (
        *(16_384, 1023.54, "2013-08-30 09:18:17.725441", {"timezone"}),
        {"F": ("g", 18.0329), "m_1": ("m/s^2", 1.74032), "m_2": ("m/s^2", 7.46183)},
    ),
    "formats/lvm/short.lvm": (
        *(10, 25_600, "2013-02-19 09:51:40.727189", {"timezone"}),
        {"Excitation (Trigger)": ("Newtons", 1.046658), "Response (Trigger)": ("m/s^2", 1.222088)},
    ),
    "formats/mat/strong-motion.mat": (23_800, 200, None, {"unit"}, {"x": ("", 332.216)}),
}


@pytest.mark.parametrize("path", FILES)
def test_a_public_file_gives_its_known_values(survey, real_data, path):
    samples, rate_hz, start, lacks, channels = FILES[path]
    traces = survey({"file": real_data / path})

    assert list(traces) == list(channels)
    for name, (unit, peak) in channels.items():
        trace = traces[name]
        assert (trace.recorded, trace.source_unit, set(trace.lacks)) == (samples, unit, lacks)
        assert trace.rate_hz == pytest.approx(rate_hz, rel=2e-6)
        assert trace.start == (start and datetime.fromisoformat(start).replace(tzinfo=UTC))
        assert trace.peak == pytest.approx(peak * (find_unit(unit).scale if unit else 1), rel=1e-5)
        assert not trace.flags


def test_asdf_gives_its_waveforms_and_none_of_its_metadata(survey, real_data):
    traces = survey({"file": real_data / "formats/hdf5/workspace.h5"})

    assert len(traces) == 4
    for code, counts, processed in (("BN2", 827_947, 17.5848), ("BN3", 2.94143e6, 66.54)):
        raw, made = (
            traces[f"BK.CMAB.40.{code} nc72282711_{tag}"] for tag in ("unprocessed", "default")
        )
        assert (raw.recorded, raw.rate_hz, raw.quantity) == (9620, 20, "acceleration")
        assert raw.start == datetime(2014, 8, 24, 10, 20, 14, 100_000, UTC)
        per_count = parse_sensitivity(raw.header.sensitivity).unit.scale
        assert raw.peak / per_count == pytest.approx(counts, rel=1e-5)
        assert (made.recorded, made.rate_hz, set(made.lacks)) == (3431, 20, {"unit"})
        assert made.start == datetime(2014, 8, 24, 10, 20, 41, 700_000, UTC)
        assert made.peak == pytest.approx(processed, rel=1e-4)
    assert traces["BK.CMAB.40.BN3 nc72282711_unprocessed"].header.azimuth_deg == 251


def test_the_timber_building_asks_for_its_unit_and_rate(survey, real_data):
    path = real_data / "palisaden-ambient/ambient.npy"
    traces = survey({path.name: path})

    assert list(traces) == [f"column {n}" for n in range(1, 7)]
    for trace, column in zip(traces.values(), np.load(path).T, strict=True):
        assert set(trace.lacks) == {"unit", "rate"}
        assert np.array_equal(trace.values, column)


def test_the_tower_has_half_hourly_frequencies_and_temperatures_with_gaps(survey, real_data):
    traces = survey({"file": real_data / "sciri-frequencies/Monitoring_Data.mat"})

    medians = [np.nanmedian(traces[f"expfreq {n}"].values) for n in range(1, 8)]
    assert medians == pytest.approx([1.692, 1.887, 5.541, 5.830, 8.148, 9.591, 10.680], abs=0.002)
    assert len(traces) == 9
    assert traces["all_temp_TH 2"].peak == pytest.approx(13.5, abs=0.05)
    for trace in traces.values():
        assert set(trace.lacks) == {"unit", "timezone"}
        assert trace.start.date().isoformat() == "2019-02-13"
        assert 1 / trace.rate_hz == pytest.approx(1800, rel=0.002)
        assert trace.duration_s / 86400 == pytest.approx(25.3, abs=0.3)
        # Two of its 1,057 samples repeat an earlier time.
        assert 1053 <= trace.recorded <= 1057
