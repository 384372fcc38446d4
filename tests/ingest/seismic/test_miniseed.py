import io
import tracemalloc
from datetime import UTC, datetime

import numpy as np
import obspy
import pytest
from pymseed import DataEncoding, MS3Record

import ingest
from benchmarks.ingest_files import esm, miniseed_records, station_xml, xml_channel
from benchmarks.ingest_seismic import multiplexed
from domain.errors import InputError, NeedsInput
from domain.trace import Header, Trace
from domain.units import parse_sensitivity
from ingest.miniseed_writer import write_miniseed
from ingest.source import Hints, SourceFile

START = datetime(2022, 4, 4, 15, 16, 25, tzinfo=UTC)
COUNTS = np.random.default_rng(0).integers(-50_000, 50_000, 1000)
WAVEFORM = {"a": b"".join(miniseed_records(COUNTS))}
both_versions = pytest.mark.parametrize("version", [2, 3])


@both_versions
@pytest.mark.parametrize("block_bytes", [300, 1500, 1 << 20])
def test_channels_that_take_turns_are_whole(read, monkeypatch, version, block_bytes):
    monkeypatch.setattr("ingest.formats.seismic.miniseed_records.BLOCK_BYTES", block_bytes)
    north = miniseed_records(-COUNTS, "XX.SIM.01.HNN", version, record_bytes=1024)
    east = miniseed_records(COUNTS, version=version)
    content = b"".join([*east[:2], north[0], *east[2:], *north[:0:-1]])
    east, north = read({"a": content})
    assert (east.name, north.name, north.start) == ("XX.SIM..HNE", "XX.SIM.01.HNN", START)
    assert (east.quantity, east.rate_hz, east.flags, north.flags) == ("counts", 100, (), ())
    assert (east.values.tolist(), north.values.tolist()) == (COUNTS.tolist(), (-COUNTS).tolist())


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("encoding", ["STEIM1", "INT32", "FLOAT32"])
def test_what_obspy_writes(read, byteorder, encoding):
    data = COUNTS.astype(np.float32 if encoding == "FLOAT32" else np.int32)
    stats = {"sampling_rate": 200, "starttime": "2022-04-04T15:16:25.000012"}
    buffer = io.BytesIO()
    obspy.Trace(data, stats).write(buffer, "MSEED", encoding=encoding, byteorder=byteorder)
    (trace,) = read({"a": buffer.getvalue()})
    assert (trace.quantity, trace.start.microsecond) == ("counts", 12)
    assert trace.values.tolist() == COUNTS.tolist()


def test_a_lost_record_is_a_gap_and_a_repeated_one_is_kept_once(read):
    first, _, *rest = miniseed_records(COUNTS)
    (trace,) = read({"a": b"".join([first, *rest, rest[0]])})
    kept = ~np.isnan(trace.values)
    assert (trace.flags, kept.all()) == (("duplicate",), False)
    assert trace.values[kept].tolist() == COUNTS[kept].tolist()


def test_logs_and_fillers_are_passed_over(read):
    log = MS3Record(512, DataEncoding.TEXT)
    log.formatversion, log.sourceid, log.starttime = 2, "FDSN:XX_SIM__L_O_G", 10**18
    first, *rest = miniseed_records(COUNTS)
    records = [*log.generate("GPS lock lost", "t"), first, b"000002".ljust(512), *rest]
    (trace,) = read({"a": b"".join(records)})
    assert (trace.flags, trace.values.tolist()) == ((), COUNTS.tolist())


@both_versions
@pytest.mark.parametrize("kept_bytes", [1, 39, 50, 100, 200])
def test_a_file_cut_inside_a_record_is_truncated(read, version, kept_bytes):
    records = miniseed_records(COUNTS, version=version)
    (trace,) = read({"a": b"".join(records[:3]) + records[3][:kept_bytes]})
    assert trace.flags == ("truncated",)
    assert trace.values.tolist() == COUNTS[: len(trace.values)].tolist()


def test_space_that_was_never_filled_is_a_cut(read):
    assert read({"a": WAVEFORM["a"] + bytes(5000)})[0].flags == ("truncated",)


@both_versions
@pytest.mark.parametrize(
    "spoil",
    [
        lambda record: record[:203] + bytes([record[203] ^ 1]) + record[204:],
        lambda record: bytes(len(record)),
        lambda record: record[:300],
        lambda record: b"\xff" * 8 + record[8:],
        lambda record: record[:38] + b"\1" + record[39:54] + b"\x10" + record[55:],
    ],
    ids=["a bit", "zeros", "short", "header", "length"],
)
def test_a_corrupt_record_inside_is_refused(read, version, spoil):
    records = miniseed_records(COUNTS, version=version)
    records[2] = spoil(records[2])
    with pytest.raises(InputError, match=r"^a: .*damaged"):
        read({"a": b"".join(records)})


