"""Which weights judge a record, and that no change of model makes a verdict milder."""

import io
import zipfile
from pathlib import Path

import pytest
from pypdf import PdfReader

from domain.damage import GRADES
from domain.inspection import RepairReport
from inference.card import shipped_card
from ingest.source import Hints
from shm_portal import pipeline
from shm_portal.assessments import history
from shm_portal.audit.models import Entry
from shm_portal.records.models import Record
from shm_portal.registry import listing, loading, versions
from shm_portal.training import promoting
from shm_portal.triage import actions, judging, repairing
from tests.support.inspecting import hours_ago, signed
from tests.support.shaking import QUIET, SEVERE, building, record_csv
from tests.support.training import candidate, promoted

ALARMIST = 200  # times the drift, which makes a quiet record severe
SHIPPED_SHA256 = shipped_card(building()).sha256


@pytest.fixture
def shake(send, run_jobs):
    def shake(drift=QUIET, seed=0):
        record = send(record_csv(drift, seed=seed, start=hours_ago(5 + 10 * seed)))
        run_jobs()
        return record

    return shake


def verdict(record):
    row = history.worst_current(Record.objects.get(pk=record.pk))
    return row.damage_class, row.weights_sha256


def standings(structure):
    return [listed.standing for listed in listing.of(structure)]


def test_a_promotion_changes_no_earlier_verdict_even_when_it_is_made_again(
    structure, owner, shake, edit, run_jobs, state
):
    first = promoted(structure, owner, times=ALARMIST)
    earlier = shake()
    second = promoted(structure, owner)
    assert verdict(shake(seed=1)) == ("none", second.sha256)
    edit(frequencies_hz=[1.0], tolerances={"gain": 0.04})
    assert state().pending
    run_jobs()
    assert verdict(earlier) == ("severe", first.sha256)
    assert state().damage_class == "severe"
    assert standings(structure) == ["in_force", "replaced", "replaced"]


def test_a_rollback_takes_back_the_green_of_a_bad_model(structure, owner, shake, run_jobs, state):
    good, bad = promoted(structure, owner, times=ALARMIST), promoted(structure, owner)
    record, withdrawn = shake(), actions.withdraw(shake(seed=1), owner)
    assert state().damage_class == "none"
    assert promoting.roll_back(bad, "It misses damage", owner) == 1
    assert state().damage_class == "unknown"
    actions.restore(withdrawn, owner)
    run_jobs()
    assert verdict(record) == verdict(withdrawn) == ("severe", good.sha256)
    entry = Entry.objects.get(action="model.rolled_back")
    assert (entry.user, "It misses damage." in entry.summary) == (owner, True)
    assert entry.changes == [{"field": "model", "before": "site model 2", "after": "site model 1"}]


def test_a_rollback_leaves_reported_damage_to_an_inspector(
    structure, owner, shake, run_jobs, state, client
):
    before = shake(seed=1)
    version = promoted(structure, owner, times=ALARMIST)
    record = shake()
    assert promoting.roll_back(version, "False alarms.", owner) == 1
    run_jobs()
    assert verdict(before) == ("none", SHIPPED_SHA256)
    assert verdict(record) == ("severe", version.sha256)
    assert (state().damage_class, state().pending) == ("severe", False)
    assert verdict(shake(seed=2)) == ("none", SHIPPED_SHA256)
    assert standings(structure) == ["rolled_back", "in_force"]

    client.force_login(owner)
    address = f"/assessments/{history.worst_current(record).pk}/"
    assert "site model 1</a>, since rolled back" in client.get(address).text


def test_the_verdict_the_report_and_the_readiness_check_name_the_site_model(
    structure, owner, shake, api
):
    version = promoted(structure, owner)
    address = f"/api/v1/assessments/{history.worst_current(shake()).pk}/"
    model = api.get(address).json()["model"]
    assert (model["site_version"], model["sha256"]) == (1, version.sha256)
    pages = PdfReader(io.BytesIO(api.get(f"{address}report/").content)).pages
    text = " ".join(" ".join(page.extract_text() for page in pages).split())
    assert "The model, site model 1: For this site alone." in text
    assert "Weights other than" not in text
    assert "site model 1" in api.get("/api/v1/structures/town-hall/readiness/").text


