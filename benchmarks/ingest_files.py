"""Files in the seismic formats, made from given values, for benchmarks and tests."""

import io
import struct
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

START = "2022-04-04T15:16:25Z"


def fixed_lines(values: Iterable[float], spec: str, per_line: int) -> list[str]:
    fields = [format(value, spec) for value in values]
    return ["".join(fields[n : n + per_line]) for n in range(0, len(fields), per_line)]


def csmip_v2(
    values_cm_s2: Sequence[float],
    channel: int = 1,
    time_line: str = "Start time:  4/04/22, 15:16:25.0 UTC (GPS)",
    old_layout: bool = False,
) -> bytes:
    """One channel at 100 Hz. Its number on its recorder is always 1."""
    lines = [
        "Corrected accelerogram   00001-A0001-22094.01       Chan  1:  90 Deg     from",
        "Uncorrected Accelerogram Data",
        "Simulated earthquake",
        "April 4, 2022 08:16 PDT                 (Origin(USGS): 04/04/22, 15:16:20.5 GMT)",
        f"00001-A0001-22094.01                 {time_line}",
        "Station No. 00001   40.000N, 124.000W      Etna  s/n 2500  (3 Chns of  3 at Sta)",
        "Simulated station",
        f"Chan  1:  90 Deg  (Sta Chn: {channel:2})     Location: Roof",
        f"Record length = {len(values_cm_s2) / 100:.3f} sec.",
        *[""] * 16,
        *fixed_lines([0] * 100, "5d", 16),
        *fixed_lines([0] * 100, "10.3f", 8),
    ]
    for kind, unit, scale in (
        ("accel", "cm/sec2", 1),
        ("veloc", "cm/sec", 0.1),
        ("displ", "cm", 0),
    ):
        ending = f"  (units: {unit.replace('2', '/sec')})" if old_layout else f", in {unit}."
        ending = f".{ending}" if old_layout else f"{ending} (8f10.5)"
        lines.append(f"{len(values_cm_s2):6} points of {kind} data equally spaced at  .010 sec")
        lines[-1] += ending
        scaled = (value * scale for value in values_cm_s2)
        lines += fixed_lines(scaled, "10.3f" if old_layout else "10.5f", 8)
    lines.append("/&  ----------  End of data for channel  1  ----------\r\n")
    text = "\r\n".join(lines)
    return (text.upper() if old_layout else text).encode()


def csmip_v1(
    values_g: Sequence[float], channel: int = 1, times_s: Sequence[float] | None = None
) -> bytes:
    """At 100 Hz; or, given times, in the old layout of pairs in tenths of g."""
    unit = "g " if times_s is None else "g/10"
    lines = [
        *csmip_v2([0], channel).decode().splitlines()[1:8],
        *("Simulated earthquake", "Hypocenter: unknown", "Instr Period =  .0109 sec"),
        f"No. of Points = {len(values_g):6}  Record Length = 1.000 sec",
        f"Units of uncor data are sec and {unit}.        Max  =   .079 g , at  30.590 sec.",
        "RMS calc for complete record =        .",
        *fixed_lines([0] * 100, "5d", 16),
        *fixed_lines([0] * 50, "10.3f", 8),
    ]
    if times_s is None:
        heading = "Accelerogram points at 100 pts/sec in units of g .      Format: (8f9.6)"
        lines += [f"{len(values_g):6} {heading}", *fixed_lines(values_g, "9.6f", 8)]
    else:
        lines += fixed_lines(np.c_[times_s, np.multiply(values_g, 10)].ravel(), "7.3f", 10)
    text = "\n".join([*lines, "/&  ----------  End of Data for Channel  1  ----------\n"])
    return (text if times_s is None else text.upper()).encode()


