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
    size_m: float

    def from_m(self, length_m: float) -> float:
        return length_m / self.size_m

    def to_m(self, length: float) -> float:
        return length * self.size_m


METRE, FOOT = Unit("m", 1), Unit("ft", 0.3048)
MILLIMETRE, INCH = Unit("mm", 0.001), Unit("in", 0.0254)
KILOMETRE, MILE = Unit("km", 1000), Unit("mi", 1609.344)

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


def of_samples(si_symbol: str) -> Unit:
    """For a signal, whose unit may hold no length at all."""
    if current() == System.US and si_symbol in ("m", "m/s", "m/s2"):
        return Unit(INCH.symbol + si_symbol[1:], INCH.size_m)
    return Unit(si_symbol, 1)


def distance() -> Unit:
    return MILE if current() == System.US else KILOMETRE