@pytest.mark.parametrize(
    ("changes", "fits"),
    [
        ({"name": "Civic hall", "people": 90, "timezone": "Asia/Tokyo"}, True),
        ({"channels": [{"name": "top", "height_m": 10.5, "azimuth_deg": 270, "gain": 2}]}, True),
        ({"channels": [{"name": "roof", "height_m": 7, "azimuth_deg": 90}]}, False),
        ({"channels": [{"name": "roof", "height_m": 10.5, "azimuth_deg": 0}]}, False),
        ({"storeys": 4}, False),
        ({"system": "S1"}, False),
        ({"frequencies_hz": [1.3]}, False),
    ],
)
def test_a_site_model_fits_only_the_structure_that_it_was_trained_for(
    changes, fits, structure, owner, edit
):
    version = promoted(structure, owner)
    edit(**changes)
    assert version.fits(structure.describe()) == fits
    assert standings(structure) == (["in_force", "replaced"] if fits else ["outdated", "in_force"])


def test_a_sensor_retired_before_training_does_not_put_the_site_model_out(
    structure, owner, shake, edit
):
    retired = {"name": "first", "height_m": 3.5, "azimuth_deg": 90, "retired_on": "2020-01-01"}
    edit(channels=[*building().channels, retired])
    version = promoted(structure, owner)
    assert verdict(shake()) == ("none", version.sha256)


def test_the_shipped_model_judges_a_structure_described_anew(structure, owner, shake, edit, api):
    promoted(structure, owner, times=ALARMIST)
    waiting = candidate(structure, owner)
    edit(code_level="high")
    assert verdict(shake()) == ("none", SHIPPED_SHA256)
    answer = api.post(f"/api/v1/models/{waiting.pk}/promote/", {"reason": "Better."})
    assert (answer.status_code, answer.json()["code"]) == (409, "cannot_promote")


def test_a_repair_puts_a_site_model_out_for_what_comes_after(structure, owner, shake):
    version = promoted(structure, owner)
    before = shake()
    report = RepairReport(repaired_at=hours_ago(0), description="New walls", damage_class="none")
    repair = repairing.record_repair(structure, report, owner)
    actions.assess_again([before])
    assert verdict(shake(seed=1)) == ("none", SHIPPED_SHA256)
    assert verdict(before) == ("none", version.sha256)
    assert standings(structure) == ["outdated", "in_force"]
    assert not promoting.obstacle(candidate(structure, owner))
    repairing.void_repair(repair, "Another building's.", owner)
    assert standings(structure) == ["candidate", "in_force", "replaced"]


def test_an_edit_that_puts_a_site_model_out_does_not_clear_what_it_found(
    structure, owner, shake, edit, run_jobs, state
):
    promoted(structure, owner, times=ALARMIST)
    shake()
    for frequency_hz in (1.02, 1.04):
        edit(frequencies_hz=[frequency_hz])
        run_jobs()
        assert state().damage_class == "unknown"
        assert "site model 1 found damage" in state().reason
    signed(structure, "none")
    assert state().damage_class == "none"


@pytest.mark.parametrize("cause", ["rolled back", "old sensor"])
def test_nor_does_an_edit_clear_it_when_the_shipped_model_judges_for_another_cause(
    cause, structure, owner, send, edit, run_jobs, state
):
    version = promoted(structure, owner, times=ALARMIST)
    send(record_csv(QUIET, start=hours_ago(24 * 9)))
    run_jobs()
    if cause == "rolled back":
        promoting.roll_back(version, "False alarms.", owner)
        run_jobs()
        edit(tolerances={"gain": 0.04})
    else:
        gone = {"name": "air", "quantity": "temperature", "retired_on": hours_ago(72).date()}
        edit(channels=[*building().channels, gone | {"height_m": 0}])
    assert state().damage_class == "severe"
    run_jobs()
    assert state().damage_class == "unknown"
    assert "site model 1 found damage" in state().reason


def test_two_rollbacks_do_not_lead_from_minor_through_unknown_to_none(
    structure, owner, shake, run_jobs
):
    broken = promoted(structure, owner, times=float("nan"))
    version = promoted(structure, owner, times=ALARMIST)
    record = shake()
    history.of_record(record).update(damage_class="minor")
    promoting.roll_back(version, "False alarms.", owner)
    run_jobs()
    promoting.roll_back(broken, "It gives no answer.", owner)
    run_jobs()
    assert verdict(record) == ("unknown", SHIPPED_SHA256)


