"""Assigning, filling in, signing and voiding inspections."""

from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet, prefetch_related_objects
from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import PermissionDenied, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from domain.errors import listed
from domain.inspection import Finding, FindingError
from shm_portal.agencies.models import Role, User
from shm_portal.api import inspection_bodies as bodies
from shm_portal.api.base import (
    BINARY,
    PAGE_PARAMETERS,
    REFUSALS,
    AgencyView,
    FileView,
    Since,
    answer,
    page_of,
    parameters_of,
)
from shm_portal.api.errors import Conflict, Refusal, validated
from shm_portal.api.inspection_bodies import StoredInspection
from shm_portal.earthquakes.models import Earthquake
from shm_portal.inspections import listing, queries
from shm_portal.inspections.models import OPEN
from shm_portal.reports import inspection_list, lists
from shm_portal.suspects import shown
from shm_portal.suspects.reading import briefed, may_have_moved
from shm_portal.triage import assigning, inspecting, judging

ANSWERS = {200: StoredInspection, 409: Refusal, **REFUSALS}


class InspectionsWanted(listing.InspectionFilter, Since):
    pass


class FindingView(AgencyView):
    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, FindingError):
            exc = ValidationError(exc.faults)
        elif isinstance(exc, inspecting.Closed):
            exc = Conflict(f"This inspection cannot be changed: {exc.cause}.", "inspection_closed")
        return super().handle_exception(exc)


class InspectionView(FindingView):
    def rows(self) -> QuerySet[Any]:
        return queries.inspections(self.user.agency)

    def found(self, inspection_id: UUID) -> Any:
        return get_object_or_404(self.rows(), pk=inspection_id)

    def show(self, inspection_id: UUID, status: int = 200) -> Response:
        return answer(_bodies([self.found(inspection_id)])[0], status)

    def person(self, username: str | None) -> User:
        person = self.user.agency.users.filter(username=username or self.user.username).first()
        if not person:
            raise ValidationError({"assignee": "no member of this agency has this username"})
        return person

    def earthquake(self, earthquake_id: UUID | None) -> Earthquake | None:
        if not earthquake_id:
            return None
        found = self.user.agency.earthquakes.filter(pk=earthquake_id).first()
        if not found:
            raise ValidationError({"earthquake": "this agency has no such earthquake"})
        return found.merged_into or found


