"""A run's life, from its request to its end."""

from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from domain.errors import InputError
from inference.hybrid.site.inputs import TINY
from shm_portal.assessments import history
from shm_portal.audit.models import Entry
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job, Queue
from shm_portal.registry.models import Version
from shm_portal.training import promoting, runs
from shm_portal.training.models import Run
from shm_portal.triage import actions, judging
from tests.support.inspecting import hours_ago, signed
from tests.support.shaking import QUIET, building, record_csv
from tests.support.training import point, promoted, trainer, work_with

START = "/api/v1/structures/town-hall/trainings/"


def let_leases_lapse():
    Job.objects.update(lease_until=timezone.now() - timedelta(minutes=1))


def killed(structure, records, present, work, *, progress, curve, **options):
    (work / "checkpoint").write_text("epoch 1")
    progress("Fine-tuning", 1, 3)
    curve(point(1))
    raise KeyboardInterrupt  # which, like a kill, nothing in the worker handles


def stored_weights():
    return default_storage.listdir("models")[1] if default_storage.exists("models") else []


def test_a_real_run_makes_a_model_that_judges_the_next_record(
    structure, owner, api, send, run_jobs
):
    send(record_csv(QUIET, start=hours_ago(5)))
    run_jobs()
    judging.label(signed(structure, "none"), None, owner)
    run = runs.start(structure, owner, TINY)
    Run.objects.update(seed=0)
    run_jobs()

    said = api.get(f"/api/v1/trainings/{run.pk}/").json()
    assert (said["status"], said["message"]) == ("done", "")
    assert said["curve"]
    assert not runs.work_folder(run.pk).exists()
    model = api.get(f"/api/v1/models/{said['model']}/").json()
    assert model["comparison"]["twin"]["earthquakes"] > 0
    version = Version.objects.get()
    assert [*version.run.labels.values()] == ["none"]

    promoting.promote(version, "A trial.", owner, model["confirm"])
    record = send(record_csv(QUIET, seed=1))
    run_jobs()
    assert history.worst_current(record).weights_sha256 == model["card"]["sha256"]


def test_too_little_data_is_refused_at_once_with_how_much_is_needed(api, edit):
    edit(frequencies_hz=[])
    answer = api.post(START)
    assert (answer.status_code, answer.json()["code"]) == (409, "too_little_data")
    assert "3 more would do" in answer.json()["detail"]
    data = api.get("/api/v1/structures/town-hall/training-data/").json()
    assert data["lacks"] == [answer.json()["detail"]]
    assert not Job.objects.exists()


def test_one_run_for_a_structure_and_a_limit_for_an_agency(
    structure, owner, outsider, api, monkeypatch
):
    monkeypatch.setattr(runs, "MOST_OPEN", 2)

    def added(user, slug):
        return actions.save_structure(user.agency, building(slug, frequencies_hz=[1]))

    assert api.post(START).status_code == 202
    assert api.post(START).json()["code"] == "already_training"
    runs.start(added(owner, "depot"), owner)
    with pytest.raises(runs.Refused, match="2 runs at a time"):
        runs.start(added(owner, "school"), owner)
    theirs = runs.start(added(outsider, "depot"), outsider)
    queue.claim(Queue.TRAIN)
    assert queue.claim(Queue.TRAIN).key == str(theirs.pk)  # ahead of our second


def test_progress_and_curves_show_while_it_runs_and_a_cancel_stops_it(structure, api):
    run_id, went_on = api.post(START).json()["id"], []
    address = f"/api/v1/trainings/{run_id}/"

    def cancelled_midway(*given, progress, curve, **options):
        progress("Fine-tuning", 1, 3)
        curve(point(1))
        went_on.append(api.get(address).json())
        api.post(f"{address}cancel/")
        progress("Comparing", 0, 1)
        went_on.append("past the cancel")

    work_with(cancelled_midway)
    (seen,) = went_on
    assert [seen[name] for name in ("status", "stage", "done")] == ["running", "Fine-tuning", 1]
    assert seen["curve"] == [point(1).model_dump()]
    assert api.post(f"{address}cancel/").json()["status"] == "cancelled"
    assert not runs.work_folder(run_id).exists()
    assert not queue.waiting().exists()
    assert api.post(START).status_code == 202


def test_a_cancel_at_the_last_moment_leaves_no_version_and_no_file(structure, owner):
    run, before = runs.start(structure, owner), stored_weights()

    def cancelled_at_the_end(*given, **options):
        result = trainer()(*given, **options)
        runs.cancel(Run.objects.get(), owner)
        return result

    work_with(cancelled_at_the_end)
    run.refresh_from_db()
    assert (run.status, Version.objects.count(), stored_weights()) == ("cancelled", 0, before)


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_killed_run_resumes_unless_what_it_was_given_has_changed(
    is_changed, structure, owner, edit
):
    run, found = runs.start(structure, owner), []
    with pytest.raises(KeyboardInterrupt):
        work_with(killed)
    let_leases_lapse()
    run.refresh_from_db()
    assert runs.status_of(run) == "queued"
    if is_changed:
        edit(frequencies_hz=[1.2])

    def resumed(structure, records, present, work, **options):
        found.extend(path.name for path in work.parent.rglob("checkpoint"))
        return trainer()(structure, records, present, work, **options)

    work_with(resumed)
    run.refresh_from_db()
    assert found == ([] if is_changed else ["checkpoint"])
    assert (run.status, [each.epoch for each in run.points()]) == ("done", [1, 2, 3])


def test_a_run_that_keeps_breaking_fails_and_says_so(structure, owner, api):
    run = runs.start(structure, owner)

    def broken(*given, **options):
        raise MemoryError

    for _ in range(queue.MAX_TRIES + 1):
        work_with(broken)
        let_leases_lapse()
    said = api.get(f"/api/v1/trainings/{run.pk}/").json()
    assert (said["status"], said["model"]) == ("failed", None)
    assert "broke off 3 times" in said["message"]
    assert Entry.objects.filter(action="model.failed").exists()
    assert api.post(f"/api/v1/trainings/{run.pk}/cancel/").json()["code"] == "already_ended"

    runs.clear_work_folders()
    assert runs.work_folder(run.pk).exists()
    Run.objects.update(ended_at=timezone.now() - 2 * runs.WINDING_DOWN)
    runs.clear_work_folders()
    assert not runs.work_folder(run.pk).exists()


def test_what_another_try_cannot_mend_fails_at_once(structure, owner, edit):
    def no_twin(*given, **options):
        raise InputError("the twin", "no structure fits these frequencies")

    def message_after(change, train_site):
        run = runs.start(structure, owner)
        change()
        work_with(train_site)
        run.refresh_from_db()
        assert run.status == "failed"
        return run.message

    assert "no structure fits" in message_after(lambda: None, no_twin)
    version = promoted(structure, owner)
    spoil = lambda: default_storage.delete(version.weights.name)  # noqa: E731
    assert "cannot be opened" in message_after(spoil, trainer())
    assert "3 more would do" in message_after(lambda: edit(frequencies_hz=[]), trainer())
