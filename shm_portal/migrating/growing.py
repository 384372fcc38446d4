"""Applies migrations with Django's own statements, in a fraction of its time.

After each operation, Django builds anew every model that is related to the changed one, which
here is all of them. An operation that only adds needs just its own.
"""

from collections.abc import Iterable

from django.db import connection, migrations
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState

_ADDING = (
    migrations.CreateModel,
    migrations.AddField,
    migrations.AddIndex,
    migrations.AddConstraint,
    migrations.RunPython,  # which itself has every model built afresh
)


class _State(ProjectState):
    only_adds = False

    def reload_model(self, app_label: str, model_name: str, delay: bool = False) -> None:
        if not (self.only_adds and "apps" in vars(self)):
            return super().reload_model(app_label, model_name, delay)
        self.is_delayed = True
        stale = {(app_label, model_name)}
        if old := self.apps.all_models[app_label].get(model_name):
            links = (field.remote_field.through for field in old._meta.local_many_to_many)
            stale |= {(link._meta.app_label, str(link._meta.model_name)) for link in links if link}
        self._reload(stale)  # type: ignore[attr-defined]


def apply(done: Iterable[migrations.Migration], due: Iterable[migrations.Migration]) -> None:
    """Both in the order of Django's plan."""
    executor, state = MigrationExecutor(connection), _State()
    executor.recorder.ensure_schema()
    for migration in done:
        migration.mutate_state(state, preserve=False)
    for migration in due:
        only_adds = all(isinstance(operation, _ADDING) for operation in migration.operations)
        if state.only_adds and not only_adds:
            state.clear_delayed_apps_cache()
        state.only_adds = only_adds
        _ = state.apps  # built once, and not for each copy of the state
        executor.apply_migration(state, migration)
