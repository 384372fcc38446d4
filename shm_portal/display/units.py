"""The reader's system of units. Like Django's time zone, it is set for the request in hand."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from django.db.models import TextChoices


class System(TextChoices):
    SI = "si", "SI (m, mm, km)"
    US = "us", "US customary (ft, in, mi)"


class Unit(NamedTuple):
    symbol: str
    words: str
    size_m: float

    def from_m(self, length_m: float) -> float:
        return length_m / self.size_m

    def to_m(self, length: float) -> float:
        return length * self.size_m


METRE, FOOT = Unit("m", "metres", 1), Unit("ft", "feet", 0.3048)
MILLIMETRE, INCH = Unit("mm", "millimetres", 0.001), Unit("in", "inches", 0.0254)
KILOMETRE, MILE = Unit("km", "kilometres", 1000), Unit("mi", "miles", 1609.344)

_system = ContextVar("system", default=System.SI)


@contextmanager
def shown_in(system: str) -> Iterator[None]:
    before = _system.set(System(system))
    try:
        yield
    finally:
        _system.reset(before)


def current() -> System:
    return _system.get()


def length() -> Unit:
    """For heights and spans."""
    return FOOT if current() == System.US else METRE


def small_length() -> Unit:
    """For displacements."""
    return INCH if current() == System.US else MILLIMETRE


def distance() -> Unit:
    return MILE if current() == System.US else KILOMETRE
