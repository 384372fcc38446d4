"""What inspections and repairs do to a structure's state and placard, in any order of arrival."""

from itertools import permutations

import pytest

from domain.errors import InputError
from domain.inspection import FindingError, RepairReport
from shm_portal.earthquakes.models import Earthquake
from shm_portal.inspections import queries, removal
from shm_portal.inspections.models import Inspection
from shm_portal.triage import assigning, inspecting, judging, repairing
from shm_portal.triage.models import DrillState
from tests.support.inspecting import hours_ago, inspector_of, photo, progress_of, signed
from tests.support.shaking import MODERATE, QUIET, SEVERE, record_csv

FAINT, STRONG = QUIET, 0.001  # neither damages the building, but the second passes 0.04 g


@pytest.fixture
def shake(assessed):
    def shake(drift, hours=None):
        start = None if hours is None else hours_ago(hours)
        return assessed(record_csv(drift, start=start, seed=1))

    return shake


@pytest.fixture
def repair(structure, owner):
    def repair(hours, left="none"):
        report = RepairReport(
            repaired_at=hours_ago(hours), description="Braced.", damage_class=left
        )
        return repairing.record_repair(structure, report, owner)

    return repair


def stages(structure):
    rows = structure.agency.structures.all()
    names = ("unassigned", "assigned", "inspected", "reopened")
    return {name for name in names if queries.with_status(rows, name, None)}


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_things_count_by_their_own_time(order, structure, shake, state):
    steps = [
        lambda: shake(SEVERE, 9),
        lambda: signed(structure, "minor", seen_at=hours_ago(6)),
        lambda: shake(FAINT, 3),
    ]
    for step in order:
        steps[step]()
    assert (state().damage_class, state().basis, state().reopened) == ("minor", "inspection", False)
    assert (progress_of(structure).placard, stages(structure)) == ("inspected", {"inspected"})


def test_a_quiet_aftershock_leaves_confirmed_damage(structure, shake, state):
    signed(structure, "severe", seen_at=hours_ago(6))
    shake(FAINT, 3)
    assert (state().damage_class, state().reason) == ("severe", "An inspector found severe damage.")


def test_an_undated_record_counts_from_its_arrival(structure, shake, state):
    signed(structure, "none")
    shake(MODERATE)
    assert (state().damage_class, progress_of(structure).placard) == ("moderate", "")
    signed(structure, "none")
    assert (state().damage_class, progress_of(structure).placard) == ("none", "inspected")


@pytest.mark.parametrize("is_signed_first", [True, False])
def test_strong_shaking_after_the_walk_reopens_it(is_signed_first, structure, shake, state):
    steps = [lambda: signed(structure, "none", seen_at=hours_ago(2)), lambda: shake(STRONG, 1)]
    for step in steps if is_signed_first else reversed(steps):
        step()
    progress = progress_of(structure)
    assert (state().damage_class, state().reopened, progress.status) == ("none", True, "reopened")
    assert (progress.placard, progress.placard_words) == ("", "Was inspected (shaken since)")
    assert stages(structure) == {"unassigned", "reopened"}


def test_a_red_placard_stays_up_when_reopened(structure, shake, owner):
    signed(structure, "severe", seen_at=hours_ago(2))
    shake(STRONG, 1)
    assigning.assign([structure], owner, owner)
    assert (progress_of(structure).placard, stages(structure)) == (
        "unsafe",
        {"assigned", "reopened"},
    )


def test_green_lapses_while_a_new_record_waits(structure, send, run_jobs, measurements_only):
    signed(structure, "minor", seen_at=hours_ago(2))
    send(record_csv(FAINT, start=hours_ago(1)))
    assert (progress_of(structure).placard, progress_of(structure).status) == ("", "inspected")
    run_jobs()
    assert progress_of(structure).placard == "inspected"


def test_an_inspector_who_could_not_tell_settles_nothing(structure, shake, state):
    shake(MODERATE, 3)
    signed(structure, "unknown")
    assert (state().damage_class, progress_of(structure).status) == ("moderate", "reopened")


def test_voiding_brings_back_what_it_had_settled(structure, shake, state, owner):
    shake(SEVERE, 9)
    first = signed(structure, "moderate", seen_at=hours_ago(5))
    second = signed(structure, "none", notes="It was plaster.")
    assert state().damage_class == "none"
    inspecting.void(second, "The wrong building.", owner)
    assert (state().damage_class, progress_of(structure).placard) == ("moderate", "restricted")
    inspecting.void(first, "Likewise.", owner)
    assert (state().damage_class, progress_of(structure).status) == ("severe", "unassigned")


