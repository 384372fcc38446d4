import io
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import obspy
import pytest

from benchmarks.ingest_files import kinemetrics_evt
from domain.errors import InputError, NeedsInput

G = 9.80665
COUNTS = np.random.default_rng(0).integers(-(2**23), 2**23, (50, 3))
FRAME_BYTES = 48 + 90


def test_channels_that_were_switched_off_keep_their_numbers_and_settings(read):
    traces = read({"a": kinemetrics_evt(COUNTS, bitmap=0b10101)})
    for trace, number, counts in zip(traces, (1, 3, 5), COUNTS.T, strict=True):
        assert (trace.name, trace.aliases) == (f"SIM.2500.{number}", (str(number),))
        assert (trace.start, trace.rate_hz) == (datetime(2022, 4, 4, 15, 16, 25, tzinfo=UTC), 100)
        assert (trace.header.azimuth_deg, trace.header.logger) == (90, "SIM s/n 2500")
        np.testing.assert_allclose(trace.values, counts / 2**23 * 2.5 / number * G)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["BI008_MEMA-04823.evt", "BX456_MOLA-02351.evt"])
def test_real_files_agree_with_obspy(read, name):
    content = (Path(obspy.__file__).parent / "io/kinemetrics/tests/data" / name).read_bytes()
    for ours, theirs in zip(read({"a": content}), obspy.read(io.BytesIO(content)), strict=True):
        assert ours.start.timestamp() == theirs.stats.starttime.timestamp
        assert ours.rate_hz == theirs.stats.sampling_rate
        np.testing.assert_allclose(ours.values / G, theirs.data * theirs.stats.calib / 9.81)


def test_a_sensor_that_may_be_no_accelerometer_stays_in_counts(read):
    trace, *_ = read({"a": kinemetrics_evt(COUNTS, sensor_type=0)})
    assert (trace.quantity, trace.values.tolist()) == ("counts", COUNTS[:, 0].tolist())


def test_a_recorder_on_local_time_needs_its_zone(read):
    with pytest.raises(NeedsInput, match="time zone"):
        read({"a": kinemetrics_evt(COUNTS, local_offset_h=9)})


def test_a_lost_frame_is_a_gap(read):
    content = kinemetrics_evt(COUNTS)
    trace, *_ = read({"a": content[: -3 * FRAME_BYTES] + content[-2 * FRAME_BYTES :]})
    assert np.flatnonzero(np.isnan(trace.values)).tolist() == list(range(20, 30))


@pytest.mark.parametrize("place", [760, -5, -FRAME_BYTES - 100])
def test_one_changed_bit_is_refused(read, place):
    content = bytearray(kinemetrics_evt(COUNTS))
    content[place] ^= 4
    with pytest.raises(InputError, match="fails its check"):
        read({"a": bytes(content)})