class Inspections(InspectionView):
    @extend_schema(
        "list_inspections",
        [*parameters_of(InspectionsWanted), *PAGE_PARAMETERS],
        responses={200: page_of(StoredInspection), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The latest first. A posted one changes with its structure's state, an open one with its
        suspected place."""
        wanted = self.query(InspectionsWanted)
        rows = listing.listed(self.user, wanted)
        if since := wanted.updated_since:
            moved = Q(structure__state__updated_at__gte=since) | Q(drilled__updated_at__gte=since)
            rebriefed = Q(status__in=OPEN, drill=None, structure__in=may_have_moved(since))
            rows = rows.alias(moved=moved).filter(
                Q(updated_at__gte=since) | Q(is_posted=True, moved=True) | rebriefed
            )
        return self.page(rows, order=listing.LATEST_FIRST, bodies_of=_bodies)

    @extend_schema(
        "assign_inspections",
        request=bodies.Assignment,
        responses={201: bodies.Assigned, **REFUSALS},
    )
    def post(self, request: Request) -> Response:
        """One for each structure. Another's assignment moves, unless they have begun it."""
        asked = validated(bodies.Assignment, request.data)
        structures = list(self.user.agency.structures.filter(slug__in=asked.structures))
        if unknown := set(asked.structures) - {structure.slug for structure in structures}:
            raise ValidationError({"structures": f"this agency has no {listed(sorted(unknown))}"})
        assignee, earthquake = self.person(asked.assignee), self.earthquake(asked.earthquake)
        made = assigning.assign(structures, assignee, self.user, earthquake, asked.instructions)
        rows = self.rows().filter(pk__in=[row.pk for row in made]).order_by(*listing.URGENT_FIRST)
        return answer(bodies.Assigned(results=_bodies(list(rows))), 201)


class InspectionFile(FileView):
    @extend_schema(
        "download_inspections",
        [
            OpenApiParameter("form", str, OpenApiParameter.PATH, enum=list(lists.MEDIA_TYPES)),
            *parameters_of(listing.InspectionFilter),
        ],
        responses={
            (200, "text/csv"): BINARY,
            (200, "application/geo+json"): {"type": "object"},
            **REFUSALS,
        },
    )
    def get(self, request: Request, form: str) -> StreamingHttpResponse:
        """The list as a file. Open and reopened ones come in inspection order."""
        return inspection_list.download(self.user, self.query(listing.InspectionFilter), form)


class Start(InspectionView):
    writers = Role.INSPECTOR

    @extend_schema(
        "start_inspection",
        request=bodies.InspectionStart,
        responses={201: StoredInspection, **REFUSALS},
    )
    def post(self, request: Request, slug: str) -> Response:
        """The caller's own draft for the structure, begun now if there is none."""
        structure = get_object_or_404(self.user.agency.structures, slug=slug)
        earthquake = self.earthquake(validated(bodies.InspectionStart, request.data).earthquake)
        return self.show(inspecting.start(structure, self.user, earthquake).pk, 201)


class OneInspection(InspectionView):
    writers = Role.INSPECTOR

    @extend_schema("get_inspection", responses={200: StoredInspection, **REFUSALS})
    def get(self, request: Request, inspection_id: UUID) -> Response:
        """The inspector's finding beside the model's verdict."""
        return self.show(inspection_id)

    @extend_schema("save_inspection", request=Finding, responses=ANSWERS)
    def patch(self, request: Request, inspection_id: UUID) -> Response:
        """Changes the given fields of the caller's own draft."""
        row = self.found(inspection_id)
        inspecting.save(row, _merged(row, validated(Finding, request.data)), self.user)
        return self.show(inspection_id)


class Sign(InspectionView):
    writers = Role.INSPECTOR

    @extend_schema("sign_inspection", request=bodies.Signature, responses=ANSWERS)
    def post(self, request: Request, inspection_id: UUID) -> Response:
        """Sets the placard and the structure's state. The same call again changes nothing."""
        row = self.found(inspection_id)
        said = validated(bodies.Signature, request.data)
        suspected = shown.stored(briefed([row])[0])
        inspecting.sign(row, _merged(row, said), self.user, said.signed_name or "", suspected)
        return self.show(inspection_id)


class Reassign(InspectionView):
    @extend_schema("reassign_inspection", request=bodies.Reassignment, responses=ANSWERS)
    def post(self, request: Request, inspection_id: UUID) -> Response:
        """Gives the new inspector's inspection. It has another id if a draft had been begun."""
        row = self.found(inspection_id)
        assignee = self.person(validated(bodies.Reassignment, request.data).assignee)
        return self.show(assigning.reassign(row, assignee, self.user).pk)


class Cancel(InspectionView):
    writers = Role.INSPECTOR

    @extend_schema("cancel_inspection", request=None, responses=ANSWERS)
    def post(self, request: Request, inspection_id: UUID) -> Response:
        """Of an unsigned one. An inspector may cancel only one that they started themselves."""
        row = self.found(inspection_id)
        if not assigning.may_cancel(row, self.user):
            raise PermissionDenied("Only an engineer or an admin may cancel an assignment.")
        assigning.cancel(row, self.user)
        return self.show(inspection_id)


class Void(InspectionView):
    @extend_schema("void_inspection", request=bodies.Voiding, responses=ANSWERS)
    def post(self, request: Request, inspection_id: UUID) -> Response:
        """A signed one stops counting, so what it had settled or replaced counts again."""
        row = self.found(inspection_id)
        inspecting.void(row, validated(bodies.Voiding, request.data).reason, self.user)
        return self.show(inspection_id)


class InspectionLabels(InspectionView):
    @extend_schema("label_assessments", request=bodies.Labelling, responses=ANSWERS)
    def put(self, request: Request, inspection_id: UUID) -> Response:
        """Makes the class found the training label of assessments that the inspection judged."""
        row = self.found(inspection_id)
        judging.label(row, validated(bodies.Labelling, request.data).assessments, self.user)
        return self.show(inspection_id)


class Labels(AgencyView):
    @extend_schema(
        "list_labels",
        [*parameters_of(Since), *PAGE_PARAMETERS],
        responses={200: page_of(bodies.StoredLabel), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The labelled windows. One that is taken back leaves this list."""
        rows = self.query(Since).changed(queries.labels(self.user.agency))
        rows = rows.select_related("inspection__structure")
        return self.page(rows, bodies.StoredLabel.of, order=("-id",))


def _bodies(rows: list[Any]) -> list[StoredInspection]:
    prefetch_related_objects(rows, "photos", "labels", "voided_by")
    return list(map(StoredInspection.of, rows, briefed(rows)))


def _merged(row: Any, said: Finding) -> Finding:
    stored = row.finding()
    given = {name: getattr(said, name) for name in said.model_fields_set & {*Finding.model_fields}}
    rated = said.conditions.model_dump(exclude_unset=True)
    return stored.model_copy(
        update=given | {"conditions": stored.conditions.model_copy(update=rated)}
    )
