"""An entry's changes in an engineer's words: "Thresholds, severe: 2.5 % → 3 %"."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

from shm_portal.audit.log import Change

UNSET = "not set"
_NAMES = {
    "damage_class": "class",
    "complete": "possible collapse",
    "slug": "short name",
    "timezone": "time zone",
    "rate_hz": "sample rate",
    "frequencies_hz": "natural frequencies",
    "directions": "direction",
    "members": "member",
    "changes": "dated change",
}
_UNITS = {"_m": " m", "_km": " km", "_hz": " Hz", "_s": " s", "_deg": "°"}
_FIELDS_KEPT = 4096
_Lines = list[tuple[str, str, str]]


class Line(NamedTuple):
    what: str
    before: str
    after: str


class _Field:
    """How one is worded. The history repeats a few fields, so each is worked out once."""

    def __init__(self, *path: str) -> None:
        self.path, self.what = path, _what(path)
        is_threshold = path[-2:-1] == ("thresholds",)
        self.unset = "the default" if is_threshold else UNSET
        self.is_share = is_threshold or path == ("tolerances", "gain")
        self.unit = next((unit for end, unit in _UNITS.items() if path[-1].endswith(end)), "")

    def words(self, value: Any) -> str:
        if isinstance(value, str):
            return value or self.unset
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, (int, float)):
            return f"{value * 100:.10g} %" if self.is_share else f"{value:.10g}{self.unit}"
        if not value:
            return self.unset
        return ", ".join(map(self.words, value)) if isinstance(value, list) else str(value)


_field = lru_cache(_FIELDS_KEPT)(_Field)


def lines(changes: Sequence[Change]) -> Iterator[Line]:
    """Figures are exact and in SI, as they were stored."""
    return (Line(*line) for change in changes for line in _lines([change]))


def text(changes: Sequence[Change]) -> str:
    """Their lines, one under another."""
    return "\n".join([f"{what}: {before} → {after}" for what, before, after in _lines(changes)])


def _lines(changes: Sequence[Change]) -> _Lines:
    found: _Lines = []
    for change in changes:
        before, after = change["before"], change["after"]
        is_table = isinstance(before, dict) or isinstance(after, dict)
        _add(found, _dotted(change["field"], is_table), before, after)
    return found


@lru_cache(_FIELDS_KEPT)
def _dotted(name: str, is_table: bool) -> _Field:
    """A channel's name may itself hold dots, as a SEED id does."""
    head, _, rest = name.partition(".")
    if head != "channels" or not rest:
        return _field(*name.split("."))
    return _field(head, rest) if is_table else _field(head, *rest.rsplit(".", 1))


def _add(found: _Lines, field: _Field, before: Any, after: Any) -> None:
    either = before or after
    if isinstance(either, dict):
        before, after = before or {}, after or {}
        for name in sorted({*before, *after}):  # each database keeps keys in another order
            _add(found, _field(*field.path, name), before.get(name), after.get(name))
    elif isinstance(either, list) and either and isinstance(either[0], dict):
        *within, last = field.path
        for number, pair in enumerate(zip_longest(before or [], after or []), 1):
            _add(found, _field(*within, f"{_name(last)} {number}"), *pair)
    else:
        old, new = field.unset if before is None else field.words(before), field.words(after)
        if old != new:
            found.append((field.what, old, new))


def _what(path: Sequence[str]) -> str:
    names = [_name(part) for part in path]
    if path[0] == "channels" and len(path) > 1:
        names[:2] = [f"channel {path[1]}"]
    words = ", ".join(names)
    return words[:1].upper() + words[1:]


def _name(field: str) -> str:
    bare = next((field.removesuffix(end) for end in _UNITS if field.endswith(end)), field)
    return _NAMES.get(field, bare.replace("_", " "))
