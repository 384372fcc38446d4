"""Finding what a request names. Whatever belongs to another agency does not exist."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, QueryDict
from django.shortcuts import get_object_or_404

from shm_portal.agencies.models import User
from shm_portal.earthquakes.models import Earthquake
from shm_portal.records.models import Record
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import queries


def user_of(request: HttpRequest) -> User:
    return cast(User, request.user)  # the middleware has turned everyone else away


def editor(request: HttpRequest) -> User:
    if not user_of(request).can_edit:
        raise PermissionDenied
    return user_of(request)


def inspector(request: HttpRequest) -> User:
    if not user_of(request).can_inspect:
        raise PermissionDenied
    return user_of(request)


def admin(request: HttpRequest) -> User:
    if not user_of(request).is_admin:
        raise PermissionDenied
    return user_of(request)


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def structure_of(request: HttpRequest, slug: str) -> Structure:
    return get_object_or_404(queries.structures(user_of(request).agency), slug=slug)


def record_of(request: HttpRequest, record_id: UUID) -> Record:
    return get_object_or_404(
        queries.records(user_of(request).agency, with_drills=True), pk=record_id
    )


def earthquake_of(request: HttpRequest, earthquake_id: UUID) -> Earthquake:
    """One that was merged stands for the one that it joined."""
    earthquake = get_object_or_404(user_of(request).agency.earthquakes, pk=earthquake_id)
    return earthquake.merged_into or earthquake


@contextmanager
def editing(request: HttpRequest, slug: str) -> Iterator[Structure]:
    """Locks the structure while a change is merged into it, so that no other change is lost."""
    structure = structure_of(request, slug)
    editor(request)
    if request.method == "POST":
        with transaction.atomic():
            yield store.locked(structure.pk)
    else:
        yield structure
