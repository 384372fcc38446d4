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


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def structure_of(request: HttpRequest, slug: str) -> Structure:
    return get_object_or_404(queries.structures(user_of(request).agency), slug=slug)


def record_of(request: HttpRequest, record_id: UUID) -> Record:
    return get_object_or_404(queries.records(user_of(request).agency), pk=record_id)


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
