import pytest

from shm_portal.triage import actions
from tests.support.shaking import building


@pytest.fixture
def structure(owner):
    """With the frequency that training needs."""
    return actions.save_structure(owner.agency, building(frequencies_hz=[1.0]), user=owner)


@pytest.fixture
def edit(structure):
    def edit(**changes):
        described = building(**{"frequencies_hz": [1.0]} | changes)
        actions.save_structure(structure.agency, described, structure)
        structure.refresh_from_db()

    return edit
