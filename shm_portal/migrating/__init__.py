"""Which migrations a database has had, and moving it to a given set of them."""

from collections.abc import Collection

from django.core.management import call_command
from django.db import connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState

from shm_portal.migrating import growing

Migrations = Collection[tuple[str, str]]


def applied() -> set[tuple[str, str]]:
    return set(MigrationRecorder(connection).applied_migrations())


def known() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.nodes)


def unknown(migrations: Migrations) -> list[str]:
    return sorted(".".join(key) for key in set(migrations) - known())


def state_after(migrations: Migrations) -> ProjectState:
    state = ProjectState()
    for migration in _in_order(MigrationExecutor(connection)):
        if (migration.app_label, migration.name) in migrations:
            migration.mutate_state(state, preserve=False)
    return state


def migrate_to(wanted: Migrations) -> None:
    """Backwards too, since an empty database may have been migrated already."""
    now, wanted = applied(), set(wanted)
    if now == wanted:
        return
    executor = MigrationExecutor(connection)
    plan = _in_order(executor)

    def among(keys: Migrations) -> list[Migration]:
        return [migration for migration in plan if (migration.app_label, migration.name) in keys]

    if later := among(now - wanted):
        executor.migrate([], [(migration, True) for migration in reversed(later)])
    if due := among(wanted - now):
        growing.apply(among(now & wanted), due)


def migrate() -> None:
    """To this version. Django's command then adds the content types and permissions."""
    if not known() <= (now := applied()):
        migrate_to(known() | now)
        call_command("migrate", verbosity=0, skip_checks=True)


def _in_order(executor: MigrationExecutor) -> list[Migration]:
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
    return [migration for migration, _ in plan]
