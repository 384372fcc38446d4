"""One clock for every stream: tick n is n / 100 s after the Unix epoch."""

from datetime import UTC, datetime, timedelta

RATE_HZ = 100
TICK = timedelta(seconds=1 / RATE_HZ)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def tick_at(moment: datetime) -> int:
    """The last tick that is not after it."""
    return (moment - EPOCH) // TICK


def moment_of(tick: int) -> datetime:
    return EPOCH + int(tick) * TICK
