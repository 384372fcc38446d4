"""How much one record may hold. The values keep a worker under 1 GB."""

from collections.abc import Iterable, Iterator, Sequence

from domain.errors import InputError
from domain.trace import Trace
from ingest.source import SourceFile

MAX_FILE_BYTES = 100_000_000
MAX_RECORD_BYTES = 100_000_000
MAX_UNZIPPED_BYTES = 100_000_000
MAX_FILES = 1_000
MAX_CHANNELS = 500
MAX_SAMPLES = 10_000_000
MAX_TABLE_LINES = 1_000_000
MIN_RATE_HZ = 1e-7
MAX_RATE_HZ = 50_000.0

_TRIM = "send only the part around the earthquake"


def check_files(files: Sequence[SourceFile]) -> None:
    if not files:
        raise InputError("record", "has no files")
    check_file_count(files[-1].name, len(files))
    total_bytes = 0
    for file in files:
        total_bytes += len(file.content)
        if len(file.content) > MAX_FILE_BYTES:
            raise InputError(file.name, f"is larger than the limit of {_mb(MAX_FILE_BYTES)}")
        if total_bytes > MAX_RECORD_BYTES:
            raise InputError(file.name, f"takes the record past {_mb(MAX_RECORD_BYTES)}")


def check_file_count(source: str, count: int) -> None:
    if count > MAX_FILES:
        raise InputError(source, f"takes the record past the limit of {MAX_FILES:,} files")


def check_unzipped(source: str, total_bytes: int) -> None:
    if total_bytes > MAX_UNZIPPED_BYTES:
        raise InputError(source, f"unzips to more than the limit of {_mb(MAX_UNZIPPED_BYTES)}")


def check_size(source: str, channels: int, samples: float) -> None:
    if channels > MAX_CHANNELS:
        raise InputError(source, f"takes the record past the limit of {MAX_CHANNELS} channels")
    if samples > MAX_SAMPLES:
        raise InputError(
            source,
            f"takes the record past the limit of {MAX_SAMPLES:,} samples in all; {_TRIM}",
        )


def check_table_lines(source: str, count: int) -> None:
    if count > MAX_TABLE_LINES:
        raise InputError(source, f"is longer than the limit of {MAX_TABLE_LINES:,} rows; {_TRIM}")


def check_rate(source: str, rate_hz: float) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(
            source,
            f"a sample rate of {rate_hz:g} Hz is not plausible; "
            f"it must be above 0 and at most {MAX_RATE_HZ:,.0f} Hz",
        )


def within_size(traces: Iterable[Trace]) -> Iterator[Trace]:
    """Passes traces on, and refuses as soon as they are too many, before the rest is read."""
    samples = 0
    for channels, trace in enumerate(traces, 1):
        samples += len(trace.values)
        check_size(trace.source, channels, samples)
        check_rate(trace.source, trace.rate_hz)
        yield trace


def _mb(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:g} MB"
