import pytest
from django.utils import timezone

from domain.inspection import RepairReport
from shm_portal.triage import repairing
from tests.support.everyday import STEP_M, run_monitoring

HALL = "/api/v1/structures/town-hall"


def test_from_choosing_a_period_to_reviewing_an_alarm(api, site):
    site.shift("crack", 40)
    site.send()
    period = {"healthy_from": site.at(0), "healthy_until": site.at(3), "reason": "Surveyed."}
    refusal = api.post(f"{HALL}/baselines/", period, "json")
    assert refusal.status_code == 400 and "7 days" in refusal.json()["errors"]["healthy_until"][0]
    asked = api.post(f"{HALL}/baselines/", period | {"healthy_until": site.at(20)}, "json")
    assert (asked.status_code, asked.json()["status"]) == (202, "fitting")
    run_monitoring()
    (baseline,) = api.get(f"{HALL}/baselines/").json()["results"]
    assert [each["name"] for each in baseline["report"]["series"]] == ["crack", "joint"]

    status = api.get(f"{HALL}/monitoring/").json()
    assert (status["status"], status["baseline"]) == ("changed", 1)
    assert [each["standing"] for each in status["series"]] == ["weather", "alarmed", "unchanged"]
    (alarm,) = api.get("/api/v1/alarms/?marks=true&structure=town-hall").json()["results"]
    assert alarm["changes"][0]["size"] == pytest.approx(STEP_M, rel=0.1)

    said = {"finding": "sensor_fault", "note": "Loose anchor."}
    reviewed = api.post(f"/api/v1/alarms/{alarm['id']}/review/", said, "json").json()
    assert (reviewed["marks"], reviewed["finding"]) == (False, "sensor_fault")
    assert api.get("/api/v1/alarms/?marks=true").json()["results"] == []
    assert api.get(f"{HALL}/monitoring/").json()["notes"] == [
        "Beyond the limit, as reviewed: crack."
    ]


def test_updated_since_misses_no_repair(api, changed):
    def marks_since(moment):
        alarms = api.get("/api/v1/alarms/", {"updated_since": moment}).json()["results"]
        return [alarm["marks"] for alarm in alarms]

    now = timezone.now()
    assert (marks_since(changed.at(0)), marks_since(now)) == ([True], [])
    report = RepairReport(repaired_at=now, description="Grouted", damage_class="none")
    repairing.record_repair(changed.structure, report, changed.engineer)
    assert marks_since(now) == [False]


def test_scores_come_by_the_hour_in_pages(api, changed):
    wanted = {"series": "crack", "start": changed.at(39), "end": changed.at(42), "page_size": 50}
    first = api.get(f"{HALL}/scores/", wanted).json()
    second = api.get(first["next"]).json()
    hours = first["results"] + second["results"]
    assert (len({hour["start"] for hour in hours}), len(hours), second["next"]) == (72, 72, None)
    assert (hours[0]["alarmed"], hours[-1]["alarmed"]) == (False, True)
    assert hours[-1]["measured"] - hours[-1]["predicted"] == pytest.approx(STEP_M, rel=0.2)
    assert api.get(f"{HALL}/scores/").json()["results"][0]["series"] == "crack"
    assert api.get(f"{HALL}/scores/?series=crak").status_code == 400
    assert api.get(f"{HALL}/scores/?series=temperature").json()["results"] == []
