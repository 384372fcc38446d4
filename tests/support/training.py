"""Site models made at once: the shipped weights, scaled, with a made-up comparison."""

import hashlib
import math
from unittest.mock import patch

import safetensors.numpy

from domain.damage import GRADES, DamageClass
from domain.training import Comparison, CurvePoint, Performance, Trial
from inference.card import SHIPPED, Site, shipped_card
from shm_portal.jobs.models import Queue
from shm_portal.jobs.runner import run_next
from shm_portal.training import promoting, runs

TRAIN_SITE = "shm_portal.training.job.train_site"


def performance(missed, cases=10):
    """Right on `cases` of each class, but for `missed` minor ones that it calls none."""
    confusion = {true: {given: cases * (given == true) for given in DamageClass} for true in GRADES}
    confusion["minor"] |= {"none": missed, "minor": cases - missed}
    accuracy = 1 - missed / (4 * cases)
    bins = [(0.55, 0.6, cases), (0.75, 0.8, cases), (0.97, accuracy, 2 * cases)]
    return Performance(
        scores={"accuracy": accuracy, "calibration_error": 0.02, "severe_recall": None},
        confusion=confusion,
        reliability=[dict(zip(("confidence", "accuracy", "cases"), b, strict=True)) for b in bins],
    )


def comparison(missed=1):
    """The present model misses 3."""
    twin = Trial(
        source="twin",
        earthquakes=40,
        damaging=30,
        candidate=performance(missed),
        present=performance(3),
    )
    site = Trial(
        source="site",
        earthquakes=4,
        damaging=3,
        candidate=performance(0, cases=1),
        present=performance(1, cases=1),
    )
    return Comparison(twin=twin, site=site)


def point(epoch, stage="Fine-tuning"):
    loss = 1 / (epoch + 1)
    return CurvePoint(stage=stage, epoch=epoch, training_loss=loss, validation_loss=loss + 0.1)


def trainer(times=1.01, missed=1):
    """Stands in for `train_site`. Its model's drifts are `times` the shipped model's."""

    def train_site(structure, records, present, work, *, curve, **options):
        card, folder = shipped_card(structure), work / "candidate"
        tensors = safetensors.numpy.load_file(SHIPPED / f"{card.name}.safetensors")
        tensors["head.2.bias"] = tensors["head.2.bias"].copy()
        tensors["head.2.bias"][3:6] += math.log(times)  # the mixture's centres
        content = safetensors.numpy.save(tensors)
        own = {"sha256": hashlib.sha256(content).hexdigest(), "limits": "For this site alone."}
        own["site"] = Site.of(structure)
        folder.mkdir(exist_ok=True)
        (folder / f"{card.name}.safetensors").write_bytes(content)
        for epoch in (1, 2, 3):
            curve(point(epoch))
        return card.model_copy(update=own), comparison(missed)

    return train_site


def work_with(train_site):
    with patch(TRAIN_SITE, train_site):
        assert run_next(Queue.TRAIN)


def candidate(structure, user, **options):
    run = runs.start(structure, user)
    work_with(trainer(**options))
    run.refresh_from_db()
    assert run.version, run.message
    return run.version


def promoted(structure, user, **options):
    version = candidate(structure, user, **options)
    promoting.promote(version, "It fits the site better.", user)
    return version
