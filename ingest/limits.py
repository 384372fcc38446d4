"""How much one record may hold. Within these, a worker stays under 1.5 GB."""

from collections.abc import Sequence

from domain.errors import InputError

MAX_RECORD_BYTES = 2 << 30  # one file, or all of a record's files
MAX_UNZIPPED_BYTES = 4 << 30
MAX_WHOLE_BYTES = 200 << 20  # for a format that cannot be read piece by piece
MAX_EXPANSION = 200  # of a compressed file, once it passes MAX_WHOLE_BYTES
MAX_FILES = 1_000
MAX_CHANNELS = 1_000
MAX_CHANNEL_SAMPLES = 20_000_000
MAX_SAMPLES = 600_000_000
MIN_RATE_HZ = 1e-8
MAX_RATE_HZ = 1_000_000.0

_SPLIT = "send it in shorter parts"


def check_files(names: Sequence[str], sizes_bytes: Sequence[int]) -> None:
    if not names:
        raise InputError("record", "has no files")
    check_file_count(names[-1], len(names))
    total_bytes = 0
    for name, size_bytes in zip(names, sizes_bytes, strict=True):
        total_bytes += size_bytes
        if total_bytes > MAX_RECORD_BYTES:
            fault = "is larger than" if size_bytes > MAX_RECORD_BYTES else "takes the record past"
            raise InputError(name, f"{fault} the limit of {size(MAX_RECORD_BYTES)}; {_SPLIT}")


def check_file_count(source: str, count: int) -> None:
    if count > MAX_FILES:
        raise InputError(source, f"takes the record past the limit of {MAX_FILES:,} files")


def check_whole(source: str, size_bytes: int) -> None:
    if size_bytes > MAX_WHOLE_BYTES:
        raise InputError(
            source, f"is larger than this format's limit of {size(MAX_WHOLE_BYTES)}; {_SPLIT}"
        )


def check_unzipped(source: str, total_bytes: int, zipped_bytes: int) -> None:
    limit_bytes = min(max(MAX_EXPANSION * zipped_bytes, MAX_WHOLE_BYTES), MAX_UNZIPPED_BYTES)
    if total_bytes > limit_bytes:
        raise InputError(source, f"unzips to more than the limit of {size(limit_bytes)}")


def check_size(source: str, channels: int, samples_each: float) -> None:
    """Readers call this on what a header promises, before they make room for it."""
    if channels > MAX_CHANNELS:
        raise InputError(source, f"takes the record past the limit of {MAX_CHANNELS:,} channels")
    if samples_each > MAX_CHANNEL_SAMPLES:
        raise InputError(
            source,
            f"takes a channel past the limit of {MAX_CHANNEL_SAMPLES:,} samples, "
            f"counting gaps; {_SPLIT}",
        )
    check_samples(source, channels * samples_each)


def check_samples(source: str, samples: float) -> None:
    if samples > MAX_SAMPLES:
        raise InputError(
            source, f"takes the record past the limit of {MAX_SAMPLES:,} samples in all; {_SPLIT}"
        )


def check_rate(source: str, rate_hz: float) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(
            source,
            f"a sample rate of {rate_hz:g} Hz is not plausible; "
            f"it must be above 0 and at most {MAX_RATE_HZ:,.0f} Hz",
        )


def size(size_bytes: int) -> str:
    shift, unit = (30, "GB") if size_bytes >= 1 << 30 else (20, "MB")
    return f"{size_bytes / (1 << shift):.3g} {unit}"
