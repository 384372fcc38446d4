"""Names and units as acquisition programs write them."""

from collections import Counter
from collections.abc import Sequence

from domain.trace import name_key
from domain.units import find_unit, holds_unit, is_foreign
from ingest.tables.header import heading

LONGEST_LABEL = 200
_NO_UNIT = {"", "-", "1", "?", "none", "n/a", "na", "unknown", "a.u.", "eu", "unitless", "si"}


def text(written: bytes) -> str:
    return written.decode(errors="replace")


def tidy(label: object) -> str:
    kept = str(label)[: 2 * LONGEST_LABEL].partition("\0")[0].encode(errors="replace").decode()
    return " ".join(kept.split())[:LONGEST_LABEL]


def unit(label: object) -> str | None:
    spelling = tidy(label or "")
    if spelling[:1] + spelling[-1:] in ("()", "[]"):
        spelling = spelling[1:-1]
    return None if spelling.casefold() in _NO_UNIT else spelling


def split_unit(label: str, stated: str | None = None) -> tuple[str, str | None]:
    """The name and the unit. A stated unit wins, so that "roof (N)" in g keeps its brackets."""
    parts = heading(label)
    own, other = find_unit(parts.unit), find_unit(stated or "")
    is_qualified = not stated and holds_unit(parts.unit)
    is_unit = parts.name and (parts.has_unit or is_foreign(parts.unit) or is_qualified)
    if not is_unit or (own and other and own.quantity != other.quantity):
        return label, stated
    return parts.name, stated or parts.unit


def told_apart(paths: Sequence[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Each path's shortest ending that no other shares, as a name; then its other spellings."""
    endings = [["/".join(path[-n:]) for n in range(1, len(path) + 1)] for path in paths]
    uses = Counter(name_key(ending) for own in endings for ending in own)
    named = []
    for place, own in enumerate(endings, 1):
        name = next((e for e in own if uses[name_key(e)] == 1), f"{own[-1]} #{place}")
        named.append(tuple(dict.fromkeys((name, own[-1], own[0]))))
    return named
