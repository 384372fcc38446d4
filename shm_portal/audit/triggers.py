"""What keeps the history append-only against plain SQL.

SQLite drops triggers when a migration rebuilds their table, so such a one must add them anew.
"""

from django.db.backends.base.base import BaseDatabaseWrapper

_REFUSAL = "'The history is only ever added to.'"
_SQLITE_EVENTS = {
    "audit_no_update": "UPDATE ON audit_entry",
    "audit_no_delete": "DELETE ON audit_entry",
    # INSERT OR REPLACE fires neither of those.
    "audit_no_replace": "INSERT ON audit_entry WHEN NEW.id IN (SELECT id FROM audit_entry)",
}
_ADD = {
    "postgresql": [
        "CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$BEGIN RAISE integrity_constraint_violation USING MESSAGE = {_REFUSAL}; END$$",
        "CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_entry "
        "FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse()",
    ],
    "sqlite": [
        f"CREATE TRIGGER {name} BEFORE {event} BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
        for name, event in _SQLITE_EVENTS.items()
    ],
}
_REMOVE = {
    "postgresql": ["DROP FUNCTION audit_refuse CASCADE"],
    "sqlite": [f"DROP TRIGGER {name}" for name in _SQLITE_EVENTS],
}


def add(connection: BaseDatabaseWrapper) -> None:
    _run(connection, _ADD)


def remove(connection: BaseDatabaseWrapper) -> None:
    _run(connection, _REMOVE)


def _run(connection: BaseDatabaseWrapper, statements: dict[str, list[str]]) -> None:
    with connection.cursor() as cursor:
        for statement in statements[connection.vendor]:
            cursor.execute(statement)
