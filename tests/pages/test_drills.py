from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from domain.earthquake import Details
from shm_portal.drills import actions
from shm_portal.drills.models import Drill
from shm_portal.drills.scenario import Scenario
from shm_portal.triage import grouping
from shm_portal.triage.actions import save_structure
from tests.support.shaking import building

NEW = "/drills/new/"


@pytest.fixture
def drill(structure, owner):
    return actions.start(owner.agency, Scenario(seed=1), owner)


def test_the_form_as_it_comes_runs_a_drill(engineer, owner, read, run_jobs, measurements_only):
    save_structure(owner.agency, building(latitude=34.05, longitude=-118.25))
    form = engineer.get(NEW).context["form"]
    page = engineer.post(NEW, {field.name: field.value() or "" for field in form}).url
    drill = Drill.objects.get()
    assert (drill.earthquake.longitude, drill.silent_share) == (-118.25, 0.1)
    assert "This earthquake is simulated" in read(page)
    assert "The drill is running. 0 of 1 simulated record assessed" in read(page)
    run_jobs()
    run_jobs()
    assert "The drill has played out. 1 of 1" in read(page)
    assert "M6.7" in read(NEW)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"magnitude": "9"}, "less than or equal to 8"),
        ({"magnitude": "nan"}, "Enter a number"),
        ({"silent_share": "150"}, "less than or equal to 100"),
        ({"latitude": "34"}, "both latitude and longitude"),
    ],
)
def test_bad_choices_are_named(engineer, structure, typed, words):
    assert words in engineer.post(NEW, {"magnitude": "6", "silent_share": "0"} | typed).text
    assert not Drill.objects.exists()


def test_a_drills_page_leads_to_a_real_earthquake(drill, owner, read):
    page = reverse("earthquake", args=[drill.pk])
    assert "A real earthquake" not in read(page)
    grouping.add(owner.agency, Details(start=timezone.now() - timedelta(seconds=9)), owner)
    assert "A real earthquake has come" in read(page)


def test_only_its_agencys_engineer_ends_a_drill(client, drill, owner, viewer, outsider, run_jobs):
    end = reverse("drill-end", args=[drill.pk])
    for user, status in ((outsider, 404), (viewer, 403), (owner, 302)):
        assert not Drill.objects.get().is_ending
        client.force_login(user)
        assert client.post(end).status_code == status
    run_jobs()
    assert client.get(reverse("earthquake", args=[drill.pk])).status_code == 404


def test_a_real_earthquake_cannot_be_ended(engineer, owner):
    real = grouping.add(owner.agency, Details(start=timezone.now()), owner)
    assert engineer.post(reverse("drill-end", args=[real.pk])).status_code == 404
