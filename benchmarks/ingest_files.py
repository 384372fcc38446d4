"""Files in the strong-motion formats, made from given values, for benchmarks and tests."""

import io
import zipfile
from collections.abc import Iterable, Mapping, Sequence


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
        "Station No. 00001   40.000N, 124.000W",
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
        *(first_line, "*", "SIM", "     1989  10  18    0004 Simulated earthquake", *"*" * 7),
        *fixed_lines(integers, "10d", 8),
        *fixed_lines([1.7e38, rate_hz, *[1.7e38] * 48], "15.7E", 5),
        "|simulated",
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


def zipped(members: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()
