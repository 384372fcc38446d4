"""Keeping a structure's outages up to date. Call each with the structure locked."""

from collections.abc import Sequence

from domain.outage import doubted_until, less
from domain.ticks import moment_of
from shm_portal.live.models import Outage
from shm_portal.structures.models import Structure


def note(structure: Structure, spans: Sequence[tuple[int, int]]) -> bool:
    """Returns whether the structure's state may have changed, as `fill` does."""
    moments = [(moment_of(first), moment_of(stop)) for first, stop in spans]
    rows = (
        Outage(structure=structure, start=start, end=end, doubted_until=doubted_until(start, end))
        for start, end in moments
    )
    return bool(Outage.objects.bulk_create(rows))


def fill(structure: Structure, first_tick: int, stop_tick: int) -> bool:
    """Late data has come for that span."""
    filled, is_over = (moment_of(first_tick), moment_of(stop_tick)), False
    for outage in structure.outages.filter(start__lt=filled[1], end__gt=filled[0]):
        left = less((outage.start, outage.end), [filled])
        outage.delete()
        Outage.objects.bulk_create(
            Outage(structure=structure, start=start, end=end, doubted_until=outage.doubted_until)
            for start, end in left
        )
        is_over |= not left
    return is_over