@pytest.mark.parametrize(
    "lower",
    [
        {"damage_class": "moderate", "placard": "unsafe"},
        {"damage_class": "severe", "placard": "restricted"},
    ],
)
def test_lowering_a_finding_needs_a_note(lower, structure, owner, state):
    signed(structure, "severe", seen_at=hours_ago(1))
    with pytest.raises(FindingError, match="say why you find less"):
        signed(structure, by=owner, **lower)
    signed(structure, by=owner, notes="Shored.", **lower)
    assert (state().damage_class, progress_of(structure).placard) == tuple(lower.values())


def test_a_worse_finding_is_not_buried_by_one_signed_in_ignorance(structure, owner, state):
    signed(structure, "none", seen_at=hours_ago(1))
    signed(structure, "severe", by=owner, seen_at=hours_ago(2))
    assert (state().damage_class, progress_of(structure).placard) == ("severe", "unsafe")


def test_a_milder_finding_of_an_earlier_day_changes_nothing(structure, owner, state):
    signed(structure, "severe", seen_at=hours_ago(1))
    signed(structure, "none", by=owner, seen_at=hours_ago(30))
    assert (state().damage_class, progress_of(structure).placard) == ("severe", "unsafe")


def test_a_repair_sets_the_class_and_leaves_the_placard(structure, repair, state, owner):
    signed(structure, "severe", seen_at=hours_ago(9))
    done = repair(5, "minor")
    assert (state().damage_class, state().basis) == ("minor", "repair")
    assert progress_of(structure).placard_words == "Unsafe (repaired since)"
    repairing.void_repair(done, "Not finished.", owner)
    assert (state().damage_class, progress_of(structure).placard_words) == ("severe", "Unsafe")
    repair(4)
    assert signed(structure, "none").status == "signed"  # with no note


def test_a_repair_clears_no_later_damage_and_revives_no_green(structure, repair, shake, state):
    signed(structure, "none", seen_at=hours_ago(9))
    shake(MODERATE, 5)
    repair(6)
    assert state().damage_class == "moderate"
    repair(4)
    assert (state().damage_class, progress_of(structure).placard) == ("none", "")


def test_nothing_is_dated_in_the_future(structure, repair):
    with pytest.raises(FindingError, match="future"):
        signed(structure, "none", seen_at=hours_ago(-0.1))
    with pytest.raises(FindingError, match="future"):
        repair(-0.1)


def test_a_signed_inspection_is_never_edited(structure):
    inspection = signed(structure, "severe")
    with pytest.raises(inspecting.Closed):
        inspecting.save(
            inspection, inspection.finding().model_copy(update={"notes": "x"}), inspection.assignee
        )
    with pytest.raises(ValueError, match="never edited"):
        inspection.save()


def test_a_drill_touches_nothing_real(structure, owner, state, django_capture_on_commit_callbacks):
    real = signed(structure, "none", seen_at=hours_ago(1))
    drill = Earthquake.objects.create(
        agency=owner.agency, start=hours_ago(0.5), is_dated=True, is_drill=True
    )
    draft = inspecting.start(structure, inspector_of(owner.agency), drill)
    inspecting.add_photo(draft, photo(), draft.assignee)
    stored = draft.photos.get().original
    played = signed(structure, "severe", earthquake=drill)
    assert (state().damage_class, progress_of(structure).placard) == ("none", "inspected")
    assert DrillState.objects.get().damage_class == "severe"
    assert progress_of(structure, drill.pk).placard_words == "Unsafe"
    with pytest.raises(InputError, match="never a training label"):
        judging.label(played, None, owner)
    with django_capture_on_commit_callbacks(execute=True):
        removal.forget_drill(drill.pk)
    assert list(Inspection.objects.all()) == [real]
    assert not stored.storage.exists(stored.name)


def test_the_verdict_and_the_label_go_to_the_main_shock(structure, shake, owner):
    main, after = shake(SEVERE, 9), shake(FAINT, 8)
    inspection = signed(structure, "moderate", seen_at=hours_ago(5))
    later = shake(FAINT, 2)
    assert (inspection.model_class, inspection.assessment.window.record) == ("severe", main)
    assert {outcome.record_id for outcome in judging.judged(inspection)} == {main.pk, after.pk}

    judging.label(inspection, None, owner)
    labels = queries.labels(owner.agency)
    assert [(row.window.record, row.damage_class) for row in labels] == [(main, "moderate")]
    unjudged = later.windows.get(kind="earthquake").assessments.get()
    with pytest.raises(InputError, match="did not judge"):
        judging.label(inspection, [unjudged.pk], owner)
    inspecting.void(inspection, "The wrong building.", owner)
    assert not labels.all()


def test_a_second_opinion_takes_back_a_label_that_it_contradicts(structure, shake, owner):
    shake(SEVERE, 9)
    judging.label(signed(structure, "none", seen_at=hours_ago(5)), None, owner)
    assert signed(structure, "severe").model_class == "severe"
    assert not queries.labels(owner.agency)
