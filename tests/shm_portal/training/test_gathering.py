"""What a run is given, and above all what it is not."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from domain.earthquake import Details
from domain.inspection import RepairReport
from ingest.source import Hints
from shm_portal.drills import actions as drills
from shm_portal.drills.scenario import Scenario
from shm_portal.jobs.models import Job
from shm_portal.structures.models import Structure
from shm_portal.training.gathering import gather
from shm_portal.triage import actions, describing, inspecting, judging, repairing
from tests.support.inspecting import hours_ago, signed
from tests.support.resting import as_csv, at_rest
from tests.support.shaking import MODERATE, QUIET, SEVERE, building, record_csv


@pytest.fixture
def shake(assessed):
    return lambda drift, hours, **more: assessed(
        record_csv(drift, seed=hours, start=hours_ago(hours), **more)
    )


@pytest.fixture
def label(structure, owner):
    def label(damage_class, **said):
        inspection = signed(structure, damage_class, notes="Seen throughout.", **said)
        judging.label(inspection, None, owner)
        return inspection

    return label


@pytest.fixture
def gathered(structure):
    return lambda: gather(Structure.objects.get(pk=structure.pk))


def labels(material):
    return [shaking.label for shaking in material.chosen]


def causes(material):
    return [unused.cause for unused in material.unused_labels]


def test_a_refusal_counts_the_earthquakes_that_are_still_needed(shake, edit, gathered):
    edit(frequencies_hz=[])
    shake(QUIET, 50)
    assert "2 more would do" in gathered().lacks[0]
    shake(QUIET, 30)
    actions.withdraw(shake(QUIET, 20), None)
    assert "1 more" in gathered().lacks[0]
    shake(QUIET, 90)
    assert not gathered().lacks


def test_an_ambient_record_stands_in_for_a_stated_frequency_while_the_structure_is_sound(
    assessed, shake, edit, gathered
):
    edit(frequencies_hz=[])
    assessed(as_csv(at_rest(building(), {90: 2.5}, duration_s=300)))
    assert gathered().ambient_hz == pytest.approx((2.5,), rel=0.03)
    assert not gathered().lacks
    assert not gathered().description.frequencies_hz  # which the model reads, in service too
    shake(SEVERE, 1)
    assert not gathered().ambient_hz


def test_no_damage_labels_every_earthquake_and_damage_only_its_own(shake, label, gathered):
    shake(QUIET, 90), shake(QUIET, 70)
    label("none", seen_at=hours_ago(60))
    shake(MODERATE, 30), shake(QUIET, 10)
    label("moderate")
    assert labels(gathered()) == [None, "moderate", "none", "none"]


def test_one_earthquake_sent_twice_is_given_once(assessed, gathered):
    start = hours_ago(5)
    assessed(record_csv(QUIET, start=start)), assessed(record_csv(QUIET, start=start) + b"\n")
    assert len(gathered().chosen) == 1


def test_damage_found_after_two_strong_earthquakes_labels_neither(shake, label, gathered):
    shake(SEVERE, 30), shake(MODERATE, 10)
    label("severe")
    assert labels(gathered()) == [None, None]
    assert causes(gathered()) == [
        "another earthquake before the inspection may have done the damage"
    ]


def test_nor_does_it_after_a_strong_earthquake_that_went_unrecorded(
    shake, label, edit, owner, run_jobs, gathered
):
    place = {"latitude": 35.5, "longitude": -117.5}
    edit(**place)
    Structure.objects.update(created_at=hours_ago(100))
    shake(MODERATE, 30)
    label("moderate")
    assert labels(gathered()) == ["moderate"]
    describing.add(owner.agency, Details(start=hours_ago(10), magnitude=7, **place), owner)
    run_jobs()
    assert labels(gathered()) == [None]


def test_damage_that_was_there_before_is_not_put_down_to_an_earthquake(
    structure, shake, label, gathered
):
    signed(structure, "moderate", seen_at=hours_ago(50))
    shake(QUIET, 10)
    label("moderate")
    assert causes(gathered()) == ["the structure was already damaged before it"]


@pytest.mark.parametrize("undoing", ["void", "withdraw", "repair"])
def test_a_label_goes_with_what_it_rests_on(undoing, structure, owner, shake, label, gathered):
    record, inspection = shake(MODERATE, 10), label("moderate")
    assert labels(gathered()) == ["moderate"]
    if undoing == "void":
        inspecting.void(inspection, "The wrong building.", owner)
    elif undoing == "withdraw":
        actions.withdraw(record, owner)
    else:
        report = RepairReport(repaired_at=hours_ago(0), description="Walls", damage_class="none")
        repairing.record_repair(structure, report, owner)
    assert labels(gathered()) == ([None] if undoing == "void" else [])


def test_doubtful_data_is_left_out_though_it_is_labelled(shake, label, gathered):
    shake(SEVERE, 10, duration_s=16)  # it ends while the shaking is strong
    label("severe")
    assert (labels(gathered()), causes(gathered())) == ([], ["its data are in doubt"])


def test_a_drills_record_is_never_given(structure, owner, run_jobs, measurements_only, gathered):
    drill = drills.start(owner.agency, Scenario(latitude=35, longitude=-117), owner)
    Job.objects.all().delete()
    upload = SimpleUploadedFile("drill.csv", record_csv(MODERATE))
    record = actions.upload(structure, [upload], Hints(), owner, drill.pk)
    run_jobs()
    assert record.windows.get().assessments.get().damage_class == "moderate"
    assert not gathered().chosen
