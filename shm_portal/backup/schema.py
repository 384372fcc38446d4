"""The tables as they were after a given set of migrations."""

from dataclasses import dataclass

from django.db import connection, models

from domain.errors import InputError
from shm_portal import migrating

# A stolen backup shall log nobody in, and a heartbeat is of processes that are gone.
LEFT_OUT = ("django_session", "health_heartbeat")


@dataclass(frozen=True)
class Table:
    model: type[models.Model]
    name: str
    columns: dict[str, str]  # the kind of each, as `cells.CODECS` names it

    @property
    def serial(self) -> str | None:
        """The column that the database numbers."""
        key = self.model._meta.pk
        return key.column if isinstance(key, models.AutoField) else None


def tables_after(migrations: migrating.Migrations) -> dict[str, Table]:
    every = migrating.state_after(migrations).apps.get_models(True)
    found = (model for model in every if not model._meta.proxy)
    return {
        model._meta.db_table: Table(
            model,
            model._meta.db_table,
            {str(field.column): _kind(field) for field in model._meta.local_concrete_fields},
        )
        for model in found
    }


def holds_data() -> bool:
    """Everything that people store belongs to an agency."""
    if "agencies_agency" not in connection.introspection.table_names():
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM agencies_agency LIMIT 1")
        return cursor.fetchone() is not None


def require_data() -> None:
    """Or a command that lacks the portal's settings would find all well in an empty database."""
    if not holds_data():
        raise InputError("the database", "it holds no data; are the portal's settings in force?")


def _kind(field: models.Field) -> str:
    if isinstance(field, models.ForeignKey):
        return _kind(field.target_field)
    return field.get_internal_type()
