"""What a structure's strain gauges and displacement sensors will be able to tell."""

from collections.abc import Iterator, Mapping

from domain.channel import Channel
from domain.errors import listed
from domain.readiness import Check, Standing
from domain.resting import ChannelAtRest
from domain.structure import LIMIT_FIELDS, Structure
from inference.evidence.alignment import LOWEST_GAUGE_RATE_HZ, follows_shaking
from inference.evidence.gauges import per_si_unit, smallest_limit


def is_needed_gauge(channel: Channel, at_rest: ChannelAtRest | None) -> bool:
    rate_hz = (at_rest and at_rest.rate_hz) or channel.rate_hz
    return channel.is_gauge and (rate_hz is None or follows_shaking(rate_hz))


def gauge_checks(
    structure: Structure, at_rest: Mapping[str, ChannelAtRest], modelled: bool
) -> Iterator[Check]:
    def limited(words: str, fix: str, topic: str = "gauges") -> Check:
        return Check(topic=topic, standing=Standing.LIMITED, words=words, fix=fix)

    channels = structure.channels
    graded = [c for c in channels if is_needed_gauge(c, at_rest.get(c.name))]
    if graded:
        words = f"The readings of {listed([c.name for c in graded])} set floors under the class."
        yield Check(topic="gauges", standing=Standing.READY, words=words)
    if names := [c.name for c in channels if c.quantity == "strain" and not c.is_gauge]:
        yield limited(f"Strain at {listed(names)} is not assessed.", "Give the yield strain.")
    if names := [c.name for c in channels if c.is_gauge and c not in graded]:
        yield limited(
            f"The readings of {listed(names)} are too far apart to follow shaking or set a floor.",
            f"Record at {LOWEST_GAUGE_RATE_HZ:g} Hz or more.",
        )
    if names := [c.name for c in graded if _is_noisy(structure, c, at_rest.get(c.name))]:
        yield limited(
            f"At rest, {listed(names)} varied by as much as minor damage would show.",
            "Check the unit and gain, or fit a quieter sensor.",
        )
    if structure.kind != "timber-hall":
        return
    kinds = {"strain": "strain gauge", "displacement": "displacement sensor"}
    if lacking := [words for q, words in kinds.items() if all(c.quantity != q for c in graded)]:
        then = "The model estimates it." if modelled else "Only faint shaking can be cleared."
        yield limited(
            f"A hall is graded on what a {' and a '.join(lacking)} would read. {then}",
            "Add them at the joints and columns that sway most.",
        )
    if not all(map(structure.own_limits, LIMIT_FIELDS)):
        yield limited(
            "Its strain, residual or frequency limits are those published for one hall.",
            "Confirm them, or give its own, where the structure is edited.",
            topic="limits",
        )


def _is_noisy(structure: Structure, channel: Channel, at_rest: ChannelAtRest | None) -> bool:
    noise = (at_rest and at_rest.noise_rms) or 0.0
    return noise * per_si_unit(channel) > smallest_limit(structure, channel)
