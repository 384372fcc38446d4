"""What each family of weights reads of a structure's own channels."""

from collections.abc import Sequence

from domain.channel import Channel
from inference.evidence.axis import AxisEvidence
from inference.hybrid.explain import hall_sources, sources
from inference.hybrid.families import HALL, HYBRID, Family

INPUTS = {HYBRID.name: sources.INPUTS, HALL.name: hall_sources.INPUTS}


def channels_read(family: Family, axis: AxisEvidence, recorded: Sequence[Channel]) -> set[str]:
    """A gauge that the family does not read may set the floor, but has no say in its answer."""
    others = [gauge.channel for gauge in axis.gauges]
    others += [c for c in recorded if c.quantity in ("temperature", "humidity")]
    read = (channel.name for channel in others if channel.quantity in family.liquid_inputs)
    return {*sources.names_of(axis.sensors), *read}
