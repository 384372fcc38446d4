import csv
import json
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from shm_portal.agencies.models import Role
from shm_portal.api.inspection_bodies import Lapse
from shm_portal.audit import log
from shm_portal.audit.models import Entry
from shm_portal.inspections.models import Inspection
from shm_portal.inspections.words import LAPSES
from shm_portal.triage import actions, inspecting
from shm_portal.triage.models import StructureState
from tests.support.fixtures import api_client
from tests.support.inspecting import finding, hours_ago, inspector_of, photo, signed
from tests.support.shaking import SEVERE, building, record_csv

API = "/api/v1/"
RED = {"areas": "exterior", "damage_class": "severe", "placard": "unsafe"}


@pytest.fixture
def field_app(agency):
    return api_client(agency, Role.INSPECTOR)


@pytest.fixture
def draft(field_app, structure):
    """The address of the field app's own inspection."""
    return (
        f"{API}inspections/{field_app.post(f'{API}structures/town-hall/inspections/').data['id']}/"
    )


def test_from_draft_to_signature_to_label(field_app, api, assessed, draft, state):
    assessed(record_csv(SEVERE, start=hours_ago(3)))
    field_app.patch(draft, {"conditions": {"leaning": "severe"}, "notes": "East side."})
    field_app.patch(draft, {"conditions": {"collapse": "moderate"}})
    field_app.post(f"{draft}photos/", {"photos": [photo()]}, format="multipart")
    assert field_app.post(f"{draft}sign/", RED).data["errors"].keys() == {"signed_name"}

    for _ in range(2):
        body = field_app.post(f"{draft}sign/", RED | {"signed_name": "Duty inspector"}).data
    assert Entry.objects.filter(action="inspection.signed").count() == 1
    assert (body["placard_in_force"], body["signed_name"]) == ("unsafe", "Duty inspector")
    assert (body["model_verdict"]["damage_class"], state().basis) == ("severe", "inspection")
    rated = {name for name, rating in body["finding"]["conditions"].items() if rating}
    assert (rated, body["finding"]["notes"]) == ({"leaning", "collapse"}, "East side.")
    assert api.get(body["photos"][0]["thumbnail"])["Content-Type"] == "image/jpeg"
    assert field_app.patch(draft, {"notes": "West."}).data["code"] == "inspection_closed"

    labelled = api.put(f"{draft}labels/", {}).data["labelled_assessments"]
    assert labelled == [body["model_verdict"]["assessment"]]
    assert api.get(f"{API}labels/").data["results"][0]["damage_class"] == "severe"
    assert api.post(f"{draft}void/", {"reason": "Wrong one."}).data["placard_in_force"] is None


@pytest.mark.parametrize(
    ("said", "field"),
    [
        ({"placard": "inspected"}, "placard"),
        ({"seen_at": "2998-01-01T00:00:00Z"}, "seen_at"),
        ({"seen_at": "0001-01-01T00:00:00+10:00"}, "seen_at"),
        ({"seen_at": "2026-01-01T00:00:00"}, "seen_at"),
        ({"notes": "x" * 5001}, "notes"),
        ({"conditions": {"leaning": "some"}}, "conditions.leaning"),
    ],
)
def test_a_bad_finding_names_its_field(said, field, field_app, draft):
    refused = field_app.post(f"{draft}sign/", RED | {"signed_name": "Duty inspector"} | said)
    assert (refused.status_code, list(refused.data["errors"])) == (400, [field])


def test_assignments_move_but_drafts_are_not_inherited(api, structure, owner, viewer, outsider):
    def assign(name, slugs=("town-hall",)):
        return api.post(f"{API}inspections/", {"structures": slugs, "assignee": name})

    inspector = inspector_of(owner.agency)
    refused = [assign("viewer"), assign("outsider"), assign("owner", ["town-hall", "other"])]
    assert [answer.status_code for answer in refused] == [400] * 3
    ids = {assign(name).data["results"][0]["id"] for name in ("owner", "inspector", "inspector")}
    row = Inspection.objects.get()
    assert (ids, row.assignee) == ({str(row.pk)}, inspector)
    assert Entry.objects.filter(action="inspection.assigned").count() == 2

    address = f"{API}inspections/{row.pk}/"
    assert api.post(f"{address}sign/", RED | {"signed_name": "Someone"}).status_code == 409
    inspecting.save(row, finding("none"), inspector)
    moved = api.post(f"{address}reassign/", {"assignee": "owner"}).data
    assert (moved["assignee"], moved["finding"]["placard"]) == ("owner", None)
    assert api.get(address).data["status"] == "cancelled"
    assert api.post(f"{API}inspections/{moved['id']}/cancel/").data["status"] == "cancelled"


