"""Keeping a long table's rows to those of one agency's structures."""

from typing import Any

from django.db.models import BooleanField, F, Func
from django.db.models.lookups import Exact

from shm_portal.agencies.models import Agency


class OfAgency(Func):
    """A filter on the agency of the structure at `path`.

    SQLite takes any equality to be rare, and so would gather and sort all of the agency's rows for
    each page of a list. Told that it is `likely`, it walks the index of the list's order.
    """

    template = "%(expressions)s"
    output_field = BooleanField()

    def __init__(self, agency: Agency, path: str = "structure") -> None:
        super().__init__(Exact(F(f"{path}__agency"), agency.pk))

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="likely(%(expressions)s)", **context)