def test_harmless_warnings_do_not_hide_a_failed_check(read):
    records = [bytearray(record) for record in miniseed_records(np.tile(COUNTS, 6))]
    for record in records:
        record[39] += 1  # the number of blockettes
    assert read({"a": b"".join(records)})[0].recorded == 6000
    records[15][203] ^= 1
    with pytest.raises(InputError, match="fail their check"):
        read({"a": b"".join(records)})


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("ingest.formats.seismic.miniseed_records.BLOCK_BYTES", 1 << 18)
    monkeypatch.setattr("ingest.spool.IN_MEMORY_BYTES", 1 << 18)
    (path := tmp_path / "a").write_bytes(multiplexed(32, 100_000))
    tracemalloc.start()
    traces = ingest.read([SourceFile("a", path)], Hints())
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [trace.recorded for trace in traces] == [100_000] * 32
    assert peak_bytes < path.stat().st_size


@pytest.mark.parametrize(
    "limit", ["limits.MAX_CHANNEL_SAMPLES", "formats.seismic.miniseed.MAX_SEGMENTS"]
)
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(f"ingest.{limit}", 2)
    with pytest.raises(InputError, match="limit of 2 "):
        read({"a": b"".join(miniseed_records(COUNTS)[::2])})


@pytest.mark.parametrize(
    ("counts_per_unit", "unit", "quantity"),
    [
        (4e5, "M/S**2", "acceleration"),
        (4e-4, "nm/s**2", "acceleration"),
        (4e3, "CM/S/S", "acceleration"),
        (4e5, "M/S", "velocity"),
    ],
)
def test_stationxml_converts_counts_once(read, counts_per_unit, unit, quantity):
    (trace,) = read({"b": station_xml(xml_channel(counts_per_unit, unit))} | WAVEFORM, unit="g")
    assert (trace.quantity, trace.header.azimuth_deg) == (quantity, 75)
    np.testing.assert_allclose(trace.values, COUNTS / 4e5)
    remembered = parse_sensitivity(trace.header.sensitivity)
    np.testing.assert_allclose(remembered.unit.to_si(COUNTS), trace.values)


def test_a_negative_sensitivity_turns_the_samples_over(read):
    (trace,) = read(WAVEFORM | {"b": station_xml(xml_channel(-4e5, dip_deg=-90))})
    np.testing.assert_allclose(trace.values, -COUNTS / 4e5)
    assert (trace.header.vertical, trace.header.azimuth_deg) == (True, None)
    assert trace.header.sensitivity == "-400000 counts/(m/s**2)"


def test_each_sample_takes_the_epoch_of_its_time(read):
    xml = station_xml(
        xml_channel(1e5, dates='startDate="2010-01-01T00:00:00" endDate="2020-01-01T00:00:00"'),
        xml_channel(2e5, dates='startDate="2020-01-01T00:00:00Z" endDate="2022-04-04T15:16:29Z"'),
        xml_channel(4e5, dates='startDate="2022-04-04T15:16:30"'),
        xml_channel(8e5, dates='startDate="2023-01-01T00:00:00"'),
    )
    (trace,) = read(WAVEFORM | {"b": xml, "the same again": xml})
    np.testing.assert_allclose(trace.values, COUNTS / np.repeat([2e5, 4e5], 500))


@pytest.mark.parametrize(
    "channel",
    [
        xml_channel(4e5, code="HNZ"),
        xml_channel(4e5, dates='startDate="2010-01-01T00:00:00" endDate="2020-01-01T00:00:00"'),
        xml_channel(0),
        xml_channel(4e5, "furlongs"),
        xml_channel(2.5).replace("COUNTS", "V"),
    ],
    ids=["another channel", "another time", "zero", "unknown unit", "the sensor alone"],
)
def test_stationxml_that_does_not_tell_leaves_counts(read, channel):
    (trace,) = read(WAVEFORM | {"b": station_xml(channel)})
    assert (trace.quantity, trace.values.tolist()) == ("counts", COUNTS.tolist())


def test_an_export_in_si_is_not_converted_again(read):
    export = write_miniseed([Trace("XX.SIM..HNE", COUNTS / 4e5, 100, start=START)])
    files = {"a": export, "b": station_xml(xml_channel(4e5))}
    with pytest.raises(NeedsInput, match="unit"):
        read(files)
    (trace,) = read(files, unit="m/s2")
    assert trace.header == Header(azimuth_deg=75, logger="XX.SIM")
    np.testing.assert_array_equal(trace.values, COUNTS / 4e5)


def test_two_responses_for_one_time_are_refused(read):
    with pytest.raises(InputError, match="different response"):
        read(WAVEFORM | {"b": station_xml(xml_channel(4e5)), "c": station_xml(xml_channel(2e5))})


def test_stationxml_is_refused_alone_and_passed_over_beside_another_format(read):
    xml = {"b": station_xml(xml_channel(4e5))}
    with pytest.raises(InputError, match=r"^b: .*StationXML.*miniSEED"):
        read(xml)
    assert read(xml | {"a": esm([100.0, 1.0])})[0].peak == 1


def test_entities_are_never_expanded(read):
    xml = station_xml(xml_channel("&n;")).replace(b"\n", b'<!DOCTYPE x [<!ENTITY n "4">]>')
    with pytest.raises(InputError, match=r"^b: .*DOCTYPE"):
        read(WAVEFORM | {"b": xml})
