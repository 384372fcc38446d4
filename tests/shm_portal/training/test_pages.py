import re

import pytest
from django.core.files.storage import default_storage

from shm_portal.pages.model_figures import BOTTOM, LEFT, RIGHT, TOP, curves
from shm_portal.training.models import Run
from tests.support.training import candidate, point, promoted, trainer, work_with

MODELS = "/structures/town-hall/models/"


@pytest.fixture(autouse=True)
def logged_in(client, owner):
    client.force_login(owner)


def test_from_the_button_to_a_model_in_force_and_back(structure, client):
    page = client.post(f"{MODELS}train/", follow=True)
    assert "Waiting for the training worker" in page.text
    assert "Start training" not in client.get(MODELS).text
    work_with(trainer())
    page = client.get(page.request["PATH_INFO"], follow=True)
    assert page.text.index("Recorded</span>") < page.text.index("Simulated</span>")
    assert page.text.count('class="confusion"') == 4

    address = page.request["PATH_INFO"]
    assert "required" in client.post(f"{address}promote/").context["form"].errors["reason"][0]
    page = client.post(f"{address}promote/", {"reason": "<b>Better</b>"}, follow=True)
    assert "In force: site model 1" in page.text
    assert "In force: site model 1" in client.get("/structures/town-hall/").text
    assert "&lt;b&gt;Better" in client.get("/history/", {"action": "model"}).text
    page = client.post(f"{address}roll-back/", {"reason": "Worse."}, follow=True)
    assert "In force: the shipped model" in page.text
    assert "It has been rolled back before." in client.get(address).text


def test_a_warning_must_be_ticked(structure, owner, client):
    address = f"/models/{candidate(structure, owner, missed=5).pk}/promote/"
    page = client.post(address, {"reason": "Fewer alarms."})
    assert "Nothing was changed" in page.text
    assert "Fewer alarms." in page.text
    confirm = re.search(r'name="confirm" value="(\w+)"', page.text)[1]
    assert client.post(address, {"reason": "Fewer alarms.", "confirm": confirm}).url == MODELS


def test_the_page_says_what_is_lacking(edit, client):
    edit(frequencies_hz=[])
    page = client.post(f"{MODELS}train/", follow=True)
    assert page.text.count("3 more would do") == 2
    assert "Start training" not in page.text
    assert not Run.objects.exists()


def test_the_page_says_when_the_model_in_force_cannot_be_used(structure, owner, client, api):
    version = promoted(structure, owner)
    default_storage.delete(version.weights.name)
    assert "Site model 1 cannot be used" in client.get(MODELS).text
    assert api.get(f"/api/v1/models/{version.pk}/weights/").json()["code"] == "unreadable"


@pytest.mark.parametrize("losses", [[0.5], [0.5, 0.5], [-0.31, 0.02, 1e-9], [3e4, 0.2]])
def test_any_curve_stays_within_its_axes(losses):
    points = [
        point(epoch).model_copy(update={"training_loss": loss, "validation_loss": loss})
        for epoch, loss in enumerate(losses, 1)
    ]
    (chart,) = curves(points)
    values = [float(tick.words) for tick in chart.y_ticks]
    assert values[0] <= min(losses) <= max(losses) <= values[-1] > values[0]
    for marks in chart.lines.values():
        assert all(LEFT <= mark.x <= RIGHT and TOP <= mark.y <= BOTTOM for mark in marks)
        assert marks[losses.index(max(losses))].y == min(mark.y for mark in marks)