def cosmos(
    values: Sequence[float],
    channel: int | str = 1,
    volume: int = 2,
    quantity: int = 1,
    reals: Mapping[int, float] | None = None,
    comment: str = "simulated",
) -> bytes:
    """At 100 Hz. Quantities 1 to 3 are acceleration, velocity and displacement, in centimetres."""
    integers = {1: volume, 2: quantity, 40: 2022, 41: 94, 42: 4, 43: 4, 44: 15, 45: 16}
    reals = {30: 25.0, 34: 0.005, 62: 10.0, **(reals or {})}
    unit = ("cm/sec2(04)", "cm/sec (05)", "cm     (06)")[quantity - 1] if volume else "counts (50)"
    lines = [
        "Corrected acceleration    (Format v01.20 with 6 text lines)",
        "Recorder: Etna   s/n 2500 ( 3 Chns of   3 at Sta) Sensor: FBA",
        "Rcrd start time: 2022/04/04 15:16:25.000 UTC (Q=5)",
        f"Sta Chan {channel:>3}: 90 Deg (Rcrdr Chan  1) Location:Roof",
        "Record not filtered.",
        "Values used when parameter or data value is unknown/unspecified:   -999, -999.0",
        " 100 Integer-header values follow on  10 lines, Format= (10I8)",
        *fixed_lines((integers.get(n, -999) for n in range(1, 101)), "8d", 10),
        " 100 Real-header values follow on  20 lines, Format= (5F15.6)",
        *fixed_lines((reals.get(n, -999) for n in range(1, 101)), "15.6f", 5),
        '   1 Comment line(s) follow, each starting with a "|":',
        f"|{comment}",
        f"{len(values):8} pts, approx 1 secs, units={unit},Format=(8{'F10.5' if volume else 'I8'})",
        *fixed_lines(values, "10.5f" if volume else "8.0f", 8),
        "End-of-data for the channel\n",
    ]
    return "\n".join(lines).encode()


def usgs_smc(
    values_cm_s2: Sequence[float],
    first_line: str = "2 CORRECTED ACCELEROGRAM",
    start: Sequence[int] = (1989, 291, 0, 4, 15, 250),
    rate_hz: float = 200,
) -> bytes:
    integers = [-32768] * 48
    integers[1:7] = start
    integers[15:17] = 1, len(values_cm_s2)
    lines = [
        *(first_line, "*", "SIM", "     1989  10  18    0004 Simulated earthquake", "*"),
        *("station = Simulated station              component=    N30W", *"*" * 5),
        *fixed_lines(integers, "10d", 8),
        *fixed_lines([1.7e38, rate_hz, *[1.7e38] * 48], "15.7E", 5),
        "|<loclbl=>Roof, east core<end>",
        *(line.replace("E+0", "E+").replace("E-0", "E-") for line in _smc_lines(values_cm_s2)),
    ]
    return ("\r\n".join(lines) + "\r\n").encode()


def _smc_lines(values: Sequence[float]) -> list[str]:
    return fixed_lines(values, "11.4E", 8)


def peer_at2(values_g: Sequence[float], sizes: str = "NPTS={count:7}, DT=   .0050 SEC,") -> bytes:
    lines = [
        "PEER NGA STRONG MOTION DATABASE RECORD",
        "Simulated earthquake, 1/1/2000, Simulated station, 90",
        "ACCELERATION TIME SERIES IN UNITS OF G",
        sizes.format(count=len(values_g)),
        *fixed_lines(values_g, "15.7E", 5),
    ]
    return ("\n".join(lines) + "\n").encode()


def esm(values_cm_s2: Sequence[float], **changes: str) -> bytes:
    fields = {
        **{"EVENT_NAME": "SIMULATED", "EVENT_ID": "1", "NETWORK": "XX", "STATION_CODE": "SIM"},
        **{"LOCATION": "", "DATE_TIME_FIRST_SAMPLE_YYYYMMDD_HHMMSS": "20220404_151625.000"},
        **{"SAMPLING_INTERVAL_S": "0.010000", "NDATA": len(values_cm_s2), "STREAM": "HNE"},
        **{"UNITS": "cm/s^2", "DATA_TYPE": "ACCELERATION", "PROCESSING": "manual", "USER5": ""},
    }
    lines = [f"{key}: {value}" for key, value in (fields | changes).items()]
    return "\n".join([*lines, *fixed_lines(values_cm_s2, ".6f", 1), ""]).encode()


def knet(counts: Sequence[float], direction: str = "E-W") -> bytes:
    """At 100 Hz, and 400 counts per gal."""
    time = "2022/04/05 00:16:40"
    fields = {
        **{"Origin Time": time, "Lat.": 41.0, "Long.": 142.5, "Depth. (km)": 30, "Mag.": 6.2},
        **{"Station Code": "SIM001", "Station Lat.": 41.0, "Station Long.": 141.0},
        **{"Station Height(m)": 17, "Record Time": time, "Sampling Freq(Hz)": "100Hz"},
        **{"Duration Time(s)": f"{len(counts) / 100:.9g}", "Dir.": direction},
        **{"Scale Factor": "2000(gal)/800000", "Max. Acc. (gal)": 1, "Last Correction": time},
        "Memo.": "",
    }
    rows = (f"{line[1:]} " for line in fixed_lines(counts, "9.0f", 8))
    return "\n".join([*(f"{key:18}{value}" for key, value in fields.items()), *rows, ""]).encode()


