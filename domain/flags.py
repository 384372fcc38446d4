"""Quality flags: the words that complete "Channel X ...", and what each does to a verdict."""

from dataclasses import dataclass
from enum import StrEnum


class Effect(StrEnum):
    LEFT_OUT = "The channel is left out, and the verdict cannot be “no damage”."
    DOUBT = "The channel is used, and the verdict cannot be “no damage”."
    HOLE = "These samples count as absent. Beside strong shaking, that rules out “no damage”."
    NO_FLOOR = "The verdict stands, but drift between loggers sets no measured floor."
    NOT_GRADED = "It sets no floor. A lasting change past its limit rules out “no damage”."
    HARMLESS = "The verdict is not affected."


@dataclass(frozen=True)
class Flag:
    words: str
    effect: Effect


FLAGS = {
    "missing": Flag("is missing from the record", Effect.LEFT_OUT),
    "dead": Flag("shows no motion", Effect.LEFT_OUT),
    "copy": Flag("is a copy of another channel", Effect.LEFT_OUT),
    "implausible": Flag("is implausibly large, so its unit may be wrong", Effect.LEFT_OUT),
    "reversed": Flag(
        "moves against the other levels, so its azimuth or polarity may be reversed",
        Effect.LEFT_OUT,
    ),
    "gain": Flag(
        "disagrees with the other levels, so a gain, unit or clock may be wrong", Effect.LEFT_OUT
    ),
    "scale": Flag(
        "is out of all proportion to the shaking, so its unit or gain may be wrong", Effect.LEFT_OUT
    ),
    "low_rate": Flag("is sampled too slowly", Effect.LEFT_OUT),
    "wrong_quantity": Flag("does not hold the quantity that it should", Effect.LEFT_OUT),
    "clock": Flag("is out of time with the other channels", Effect.LEFT_OUT),
    "upright": Flag("seems vertical, as it reads gravity or its file says so", Effect.DOUBT),
    "clipped": Flag("is clipped", Effect.DOUBT),
    "dropout": Flag("stops responding during the shaking", Effect.DOUBT),
    "jump": Flag("jumps, as if part of the record were cut out", Effect.DOUBT),
    "tilt": Flag("has a step in its baseline, as from a tilt of over half a degree", Effect.DOUBT),
    "truncated": Flag("comes from a file that was cut short", Effect.DOUBT),
    "step": Flag("steps to a new level, as a gauge does that slips or debonds", Effect.DOUBT),
    "no_level": Flag("has no steady level before the shaking", Effect.DOUBT),
    "short": Flag("ends before the shaking does", Effect.DOUBT),
    "gap": Flag("has a gap", Effect.HOLE),
    "flat": Flag("has a flat line", Effect.HOLE),
    "overlap": Flag("has two different readings for the same time", Effect.HOLE),
    "spike": Flag("has spikes", Effect.HOLE),
    "aligned": Flag("was moved in time to match the other channels", Effect.NO_FLOOR),
    "slow": Flag("is sampled too slowly to follow the shaking", Effect.NOT_GRADED),
    "duplicate": Flag("had samples twice, which were kept once", Effect.HARMLESS),
    "averaged": Flag("had slow readings that share a time, which were averaged", Effect.HARMLESS),
    "standard_time": Flag("keeps no summer time, and was read as standard time", Effect.HARMLESS),
    "jitter": Flag("was sampled at uneven times, and was put on even ones", Effect.HARMLESS),
    "gravity": Flag("has gravity left in", Effect.HARMLESS),
}


# These are known from a record's files or clocks, and cannot be found again in a trace's samples.
CARRIED = frozenset(
    {"truncated", "overlap", "duplicate", "averaged", "standard_time", "jitter", "clock", "aligned"}
)


def with_effect(*effects: Effect) -> frozenset[str]:
    return frozenset(name for name, flag in FLAGS.items() if flag.effect in effects)
