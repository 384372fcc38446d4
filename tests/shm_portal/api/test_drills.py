from shm_portal.agencies.models import Role
from shm_portal.drills.models import Station
from tests.support.fixtures import api_client

DRILLS = "/api/v1/drills/"


def test_a_drill_is_started_followed_replayed_and_ended(
    api, structure, run_jobs, measurements_only
):
    started = api.post(DRILLS, {"name": "Spring", "silent_share": 0})
    assert (started.status_code, started.json()["status"]) == (202, "running")
    own = f"{DRILLS}{started.json()['id']}/"
    run_jobs()
    run_jobs()
    body = api.get(own).json()
    assert (body["status"], body["assessed"], body["stations"]["sent"]) == ("done", 1, 1)
    assert body["is_drill"]

    again = api.post(DRILLS, body["scenario"]).json()
    first, second = Station.objects.values_list("ground_m_s2", flat=True)
    assert first == second
    page = api.get(DRILLS, {"page_size": 1}).json()
    pages = page["results"] + api.get(page["next"]).json()["results"]
    assert [each["id"] for each in pages] == [again["id"], body["id"]]
    changed = api.get(DRILLS, {"updated_since": again["updated_at"]}).json()["results"]
    assert [each["id"] for each in changed] == [again["id"]]

    assert [api.delete(own).json()["status"] for _ in range(2)] == ["ending"] * 2
    run_jobs()
    assert api.get(own).status_code == 404


def test_refusals(api, structure, outsider):
    assert list(api.post(DRILLS, {"magnitude": 12}).json()["errors"]) == ["magnitude"]
    own = f"{DRILLS}{api.post(DRILLS, {}).json()['id']}/"
    inspector = api_client(structure.agency, Role.INSPECTOR)
    assert [inspector.post(DRILLS, {}).status_code, inspector.delete(own).status_code] == [403] * 2
    foreign = api_client(outsider.agency)
    assert [foreign.get(own).status_code, foreign.delete(own).status_code] == [404] * 2
    assert foreign.get(DRILLS).json()["results"] == []
