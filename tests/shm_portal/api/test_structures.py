import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from domain.structure import Structure
from shm_portal.triage import actions
from tests.support.fixtures import api_client
from tests.support.shaking import SEVERE, building, record_csv

STRUCTURES = "/api/v1/structures/"
TOWN_HALL = f"{STRUCTURES}town-hall/"
BODY = building().model_dump(mode="json", exclude_defaults=True)


def test_a_structure_comes_back_as_it_was_sent_with_its_state(api):
    created = api.post(STRUCTURES, BODY)
    assert created.status_code == 201
    shown = api.get(TOWN_HALL).json()
    assert shown == created.json()
    assert Structure(**{name: shown[name] for name in Structure.model_fields}) == building()
    assert (shown["damage_class"], shown["priority_weight"]) == ("unknown", None)


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"height_m": -1}, "height_m"),
        ({"hieght_m": 3}, "hieght_m"),
        ({"name": "a\x00b"}, "name"),
        ({"height_m": "NaN"}, "height_m"),
        ({"system": "ZZ"}, "non_field_errors"),
        ({"channels": [{"name": "roof"}]}, "channels.0.height_m"),
    ],
)
def test_faults_are_named_by_field(api, change, field):
    response = api.post(STRUCTURES, BODY | change)
    assert (response.status_code, list(response.json()["errors"])) == (400, [field])


@pytest.mark.parametrize("body", ["[]", "null", "{", '{"height_m": NaN}'])
def test_a_body_that_is_no_structure_is_refused(api, body):
    assert api.post(STRUCTURES, body, content_type="application/json").status_code == 400


def test_a_slug_is_unique_within_its_agency(api, structure, outsider):
    response = api.post(STRUCTURES, BODY)
    assert (response.status_code, list(response.json()["errors"])) == (400, ["slug"])
    assert api_client(outsider.agency).post(STRUCTURES, BODY).status_code == 201

    api.post(STRUCTURES, BODY | {"slug": "annex"})
    assert list(api.patch(TOWN_HALL, {"slug": "annex"}).json()["errors"]) == ["slug"]


def test_what_was_fetched_can_be_edited_and_put_back(api, structure):
    roof_id = structure.channels.get(name="roof").pk
    shown = api.get(TOWN_HALL).json()
    shown["channels"] = [shown["channels"][0] | {"name": "ground"}, shown["channels"][1]][::-1]
    shown["updated_at"] = (saved := api.put(TOWN_HALL, shown).json())["updated_at"]
    assert saved == shown == api.get(TOWN_HALL).json()
    assert structure.channels.get(name="roof").pk == roof_id


def test_patch_keeps_what_it_does_not_name(api, structure):
    before = api.get(TOWN_HALL).json()
    after = api.patch(TOWN_HALL, {"name": "Guildhall"}).json()
    assert {name for name in after if after[name] != before[name]} == {"name", "updated_at"}


def test_a_post_without_its_last_slash_is_not_turned_into_a_get(api):
    assert api.post(STRUCTURES.rstrip("/"), BODY).status_code == 404


def test_priorities_are_paged_in_inspection_order(api, agency, assessed):
    assessed(record_csv(SEVERE), to=actions.save_structure(agency, building("works")))
    first = api.get("/api/v1/priorities/?page_size=1").json()
    second = api.get(first["next"]).json()
    assert [row["slug"] for row in first["results"] + second["results"]] == ["works", "town-hall"]
    assert second["next"] is None


def test_lists_take_a_fixed_number_of_queries(api, agency, assessed):
    def counts():
        for path in ("structures/", "priorities/", "records/", "structures/town-hall/records/"):
            with CaptureQueriesContext(connection) as captured:
                assert api.get(f"/api/v1/{path}").json()["results"]
            yield len(captured)

    assessed(record_csv(SEVERE))
    api.get(STRUCTURES)  # the first call marks the token as used
    before = list(counts())
    for seed in (1, 2):
        content = record_csv(SEVERE, seed=seed)
        assessed(content)
        assessed(content, to=actions.save_structure(agency, building(f"annex-{seed}")))
    assert list(counts()) == before
