import pytest

from shm_portal.triage import queries
from shm_portal.triage.actions import save_structure
from tests.support.shaking import building


@pytest.fixture
def state(structure):
    """Call it for the structure's state as a page or the API would read it now."""
    return lambda: queries.structures(structure.agency).get(pk=structure.pk).state


@pytest.fixture
def assessed(send, run_jobs, measurements_only):
    """Like `send`, but the record has been through the worker."""

    def assessed(content, **options):
        record = send(content, **options)
        run_jobs()
        record.refresh_from_db()
        return record

    return assessed


@pytest.fixture
def edit(structure):
    """Saves changes to the structure's description."""
    return lambda **changes: save_structure(structure.agency, building(**changes), structure)
