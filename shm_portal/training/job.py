"""The job that trains a structure's model. Only workers import it."""

import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Exists
from django.utils import timezone

from domain.errors import InputError
from domain.timing import cut, origin
from domain.trace import Trace
from domain.training import CurvePoint
from inference.card import SHIPPED, shipped_card
from inference.hybrid.site.inputs import Budget, SiteRecord
from inference.hybrid.site.train import train_site
from ingest.source import Hints
from shm_portal import pipeline
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job
from shm_portal.records import originals
from shm_portal.records.models import Record
from shm_portal.records.text import storable
from shm_portal.registry import files, versions
from shm_portal.registry.models import Version
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.training import runs
from shm_portal.training.gathering import Material, gather, labels_by_window
from shm_portal.training.models import Run, RunStatus

REPORT_EVERY_S = 1.0


class Reporter:
    """Shows how far a run has come. Each write raises `Overtaken` once it has been cancelled."""

    def __init__(self, job: Job, run: Run) -> None:
        self._job, self._run = job, run
        self._due_s = 0.0

    def progress(self, stage: str, done: int, total: int) -> None:
        if stage != self._run.stage or time.monotonic() >= self._due_s:
            self.write(stage=stage, done=done, total=total)
            self._due_s = time.monotonic() + REPORT_EVERY_S

    def curve(self, point: CurvePoint) -> None:
        """An epoch that a kill cut off from its checkpoint is run, and reported, again."""
        points = {(each.stage, each.epoch): each for each in [*self._run.points(), point]}
        self.write(curve=[each.model_dump() for each in points.values()])

    def write(self, **fields: Any) -> None:
        # One statement, so that this low-priority process never sits on SQLite's only lock.
        row = Run.objects.filter(Exists(queue.this_attempt(self._job)), pk=self._run.pk)
        if not row.exclude(status=RunStatus.CANCELLED).update(**fields, updated_at=timezone.now()):
            raise queue.Overtaken
        vars(self._run).update(fields)


def run(job: Job) -> None:
    asked = Run.objects.select_related("structure").get(pk=job.key)
    try:
        _train(job, asked)
    except InputError as error:
        _fail(job, asked, storable(str(error)))
    except files.Unreadable as error:
        _fail(job, asked, f"The site model in force cannot be compared with: {error}.")
    finally:
        if Run.objects.filter(pk=asked.pk).exclude(ended_at=None).exists():
            shutil.rmtree(runs.work_folder(asked.pk), ignore_errors=True)


def give_up(job: Job) -> None:
    cause = f"Training broke off {queue.MAX_TRIES} times; the worker's log has the cause."
    _fail(job, Run.objects.get(pk=job.key), cause)


def _train(job: Job, asked: Run) -> None:
    structure, reporter = asked.structure, Reporter(job, asked)
    material = gather(structure)
    if lacks := material.lacks:  # a record may have been withdrawn while it waited
        return _fail(job, asked, " ".join(lacks))
    description = material.description
    rival = versions.in_force(structure.pk, description)
    rival_sha256 = versions.card_of(rival, description).sha256
    digest = material.digest(rival_sha256, shipped_card(description).sha256)
    if digest != asked.digest:
        shutil.rmtree(runs.work_folder(asked.pk), ignore_errors=True)
        reporter.write(digest=digest, labels=labels_by_window(material.chosen), curve=[])
    reporter.write(status=RunStatus.RUNNING, stage="Starting", done=0, total=0)
    work = runs.work_folder(asked.pk) / digest[:16]
    work.mkdir(parents=True, exist_ok=True)

    with _folder_of(rival) as present:
        card, comparison = train_site(
            description,
            _records(structure, material, reporter),
            present,
            work,
            ambient=material.ambient,
            seed=asked.seed,
            budget=Budget(**asked.budget),
            progress=reporter.progress,
            curve=reporter.curve,
        )
    stored = files.keep(work / "candidate", card)
    try:
        with _settling(job, asked, Job.Status.DONE):
            asked.version = structure.versions.create(
                number=versions.next_number(structure.pk),
                sha256=card.sha256,
                weights=stored,
                card=card.model_dump_json(indent=2),
                comparison=comparison.model_dump_json(round_trip=True),
                rival_sha256=rival_sha256,
            )
            runs.end(asked, RunStatus.DONE)
            runs.note(
                asked, None, "trained", f"Trained {asked.version}, which is not yet in force."
            )
    except Exception:
        default_storage.delete(stored)
        raise


def _folder_of(version: Version | None) -> AbstractContextManager[Path]:
    return files.as_folder(version) if version else nullcontext(SHIPPED)


def _records(structure: Structure, material: Material, reporter: Reporter) -> Iterator[SiteRecord]:
    """From the originals, as an assessment reads them, with one record in memory at a time."""
    description, chosen = structure.describe(), material.chosen

    @lru_cache(1)
    def traces_of(record: Record) -> list[Trace]:
        sources = [originals.load(file) for file in record.files.all()]
        then = description.without_changes_after(record.uploaded_at)
        return pipeline.read(then, sources, Hints(**record.hints))

    for number, shaking in enumerate(chosen):
        reporter.progress("Reading the site's records", number, len(chosen))
        window = shaking.window
        part = cut(traces_of(window.record), window.offset_s, window.end_s)
        then = description.without_changes_after(window.record.uploaded_at).at(origin(part))
        yield SiteRecord(shaking.earthquake, then, part, shaking.label)


def _fail(job: Job, asked: Run, message: str) -> None:
    with _settling(job, asked, Job.Status.FAILED):
        runs.end(asked, RunStatus.FAILED, message)
        runs.note(asked, None, "failed", f"The training of a model failed. {message}")


@contextmanager
def _settling(job: Job, asked: Run, status: Job.Status) -> Iterator[None]:
    with transaction.atomic():
        store.locked(asked.structure_id)
        queue.confirm(job, status)
        yield