def kinemetrics_evt(
    counts: ArrayLike, bitmap: int = 0b111, sensor_type: int = 32, local_offset_h: int = 0
) -> bytes:
    """A column for each channel, at 100 Hz. The sensor of channel n gives n volts per g."""
    words = np.asarray(counts, ">i4", order="C")
    frames = words.reshape(-1, 10 * words.shape[1], 1).view(np.uint8)[..., 1:]
    second = 1_333_552_585  # since 1980

    def tagged(kind: int, structure: bytes, data: bytes = b"") -> bytes:
        sizes = (len(structure), len(data), 2500, sum(structure + data) & 0xFFFF)
        return struct.pack(">cBBBL4H", b"K", 1, 1, 9, kind, *sizes) + structure + data

    header = bytearray(2040)
    struct.pack_into(">3sBHH", header, 0, b"KMI", 9, 140, 2040)
    struct.pack_into(">3L", header, 556, second, second, len(frames))
    struct.pack_into(">HH5s", header, 588, 2500, words.shape[1], b"SIM")
    struct.pack_into(">h", header, 688, local_offset_h)
    for n in range(12):
        struct.pack_into(">hHHH", header, 712 + 76 * n + 16, 90, sensor_type, 0, 1)
        struct.pack_into(">ff", header, 712 + 76 * n + 32, 2.5, n + 1)
    parts = [tagged(1, bytes(header))]
    for n, frame in enumerate(frames):
        fields = (3, 9, 2500, 32 + frame.size, second + n // 10, bitmap, 100, 128, 0, n % 10 * 100)
        parts.append(tagged(2, struct.pack(">BBHHLHHBBH14x", *fields), frame.tobytes()))
    return b"".join(parts)


def sac(values: ArrayLike, byte_order: str = "little", **changes: Any) -> bytes:
    """Written by ObsPy."""
    from obspy.io.sac import SACTrace

    fields = {"knetwk": "XX", "kstnm": "SIM", "kcmpnm": "HNE", "delta": 0.01}
    fields |= {"nzyear": 2022, "nzjday": 94, "nzhour": 15, "nzmin": 16, "nzsec": 25}
    buffer = io.BytesIO()
    trace = SACTrace(data=np.asarray(values, np.float32), **(fields | changes))
    trace.write(buffer, byteorder=byte_order)
    return buffer.getvalue()


def miniseed_records(
    counts: ArrayLike,
    seed_id: str = "XX.SIM..HNE",
    version: int = 2,
    start: str = START,
    rate_hz: float = 100,
    record_bytes: int = 512,
) -> list[bytes]:
    """Steim-2, written by libmseed."""
    from pymseed import DataEncoding, MS3Record, nslc2sourceid

    record = MS3Record(record_bytes, DataEncoding.STEIM2)
    record.formatversion, record.samprate = version, rate_hz
    record.sourceid = nslc2sourceid(*seed_id.split("."))
    record.set_starttime_str(start)
    return list(record.generate(np.ascontiguousarray(counts, np.int32), "i"))


def station_xml(*channels: str) -> bytes:
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<FDSNStationXML xmlns="http://www.fdsn.org/xml/station/1" schemaVersion="1.2">'
        f'<Network code="XX"><Station code="SIM">{"".join(channels)}</Station></Network>'
        "</FDSNStationXML>"
    ).encode()


def xml_channel(
    counts_per_unit: float,
    unit: str = "M/S**2",
    code: str = "HNE",
    dates: str = 'startDate="2020-01-01T00:00:00"',
    dip_deg: float = 0,
) -> str:
    return (
        f'<Channel code="{code}" locationCode="" {dates}><Azimuth>75</Azimuth><Dip>{dip_deg}</Dip>'
        f"<Response><InstrumentSensitivity><Value>{counts_per_unit}</Value>"
        f"<InputUnits><Name>{unit}</Name></InputUnits><OutputUnits><Name>COUNTS</Name>"
        "</OutputUnits></InstrumentSensitivity></Response></Channel>"
    )


def zipped(members: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()
