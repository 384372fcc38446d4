from typing import Any

from django.core.management.commands import flush
from django.db import connections, transaction

from shm_portal.audit import triggers


class Command(flush.Command):
    """Emptying the whole database, as tests do, is the one way in which the history goes."""

    def handle(self, **options: Any) -> None:
        connection = connections[options["database"]]
        with transaction.atomic(connection.alias):
            triggers.remove(connection)
            super().handle(**options)
            triggers.add(connection)
