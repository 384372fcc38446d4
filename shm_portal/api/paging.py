"""Three ways to find the next page, none of which counts the rows.

Each takes the place that it gave with the page before, and gives the rows and the next place.
A place travels in a signed cursor, so that it needs no checking when it comes back.
"""

import base64
import zlib
from collections.abc import Sequence
from datetime import date
from typing import Any
from uuid import UUID

import numpy as np
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce

from shm_portal.api.errors import Conflict

Page = tuple[list[Any], Any]


def by_key(rows: QuerySet[Any], order: Sequence[str], after: Any, size: int) -> Page:
    """The rows that follow the last one's values of `order`. Nulls come last."""
    order = order or [str(name) for name in rows.query.order_by or rows.model._meta.ordering]
    columns = rows.model._meta.concrete_fields
    if not {"pk", "id", "slug"} & {name.lstrip("-") for name in order} and not rows.query.group_by:
        order = [*order, "pk"]  # or rows that tie would be skipped
    # An index cannot serve NULLS LAST or a test for null, so both are kept to where one may be.
    never_null = {"pk"} | {n for c in columns if not c.null for n in (c.name, c.attname)}
    keys = [
        (f"page_key_{number}", name.startswith("-"), name.lstrip("-") not in never_null)
        for number, name in enumerate(order)
    ]
    rows = rows.annotate(**{key[0]: F(n.lstrip("-")) for key, n in zip(keys, order, strict=True)})
    if after:
        rows = rows.filter(_beyond(keys, after))
    sorting = [
        (F(key).desc if descends else F(key).asc)(nulls_last=nullable or None)
        for key, descends, nullable in keys
    ]
    found = list(rows.order_by(*sorting)[: size + 1])
    if len(found) <= size:
        return found, None
    last = found[size - 1]
    values = last if isinstance(last, dict) else vars(last)
    return found[:size], [_plain(values[key]) for key, _, _ in keys]


def latest_first(rows: QuerySet[Any], field: str, is_one_period: bool) -> QuerySet[Any]:
    """Rows of one period, such as an earthquake's, are found first and then sorted.

    PostgreSQL would walk the field's index through all that came later, unless the field is hidden.
    """
    if not is_one_period:
        return rows.order_by(f"-{field}", "id")
    return rows.annotate(sorted_at=Coalesce(field, field)).order_by("-sorted_at", "id")


def _beyond(keys: list[tuple[str, bool, bool]], values: list[Any]) -> Q:
    beyond = Q(pk__in=[])
    for (key, descends, nullable), value in reversed(list(zip(keys, values, strict=True))):
        null = Q(**{f"{key}__isnull": True})
        if value is None:
            beyond &= null
            continue
        past = f"{key}__{'lt' if descends else 'gt'}"
        # Not `past or (equal and beyond)`: this way the first column bounds a scan of its index.
        beyond = Q(**{f"{past}e": value}) & (Q(**{past: value}) | beyond)
        if nullable:
            beyond |= null
    return beyond


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, date | UUID) else value


def by_position(rows: Sequence[Any], start: int | None, size: int) -> Page:
    """For a list in memory that does not change."""
    start = start or 0
    return list(rows[start : start + size]), start + size if start + size < len(rows) else None


def by_rank(rows: QuerySet[Any], among: QuerySet[Any], seen: Any, size: int) -> Page:
    """The first of `rows`, in their order of this moment, that no earlier page has given.

    A key would lose a structure that turns severe, since it then sorts before the key. So the place
    is one bit for each of `among`, which holds all of `rows` and only ever grows.
    """
    ranked = list(rows.values_list("pk", flat=True))
    if not seen and len(ranked) <= size:
        return _loaded(rows, ranked), None
    every = np.array(among.order_by("pk").values_list("pk", flat=True), dtype=np.int64)
    given: set[int] = set()
    if seen:
        count, newest, packed = seen
        if count > len(every) or every[count - 1] != newest:
            raise Conflict("The list has changed: ask for its first page again.", "stale_cursor")
        bits = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8)
        given = set(every[np.unpackbits(bits).nonzero()].tolist())
    left = [pk for pk in ranked if pk not in given]
    if len(left) <= size:
        return _loaded(rows, left), None
    bits = np.packbits(np.isin(every, [*given, *left[:size]]))
    packed = base64.b64encode(zlib.compress(bits.tobytes())).decode()
    return _loaded(rows, left[:size]), [len(every), int(every[-1]), packed]


def _loaded(rows: QuerySet[Any], pks: list[int]) -> list[Any]:
    return list(rows.filter(pk__in=pks))
