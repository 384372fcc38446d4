"""Describing earthquakes from a network's files, and finding which one a file is about."""

import hashlib
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from domain.earthquake import SAME_EARTHQUAKE, UNDATED_DELAY, Details
from domain.errors import InputError
from inference.shaking import Origin, from_origin
from ingest.earthquakes import catalogue, shakemap
from ingest.source import SourceFile
from shm_portal.agencies.models import Agency, User
from shm_portal.display.times import local_time
from shm_portal.earthquakes.models import Earthquake
from shm_portal.records.text import storable
from shm_portal.triage import grouping

SAME_ORIGIN = timedelta(seconds=10)  # revisions, and other networks, move an origin time less
SAMPLED_STRUCTURES = 200


def add(agency: Agency, details: Details, user: User | None) -> Earthquake:
    """The same origin again is a revision. A twin would have no records, and grey every state."""
    span = (details.start - SAME_ORIGIN, details.start + SAME_ORIGIN)
    known = agency.earthquakes.filter(start__range=span, is_described=True, is_drill=False)
    if own := known.filter(merged_into=None).first():
        return revise(own, details, user)
    if (merged := known.first()) and merged.merged_into:
        return merged.merged_into  # an aftershock's origin says nothing of its main shock's
    return grouping.add(agency, details, user)


def revise(earthquake: Earthquake, details: Details, user: User | None) -> Earthquake:
    """What the details leave out stays as it is."""
    said = details.model_dump(exclude_none=True)
    return grouping.describe(earthquake, earthquake.details().model_copy(update=said), user)


def candidates(agency: Agency, upload: UploadedFile) -> list[Details]:
    """A file's earthquakes, from the one that shook the agency's structures most."""
    found = catalogue.read(_source(upload))
    placed = agency.structures.exclude(latitude=None).order_by("latitude")
    places = np.array(placed.values_list("latitude", "longitude"), float).reshape(-1, 2)
    places = places[:: len(places) // SAMPLED_STRUCTURES + 1]

    def size(details: Details) -> tuple[float, float]:
        magnitude, latitude, longitude = details.magnitude or 0, details.latitude, details.longitude
        if latitude is None or longitude is None or not len(places):
            return 0.0, magnitude
        return from_origin(places, Origin(magnitude, latitude, longitude)).max(), magnitude

    return sorted(found, key=size, reverse=True)


def fits(details: Details, earthquake: Earthquake) -> bool:
    """By time, as records are grouped. An undated one's start is when its first record arrived."""
    reach = SAME_EARTHQUAKE if earthquake.is_dated else UNDATED_DELAY
    return -SAME_EARTHQUAKE <= earthquake.start - details.start <= reach


def at(found: Sequence[Details], time: datetime) -> list[Details]:
    """Those of that very second, or else those near it."""
    exact = [details for details in found if abs(details.start - time) < timedelta(seconds=1)]
    return exact or [details for details in found if abs(details.start - time) <= SAME_EARTHQUAKE]


def give_shakemap(earthquake: Earthquake, upload: UploadedFile, user: User | None) -> None:
    """Its header also describes an earthquake that no one has described."""
    file = _source(upload)
    mapped, grid = shakemap.read(file)
    if not fits(mapped, earthquake):
        theirs, ours = (
            local_time(e.start, earthquake.agency.timezone) for e in (mapped, earthquake)
        )
        cause = f"maps the earthquake of {theirs}, and this one was at {ours}"
        raise InputError(file.name, f"{cause}; if they are the same, correct this one's time first")
    with file.open() as stream:
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    with transaction.atomic():
        grouping.set_shakemap(earthquake, file.name, sha256, grid, user)
        if not earthquake.is_described:
            grouping.describe(earthquake, mapped, user)


def _source(upload: Any) -> SourceFile:
    """Django keeps only a small upload in memory, so a large one is refused unread."""
    is_on_disk = hasattr(upload, "temporary_file_path")
    data = Path(upload.temporary_file_path()) if is_on_disk else upload.read()
    return SourceFile(storable(upload.name or "file")[-255:], data)