def test_roles_and_agencies(field_app, draft, agency, outsider):
    stored = field_app.post(f"{draft}photos/", {"photos": [photo()]}, format="multipart").data
    other, reader = api_client(outsider.agency), api_client(agency, Role.VIEWER)
    assert {other.get(url).status_code for url in (draft, stored["photos"][0]["original"])} == {404}
    assert other.get(f"{API}inspections/").data["results"] == []
    assert reader.post(f"{draft}sign/", RED).status_code == 403
    for url in (f"{draft}void/", f"{API}inspections/", f"{API}structures/town-hall/repairs/"):
        assert field_app.post(url, {}).status_code == 403
    assert field_app.delete(f"{draft}photos/{stored['photos'][0]['id']}/").data["photos"] == []


def test_a_lapsed_placard_counts_as_a_change(api, structure, assessed):
    signed(structure, "none", seen_at=hours_ago(2))
    since = {"updated_since": timezone.now().isoformat()}
    assert api.get(f"{API}inspections/", since).data["results"] == []
    assessed(record_csv(SEVERE, start=hours_ago(1)))
    (body,) = api.get(f"{API}inspections/", since).data["results"]
    assert (body["lapse"], body["placard_in_force"]) == ("shaken", None)


def test_a_placard_whose_frequency_stays_down_is_listed(api, structure):
    signed(structure, "none")
    StructureState.objects.update(softened=True)
    (body,) = api.get(f"{API}inspections/").data["results"]
    assert (body["lapse"], body["placard_in_force"]) == ("softened", None)
    assert set(get_args(Lapse)) == set(LAPSES)


def test_lists_take_a_fixed_number_of_queries(api, owner):
    def counts():
        with CaptureQueriesContext(connection) as made:
            for name in ("inspections", "history"):
                assert api.get(f"{API}{name}/").status_code == 200
        return len(made)

    found = []
    for number in range(3):
        structure = actions.save_structure(owner.agency, building(f"hall-{number}"))
        inspecting.void(signed(structure, "severe"), "A test.", owner)
        found.append(counts())
    assert found[1] == found[2]


def test_files(api, owner):
    placed = building(latitude=34.1, longitude=-118.2)
    structure = actions.save_structure(owner.agency, placed)
    signed(structure, "severe", notes="=1+1", conditions={"leaning": "severe"})
    inspecting.save(inspecting.start(structure, owner), finding("none"), owner)
    text = api.get(f"{API}inspections/export/csv/").getvalue().decode("utf-8-sig")
    unsigned, red = csv.DictReader(text.splitlines())
    assert (unsigned["placard_signed"], unsigned["class_found"]) == ("", "")
    assert (red["placard_in_force"], red["leaning"], red["notes"]) == ("unsafe", "severe", "'=1+1")
    posted = api.get(f"{API}inspections/export/geojson/", {"status": "posted"})
    (feature,) = json.loads(posted.getvalue())["features"]
    assert feature["geometry"]["coordinates"] == [-118.2, 34.1]


def test_repairs(api, structure, state):
    report = {"repaired_at": hours_ago(1), "description": "Braced.", "damage_class": "minor"}
    ids = {api.post(f"{API}structures/town-hall/repairs/", report).data["id"] for _ in range(2)}
    (listed,) = api.get(f"{API}repairs/", {"structure": "town-hall"}).data["results"]
    assert (ids, state().damage_class) == ({listed["id"]}, "minor")
    voided = api.post(f"{API}repairs/{listed['id']}/void/", {"reason": "Not done."}).data["voided"]
    assert (voided["reason"], state().damage_class) == ("Not done.", "unknown")


def test_only_admins_read_the_history_of_members_and_of_unlisted_subjects(
    api, structure, agency, outsider
):
    def actions_seen(client):
        return {entry["action"] for entry in client.get(f"{API}history/").data["results"]}

    private = {"member.added", "recipient.added", "novelty.added"}
    for action in private:
        log.entry(agency.pk, None, action, "Private.").save()
    assert actions_seen(api) == {"structure.added"}
    assert b"Private" not in api.get(f"{API}history/export/csv/").getvalue()
    assert actions_seen(api_client(agency, Role.ADMIN)) > private
    assert "structure.added" not in actions_seen(api_client(outsider.agency))


def test_two_taps_at_once_sign_once(transactional_db, structure, owner):
    draft, found = inspecting.start(structure, owner), finding("severe")

    def tap(_):
        inspecting.sign(Inspection.objects.get(pk=draft.pk), found, owner)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(tap, range(4)))
    assert Entry.objects.filter(action="inspection.signed").count() == 1
