import pytest

from shm_portal.drills import actions
from shm_portal.drills.scenario import Scenario
from shm_portal.triage.actions import save_structure
from tests.support.shaking import building


@pytest.fixture
def town(owner, measurements_only):
    """Four buildings, about 6 km apart from south to north."""
    described = (building(f"block-{n}", latitude=34 + n / 20, longitude=-118) for n in range(4))
    return [save_structure(owner.agency, each, user=owner) for each in described]


@pytest.fixture
def start(owner):
    def start(**chosen):
        scenario = Scenario(**{"seed": 1, "silent_share": 0} | chosen)
        return actions.start(owner.agency, scenario, owner)

    return start


@pytest.fixture
def play(run_jobs, django_capture_on_commit_callbacks):
    """The first round simulates, and the second assesses."""

    def play():
        with django_capture_on_commit_callbacks(execute=True):
            run_jobs()
            run_jobs()

    return play
