import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from django.urls import reverse

from shm_portal.earthquakes.models import Earthquake
from shm_portal.inspections.models import Inspection, Label
from shm_portal.triage import actions, assigning, inspecting
from tests.support.inspecting import hours_ago, inspector_of, photo, progress_of, signed
from tests.support.shaking import MODERATE, SEVERE, building, record_csv

RED = {"areas": "exterior", "damage_class": "severe", "placard": "unsafe"}


def page_of(inspection, name="inspection"):
    return reverse(name, args=[inspection.pk])


def times_in(response):
    """The form's two times, as a browser would send them back."""
    pattern = r'name="(begun_at|seen_at)" value="([^"]+)"'
    return dict(re.findall(pattern, response.text))


@pytest.fixture
def assigned(structure, owner):
    return assigning.assign([structure], owner, owner)[0]


def test_an_inspector_finds_their_own_in_inspection_order(engineer, assessed, structure, owner):
    inspector = inspector_of(owner.agency)
    worst = actions.save_structure(
        owner.agency, building("west-hall", latitude=34.1, longitude=-118.2)
    )
    assigning.assign([actions.save_structure(owner.agency, building("annex"))], owner, owner)
    assessed(record_csv(SEVERE), to=worst)
    asked = {"structure": ["town-hall", "west-hall"]}
    assert engineer.get(reverse("inspection-assign"), asked).text.count(" checked") == 2
    engineer.post(reverse("inspection-assign"), asked | {"assignee": "inspector"})

    engineer.force_login(inspector)
    answer = engineer.get(reverse("inspections"))
    assert [row.structure.slug for row in answer.context["page"]] == ["west-hall", "town-hall"]
    assert "2 for you" in answer.text
    assert "geo:34.10000,-118.20000" in answer.text


def test_the_form_gives_the_models_reasons_and_chooses_nothing(engineer, assessed, assigned):
    verdict = assessed(record_csv(SEVERE)).windows.get(kind="earthquake").assessments.get()
    answer = engineer.get(page_of(assigned))
    assert answer.context["verdict"].reason == verdict.reason
    assert " checked" not in answer.text


def test_a_refusal_loses_nothing(engineer, assigned):
    sent = RED | {"placard": "inspected", "notes": "Column\x0bsheared.", "sign": "1"}
    answer = engineer.post(page_of(assigned), sent | {"photos": [photo(b"text", "a.jpg"), photo()]})
    assert "a.jpg: it is not a JPEG" in answer.text
    assert "A green placard cannot go with severe" in engineer.post(page_of(assigned), sent).text
    assigned.refresh_from_db()
    assert (assigned.status, assigned.notes) == ("draft", "Column\nsheared.")
    assert assigned.photos.count() == 1


def test_a_double_tap_signs_once_at_the_moment_the_form_began(engineer, assigned):
    times = times_in(engineer.get(page_of(assigned)))
    for _ in range(2):
        sent = RED | times | {"sign": "1", "photos": [photo()]}
        assert engineer.post(page_of(assigned), sent).url == page_of(assigned)
    only = Inspection.objects.get()
    assert (only.status, only.photos.count()) == ("signed", 1)
    assert only.seen_at == datetime.fromisoformat(times["begun_at"])


def test_a_typed_time_is_in_the_structures_zone(engineer, owner):
    structure = actions.save_structure(owner.agency, building(timezone="America/Los_Angeles"))
    draft = inspecting.start(structure, owner)
    shown = times_in(engineer.get(page_of(draft)))["seen_at"]
    assert shown == f"{draft.seen_at.astimezone(ZoneInfo('America/Los_Angeles')):%Y-%m-%dT%H:%M}"
    engineer.post(page_of(draft), {"seen_at": "2025-11-02T01:30"})  # this hour came twice
    for typed, fault in [("2998-01-01T00:00", "in the future"), ("0001-01-01T00:00", "the year")]:
        assert fault in engineer.post(page_of(draft), RED | {"seen_at": typed, "sign": "1"}).text
    draft.refresh_from_db()
    assert (draft.status, draft.seen_at) == ("draft", datetime(2025, 11, 2, 8, 30, tzinfo=UTC))


def test_entries_outlive_a_reassignment(engineer, assigned, owner):
    engineer.post(
        page_of(assigned, "inspection-reassign"), {"assignee": inspector_of(owner.agency).username}
    )
    answer = engineer.post(page_of(assigned), RED | {"sign": "1", "photos": [photo()]}, follow=True)
    own = owner.inspections.get()
    assert (own.status, own.placard, own.photos.count()) == ("draft", "unsafe", 1)
    assert "not signed yet" in answer.text


