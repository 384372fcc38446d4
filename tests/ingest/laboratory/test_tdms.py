import io
import struct
from datetime import UTC, datetime, timedelta

import nptdms
import numpy as np
import pytest

from benchmarks import laboratory_files as make
from domain.errors import InputError
from ingest import spool
from ingest.formats.laboratory import tdms_segments

X = np.random.default_rng(0).normal(size=400)
T = np.arange(400) / 100
START = datetime(2024, 3, 1, 12, tzinfo=UTC)
STAMP = np.datetime64("2024-03-01T12:00:00", "us")
WAVE = {"wf_increment": 0.01, "wf_start_time": STAMP, "unit_string": "m/s2"}
LINEAR = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Linear"}
LINEAR |= {"NI_Scale[0]_Linear_Slope": 2.0, "NI_Scale[0]_Linear_Y_Intercept": 1.0}


def one(values=X, **properties):
    return {("rig", "roof"): (values, WAVE | properties)}


def interleaved(rows, per_chunk):
    """As LabVIEW appends rows to one segment, which npTDMS's writer cannot."""
    head = make.tdms({("rig", f"c{n}"): (rows[:per_chunk, n], WAVE) for n in range(rows.shape[1])})
    mask, version, _, metadata = struct.unpack_from("<IIQQ", head, 4)
    lead_in = struct.pack("<4sIIQQ", b"TDSm", mask | 32, version, metadata + rows.nbytes, metadata)
    return lead_in + head[28 : 28 + metadata] + rows.tobytes()


@pytest.mark.parametrize(("status", "expected"), [("unscaled", 2 * X + 1), ("scaled", X)])
def test_a_scale_is_applied_once(survey, status, expected):
    trace = survey(make.tdms(one(NI_Scaling_Status=status, **LINEAR)))["roof"]
    np.testing.assert_allclose(trace.values, expected)


@pytest.mark.parametrize(
    ("segments", "cause"),
    [
        ([one(**LINEAR | {"NI_Scale[0]_Scale_Type": "Reciprocal"})], "not read .Reciprocal"),
        ([one(**LINEAR | {"NI_Number_Of_Scales": 2**31 - 1})], "is a damaged TDMS file"),
        ([one(), one(wf_increment=0.02)], "changes the wf_increment of roof part-way"),
        ([one(), one(unit_string="g")], "changes the unit_string of roof part-way"),
        ([one(wf_xunit_string="Hz")], "holds no samples against time"),
        ([one(np.array(["a", "b"]))], "holds no samples"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(survey, segments, cause):
    with pytest.raises(InputError, match=cause):
        survey(make.tdms(*segments))


def test_a_spectrum_and_a_single_result_are_passed_over(survey):
    others = {("fft", "roof"): (X, WAVE | {"wf_xname": "Frequency"}), ("rig", "rms"): (X[:1], {})}
    assert list(survey(make.tdms(one() | others))) == ["roof"]


def test_brackets_in_a_name_do_not_overrule_the_unit(survey):
    trace = survey(make.tdms({("rig", "roof (N)"): (X, WAVE)}))["roof (N)"]
    assert trace.quantity == "acceleration"


def test_the_offset_moves_the_start_and_1904_is_no_date(survey):
    assert survey(make.tdms(one(wf_start_offset=2.5)))["roof"].start == START + timedelta(0, 2.5)
    trace = survey(make.tdms(one(wf_start_time=np.datetime64("1904-01-01T00:00:03"))))["roof"]
    assert (trace.start, trace.elapsed_start_s, trace.lacks) == (None, 3, {})


def test_the_step_that_labview_gives_a_plain_array_is_no_rate(survey):
    plain = one(wf_increment=1.0, wf_start_time=np.datetime64("1904-01-01T00:00:00"))
    assert set(survey(make.tdms(plain))["roof"].lacks) == {"rate"}
    assert survey(make.tdms(one(wf_increment=1.0)))["roof"].rate_hz == 1


def test_a_later_start_leaves_a_gap_and_a_repeated_one_does_not(survey):
    starts = [STAMP + np.timedelta64(at_s, "s") for at_s in (0, 0, 8, 20)]
    trace = survey(make.tdms(*(one(wf_start_time=start) for start in starts)))["roof"]
    assert trace.start == START
    np.testing.assert_array_equal(trace.values, np.r_[X, X, X, [np.nan] * 800, X])


@pytest.mark.parametrize(
    ("times", "start"), [(T, None), (STAMP + (T * 1e6).round().astype("m8[us]"), START)]
)
def test_a_time_channel_stands_in_for_waveform_properties(survey, times, start):
    kept = np.r_[0:100, 150:400]
    content = make.tdms({("rig", "Time"): (times[kept], {}), ("rig", "roof (g)"): (X[kept], {})})
    (trace,) = survey(content).values()
    assert (trace.name, trace.rate_hz, trace.start, trace.lacks) == ("roof", 100, start, {})
    assert np.flatnonzero(np.isnan(trace.values)).tolist() == list(range(100, 150))


def test_a_group_s_properties_may_give_the_rate_and_start(survey):
    with nptdms.TdmsWriter(stream := io.BytesIO()) as writer:
        group = nptdms.GroupObject("rig", {"Sample Rate (Hz)": 250, "Start Time": STAMP})
        writer.write_segment([group, nptdms.ChannelObject("rig", "roof", X)])
    trace = survey(stream.getvalue())["roof"]
    assert (trace.rate_hz, trace.start) == (250, START)


def test_one_name_in_two_groups_is_two_channels(survey):
    traces = survey(make.tdms({("base", "x"): (X, WAVE), ("roof", "x"): (-X, WAVE), **one()}))
    assert set(traces) == {"base/x", "roof/x", "roof"}
    assert np.array_equal(traces["roof/x"].values, -X)
    assert "rig/roof" in traces["roof"].aliases


def test_an_index_is_passed_over_but_shows_a_cut_between_segments(survey):
    with nptdms.TdmsWriter(data := io.BytesIO(), index_file=(index := io.BytesIO())) as writer:
        for _ in range(2):
            first_bytes = data.tell()
            writer.write_segment([nptdms.ChannelObject("rig", "roof", X, WAVE)])
    beside = {"a.tdms_index": index.getvalue()}

    assert survey({"a.tdms": data.getvalue(), **beside})["roof"].flags == ()
    cut = survey({"a.tdms": data.getvalue()[:first_bytes], **beside})["roof"]
    assert cut.flags == ("truncated",)
    with pytest.raises(InputError, match="only the index"):
        survey(beside)


def test_a_segment_that_labview_never_closed_is_flagged(survey):
    content = make.tdms(one())
    trace = survey(content[:12] + b"\xff" * 8 + content[20:])["roof"]
    assert (trace.recorded, trace.flags) == (400, ("truncated",))


@pytest.mark.parametrize("layout", ["segments", "one chunk", "interleaved", "interleaved and cut"])
def test_a_long_file_is_read_in_pieces(survey, monkeypatch, layout):
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr(tdms_segments, "_BLOCK_BYTES", 900)
    monkeypatch.setattr(tdms_segments, "_MANY_SEGMENTS", 3)
    rows = np.column_stack([X, -X, X * 2])
    blocks = np.split(rows, 20 if layout == "segments" else 1)
    content = make.tdms(*({("rig", f"c{n}"): (b[:, n], WAVE) for n in range(3)} for b in blocks))
    if layout.startswith("interleaved"):
        content = interleaved(rows, 10)
    if layout.endswith("cut"):
        content, rows = content[:-30], rows[:-2]
    assert np.array_equal([trace.values for trace in survey(content).values()], rows.T)