def test_a_false_alarm_that_its_own_model_took_back_is_not_held_against_a_record(
    structure, owner, send, run_jobs
):
    version = promoted(structure, owner)
    record = send(record_csv(SEVERE, unit=None), unit="m/s2")
    run_jobs()
    assert verdict(record)[0] in GRADES[1:]
    actions.supply(record, Hints(unit="cm/s2"))
    run_jobs()
    promoting.roll_back(version, "No better.", owner)
    run_jobs()
    assert verdict(record) == ("none", SHIPPED_SHA256)


@pytest.mark.parametrize("fault", ["missing", "altered", "not finite"])
def test_weights_that_cannot_be_used_give_no_green_and_hide_no_damage(
    fault, structure, owner, shake, state, run_jobs
):
    version = promoted(structure, owner, times=float("nan") if fault == "not finite" else 1.01)
    path = Path(version.weights.path)
    if fault == "missing":
        path.unlink()
    elif fault == "altered":
        path.write_bytes(path.read_bytes()[:-1] + b"?")
    quiet = shake()
    assert state().damage_class == "unknown"
    assert "site model 1 is in force and cannot be used" in state().reason
    assert verdict(shake(SEVERE, seed=1)) == ("severe", SHIPPED_SHA256)
    promoting.roll_back(version, "Its file is damaged.", owner)
    run_jobs()
    assert verdict(quiet) == ("none", SHIPPED_SHA256)


def test_a_candidate_that_misses_more_damage_needs_a_second_word(structure, owner, api):
    version = candidate(structure, owner, missed=5)
    address, said = f"/api/v1/models/{version.pk}/promote/", {"reason": "Fewer alarms."}
    assert api.post(address, {"reason": " "}).status_code == 400
    refusal = api.post(address, said | {"confirm": "yes"}).json()
    assert refusal["code"] == "unconfirmed"
    assert "5 against 3" in refusal["concerns"][0]
    assert standings(structure) == ["candidate", "in_force"]
    for _ in range(2):
        answer = api.post(address, said | {"confirm": refusal["confirm"]})
        assert answer.json()["standing"] == "in_force"
    assert "5 against 3" in Entry.objects.get(action="model.promoted").summary


def test_so_does_one_whose_rival_or_whose_labels_are_gone(structure, owner, assessed):
    record = assessed(record_csv(QUIET, start=hours_ago(5)))
    judging.label(signed(structure, "none"), None, owner)
    version = candidate(structure, owner)
    assert not promoting.concerns(version)
    promoted(structure, owner, times=1.02)
    (concern,) = promoting.concerns(version)
    assert "not compared with the model now in force, which is site model 2" in concern

    actions.withdraw(record, owner)
    with pytest.raises(promoting.Unconfirmed, match="1 can no longer be used"):
        promoting.promote(version, "Better.", owner, promoting.acceptance([concern]))


def test_only_the_last_promotion_is_rolled_back(structure, owner, api):
    first, _ = promoted(structure, owner), promoted(structure, owner, times=1.02)
    for action, code in (("roll-back", "not_in_force"), ("promote", "cannot_promote")):
        answer = api.post(f"/api/v1/models/{first.pk}/{action}/", {"reason": "Older."})
        assert answer.json()["code"] == code


def test_weights_are_found_by_hash_and_download_as_a_folder_for_the_command_line(
    structure, owner, api, tmp_path, django_assert_num_queries
):
    version, description = promoted(structure, owner), structure.describe()
    for sha256 in (version.sha256, SHIPPED_SHA256):
        assert loading.model_with(structure.pk, sha256).card.sha256 == sha256
    assert loading.model_with(structure.pk + 1, version.sha256) is None
    with django_assert_num_queries(1):
        loading.weights_of(versions.promoted_by(structure.pk, hours_ago(0)))

    content = api.get(f"/api/v1/models/{version.pk}/weights/").content
    zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path)
    assert pipeline.weights_from(tmp_path).model_for(description).card.sha256 == version.sha256