def test_both_verdicts_stand_side_by_side(read, engineer, assessed, structure):
    assessed(record_csv(SEVERE, start=hours_ago(3)))
    inspection = signed(structure, "moderate", notes="<b>Cracked</b>")
    words = read(page_of(inspection))
    assert re.search("inspector found Moderate.*model said, at the time Severe.*<b>Cracked", words)
    assert "Moderate Severe" in read(reverse("structure", args=["town-hall"]))
    assert "east wing" in read(page_of(inspection, "inspection-placard"))
    engineer.post(page_of(inspection, "inspection-label"), {"assessment": inspection.assessment_id})
    assert Label.objects.get().damage_class == "moderate"
    assert "Severe Moderate Training label" in read(
        reverse("assessment", args=[inspection.assessment_id])
    )


def test_a_lapsed_green_is_neither_shown_nor_printed(read, engineer, assessed, structure):
    inspection = signed(structure, "none", seen_at=hours_ago(2))
    assert "placard is-inspected" in engineer.get(page_of(inspection)).text
    assessed(record_csv(MODERATE, start=hours_ago(1)))
    for url in (page_of(inspection), "/structures/town-hall/", "/inspections/?status=reopened"):
        markup = engineer.get(url).text
        assert "Was inspected" in markup
        assert "placard is-inspected" not in markup
    assert "no placard in force" in read(page_of(inspection, "inspection-placard"))


def test_a_drill_is_marked(read, engineer, structure, owner):
    drill = Earthquake.objects.create(
        agency=owner.agency, start=hours_ago(1), is_dated=True, is_drill=True
    )
    engineer.post(reverse("inspection-start", args=["town-hall"]), {"earthquake": drill.pk})
    real = inspecting.start(structure, owner)
    for url in (page_of(real), reverse("structure", args=["town-hall"])):
        assert "this page is real" in read(url)
    assert "this page is real" not in read(page_of(owner.inspections.get(drill=drill)))
    assert "Town hall Drill" in read(reverse("inspections"))
    played = signed(structure, "severe", by=owner, earthquake=drill)
    assert "Not a real placard" in read(page_of(played, "inspection-placard"))
    assert "No inspection matches" in read(reverse("inspections"), status="posted")


def test_repairing_and_voiding(read, engineer, structure):
    inspection = signed(structure, "severe", seen_at=hours_ago(5))
    report = {
        "repaired_at": f"{hours_ago(1):%Y-%m-%dT%H:%M}",
        "description": "Braced.",
        "damage_class": "none",
    }
    engineer.post(reverse("repair-add", args=["town-hall"]), report)
    assert progress_of(structure).placard_words == "Unsafe (repaired since)"
    engineer.post(page_of(structure.repairs.get(), "repair-void"), {"reason": "Not done."})
    assert "Void. Not done." in read(page_of(structure.repairs.get(), "repair"))
    assert "say why" in engineer.post(page_of(inspection, "inspection-void"), follow=True).text
    engineer.post(page_of(inspection, "inspection-void"), {"reason": "The wrong one."})
    assert "Void. The wrong one." in read(page_of(inspection))


def test_who_may_do_what(client, assigned, owner, viewer, outsider):
    inspecting.add_photo(assigned, photo(), owner)
    original = reverse("inspection-photo", args=[assigned.pk, assigned.photos.get().pk, "original"])
    client.force_login(outsider)
    assert {client.get(url).status_code for url in (page_of(assigned), original)} == {404}
    client.force_login(viewer)
    assert client.get(original)["Content-Disposition"].startswith("attachment")
    assert client.post(page_of(assigned), RED | {"sign": "1"}).status_code == 403
    client.force_login(inspector_of(owner.agency))
    for verb in ("cancel", "reassign", "void", "label"):
        assert client.post(page_of(assigned, f"inspection-{verb}")).status_code == 403


def test_the_history_says_who_changed_what(read, engineer, structure, owner):
    limits = {"minor": 0.004, "moderate": 0.007, "severe": 0.02}
    actions.save_structure(owner.agency, building(thresholds=limits), structure, owner)
    signed(structure, "severe")
    url = reverse("history")
    assert "Thresholds, severe: the default → 2 %" in read(
        url, person="owner", structure="town-hall"
    )
    assert "Thresholds, severe" not in read(url, person="inspector")
    assert "Class: unknown → severe" in read(url, action="state", first_day=hours_ago(24).date())
    assert "No entry matches" in read(url, last_day=hours_ago(48).date())
    assert "→ 2 %" in engineer.get(reverse("history-list")).getvalue().decode()


def test_the_history_pages_without_loss(engineer, structure, monkeypatch):
    monkeypatch.setattr("shm_portal.pages.views.history.PAGE_SIZE", 3)
    signed(structure, "severe")
    first = engineer.get(reverse("history")).context
    last = engineer.get(reverse("history"), {"before": first["older"]}).context
    assert [row["entry"].action for row in first["rows"] + last["rows"]] == [
        *("state.changed", "inspection.signed", "inspection.begun", "structure.added")
    ]
    assert last["older"] is None
