"""The links between an earthquake, its alerts and its inspections."""

import pytest
from django.urls import reverse

from shm_portal.alerts import answers
from shm_portal.alerts.models import Alert
from shm_portal.triage import assigning
from tests.support.alerting import world
from tests.support.inspecting import inspector_of

__all__ = ["world"]


@pytest.fixture
def halls(world):
    halls = world.add(2)
    world.shake(halls, "severe")
    return halls


def test_an_earthquake_counts_its_own_open_alerts(read, world, halls, owner):
    world.shake(world.add(1), "minor", world.another_earthquake())
    page = reverse("earthquake", args=[world.earthquake.pk])
    assert "Alerts 2 open" in read(page)
    answers.acknowledge(Alert.objects.get(structure=halls[0]), owner)
    assert "Alerts 1 open" in read(page)


def test_an_alert_leads_to_assigning_and_then_says_who_goes(engineer, world, halls, owner):
    page = reverse("alert", args=[Alert.objects.get(structure=halls[0]).pk])
    link = f"?structure={halls[0].slug}&amp;earthquake={world.earthquake.pk}"
    assert reverse("inspection-assign") + link in engineer.get(page).text
    assigning.assign(halls[:1], inspector_of(owner.agency), owner)
    assert "Assigned to inspector" in engineer.get(page).text
    assert link not in engineer.get(page).text


def test_a_drill_keeps_to_its_own_pages(engineer, world, owner):
    [hall], drill = world.add(1), world.another_earthquake(is_drill=True)
    world.shake([hall], "severe", drill)
    assigning.assign([hall], inspector_of(owner.agency), owner)
    alert = engineer.get(reverse("alert", args=[Alert.objects.get().pk])).text
    assert "Not assigned" in alert
    listed = engineer.get(reverse("alerts")).text
    assert hall.name in listed and reverse("structure", args=[hall.slug]) not in alert + listed
    its_own = f"{reverse('inspections')}?earthquake={drill.pk}"
    assert its_own in engineer.get(reverse("earthquake", args=[drill.pk])).text


def test_assigning_keeps_the_filters_and_shows_each_ones_load(engineer, read, world, halls, owner):
    inspector_of(owner.agency)
    page = reverse("earthquake", args=[world.earthquake.pk]) + "?inspection=unassigned"
    kept = 'name="filters" value="inspection=unassigned"'
    asked = {"earthquake": world.earthquake.pk, "filters": "inspection=unassigned"}
    assert kept in engineer.get(page).text
    assert kept in engineer.get(reverse("inspection-assign"), asked).text
    asked |= {"structure": halls[0].slug, "assignee": "inspector"}
    assert engineer.post(reverse("inspection-assign"), asked).url == page
    assert "inspector (inspector, 1 open)" in read(reverse("inspection-assign"))


@pytest.mark.parametrize(
    ("address", "words"), [("", "tell them yourself"), ("i@example.org", "told by email")]
)
def test_assigning_says_who_is_told(engineer, halls, owner, settings, address, words):
    settings.CAN_SEND_EMAIL = True
    inspector = inspector_of(owner.agency)
    inspector.email = address
    inspector.save()
    asked = {"structure": halls[0].slug, "assignee": "inspector"}
    assert words in engineer.post(reverse("inspection-assign"), asked, follow=True).text
