"""Channels of a record as the mapping sees them: all but their values."""

from datetime import UTC, datetime

import numpy as np

from domain.mapping import Mapping, mapped
from domain.sightings import Past, Sighting
from domain.suggestions import suggest
from domain.trace import Header, Trace

NOW = datetime(2024, 6, 1, 12, tzinfo=UTC)


def trace(name, start=NOW, **facts):
    header = Header(**{n: facts.pop(n) for n in list(facts) if n in Header.__annotations__})
    return Trace(name, np.empty(0), 100.0, start=start, header=header, **facts)


def year(number):
    return NOW.replace(year=number)


def record(moment, *traces, **facts):
    """An assessed record's sightings. Give each trace, or its name."""
    held = [trace(t, moment) if isinstance(t, str) else t for t in traces]
    return [Sighting(moment, t, moment, **facts) for t in held]


def found_in(structure, *traces, past=()):
    return suggest(structure, traces, Past(NOW, past))


def confirmed(structure, traces, past=(), **mapping):
    return mapped(
        structure, found_in(structure, *traces, past=past), Mapping(**mapping), Past(NOW, past)
    )
