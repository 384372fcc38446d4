"""From frequency series and a record to the evidence, the state and its alert."""

from datetime import timedelta
from io import BytesIO

import numpy as np
import pytest
from django.utils import timezone
from pypdf import PdfReader

from domain.hourly import Hourly, hour_at
from domain.inspection import RepairReport
from domain.lasting import limit_of
from shm_portal.alerts import courier
from shm_portal.alerts.models import Alert
from shm_portal.assessments.models import Assessment, LastingChange
from shm_portal.everyday import evidence
from shm_portal.jobs.models import Queue
from shm_portal.jobs.runner import run_next
from shm_portal.series import writing
from shm_portal.triage import actions, repairing
from tests.support.alerting import subscribe
from tests.support.inspecting import progress_of, signed
from tests.support.shaking import MODERATE, QUIET, building, record_csv

__all__ = ["subscribe"]
SHOCK = timezone.now().replace(minute=10, second=0, microsecond=0) - timedelta(days=10)


@pytest.fixture
def measure(structure):
    """Gives it a frequency from 10 days before the shock to 9 days after."""

    def measure(share):
        rng, hours = np.random.default_rng(0), np.arange(-240, 216)
        degrees = 15 + 5 * np.sin(hours / 4) + 3 * np.sin(hours / 30)
        hz = (2 - 0.004 * degrees + rng.normal(0, 0.004, len(hours))) * (1 + share * (hours >= 0))
        names, kinds = ("<f1>", "air"), ("frequency", "temperature")
        writing.write(
            structure, Hourly(hour_at(SHOCK) - 240, names, kinds, np.array([hz, degrees]))
        )
        evidence.catch_up(structure)

    return measure


def test_a_drop_that_stays_down_greys_the_structure_and_is_shown_everywhere(
    assessed, measure, state, subscribe, mailoutbox, client, owner, api
):
    subscribe()
    record = assessed(record_csv(QUIET, start=SHOCK))
    assessment = Assessment.objects.get()
    measure(-0.02)
    assert state().damage_class == "none"

    for share in (-0.08, -0.09):
        measure(share)
        courier.tick()
    assert (state().damage_class, state().basis) == ("unknown", "frequency")
    assert "<f1> has stayed down" in state().reason and "−9.0" in state().reason
    assert [message.subject for message in mailoutbox] == ["Frequency stays down: Town hall"]
    assert Assessment.objects.get().result == assessment.result

    body = api.get(f"/api/v1/records/{record.pk}/").json()["assessment"]
    [change] = body["lasting_change"]["frequencies"]
    assert body["damage_class"] == "none" and change["low"] < -0.09 < change["high"]
    client.force_login(owner)
    page = client.get(f"/assessments/{assessment.pk}/").text
    assert "Stays down" in page and "&lt;f1&gt;" in page and "<f1>" not in page
    report = PdfReader(BytesIO(client.get(f"/assessments/{assessment.pk}/report.pdf").content))
    assert "Stays down" in report.pages[0].extract_text()

    measure(0)  # the readings were corrected
    assert state().damage_class == "none" and Alert.objects.get().ended_at


def test_it_follows_a_new_assessment_at_once_and_goes_with_its_record(
    assessed, measure, state, edit, owner, structure
):
    record = assessed(record_csv(QUIET, start=SHOCK))
    measure(-0.08)
    edit(thresholds={"minor": 0.004, "moderate": 0.007, "severe": 0.015})
    run_next(Queue.VERDICT)
    current = Assessment.objects.get(superseded=False)
    assert Assessment.objects.count() == 2 and current.lasting_change().deciding
    assert (state().basis, state().deciding_assessment) == ("frequency", current)
    assert Alert.objects.get().ended_at is None

    actions.withdraw(record, owner)
    assert not state().softened
    evidence.catch_up(structure)
    assert not LastingChange.objects.exists()


def test_only_an_inspection_that_could_know_of_it_settles_it(assessed, measure, state, structure):
    assessed(record_csv(QUIET, start=SHOCK))
    signed(structure, "none", seen_at=SHOCK + timedelta(hours=5))
    measure(-0.08)
    assert state().damage_class == "unknown" and not state().reopened
    assert (progress_of(structure).placard, progress_of(structure).status) == ("", "reopened")
    signed(structure, "none")
    measure(-0.09)
    assert state().damage_class == "none" and Alert.objects.get().ended_at


def test_it_never_lowers_a_class_and_a_repair_ends_the_comparison(
    assessed, measure, state, structure, owner
):
    assessed(record_csv(MODERATE, start=SHOCK))
    measure(-0.08)
    assert (state().damage_class, state().softened) == ("moderate", True)
    assert not Alert.objects.get(basis="frequency").wakes

    repaired_at = SHOCK + timedelta(days=5)
    report = RepairReport(repaired_at=repaired_at, description="Braced.", damage_class="none")
    repairing.record_repair(structure, report, owner)
    evidence.catch_up(structure)
    assert state().damage_class == "none"
    assert Assessment.objects.get().lasting_change().deciding.until < repaired_at


def test_nothing_new_is_not_compared_again(assessed, measure, structure, monkeypatch):
    assessed(record_csv(QUIET, start=SHOCK))
    measure(0)
    monkeypatch.setattr(evidence, "lasting_change", None)
    measure(0)
    assert Assessment.objects.get().lasting_change().frequencies[0].finding == "unchanged"


def test_a_hall_has_its_own_limit():
    own = {"minor": 0.03, "moderate": 0.06, "severe": 0.1}
    halls = [building(kind="timber-hall"), building(kind="timber-hall", frequency_limits=own)]
    assert [limit_of(structure) for structure in (building(), *halls)] == [0.05, 0.02, 0.03]


@pytest.mark.parametrize(
    ("drops", "unread_days", "words"),
    [
        ((-0.035, -0.035), (0, 0), "Earlier earthquakes had left −3."),
        ((-0.08, 0), (0, 40), "the shocks of"),  # the station was down until the second
    ],
)
def test_a_drop_does_not_slip_between_two_earthquakes(
    assessed, state, structure, drops, unread_days, words
):
    first = SHOCK - timedelta(days=40)
    for start in (first, SHOCK):
        assessed(record_csv(QUIET, start=start))
    days = np.arange(-20 * 24, 49 * 24) / 24
    degrees = 15 + 5 * np.sin(6 * days)
    hz = 2 - 0.004 * degrees + np.random.default_rng(0).normal(0, 0.004, len(days))
    hz *= (1 + drops[0] * (days >= 0)) * (1 + drops[1] * (days >= 40))
    hz[(unread_days[0] <= days) & (days < unread_days[1])] = np.nan
    names, kinds = ("f1", "air"), ("frequency", "temperature")
    writing.write(structure, Hourly(hour_at(first) - 480, names, kinds, np.array([hz, degrees])))
    evidence.catch_up(structure)
    assert state().damage_class == "unknown" and words in state().reason
