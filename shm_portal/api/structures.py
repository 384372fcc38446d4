"""Structures and their inspection order."""

from typing import Any

from django.db import transaction
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

import domain.structure
from shm_portal.api.base import PAGE_PARAMETERS, REFUSALS, AgencyView, answer, page_of
from shm_portal.api.bodies import RankedStructure, State, StructureWithState
from shm_portal.api.errors import validated
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import actions, queries


class Structures(AgencyView):
    @extend_schema(
        "list_structures", PAGE_PARAMETERS, responses={200: page_of(StructureWithState), **REFUSALS}
    )
    def get(self, request: Request) -> Response:
        """The agency's structures, by slug."""
        rows = queries.structures(self.user.agency).prefetch_related("channels").order_by("slug")
        return self.page(rows, StructureWithState.of)

    @extend_schema(
        "create_structure",
        request=domain.structure.Structure,
        responses={201: StructureWithState, **REFUSALS},
    )
    def post(self, request: Request) -> Response:
        """Adds a structure with its channels."""
        created = actions.save_structure(self.user.agency, _described(request.data), user=self.user)
        return answer(StructureWithState.of(created), 201)


class OneStructure(AgencyView):
    responses = {200: StructureWithState, **REFUSALS}

    @extend_schema("get_structure", responses=responses)
    def get(self, request: Request, slug: str) -> Response:
        """The structure with its present state."""
        return answer(StructureWithState.of(self._find(slug)))

    @extend_schema("replace_structure", request=domain.structure.Structure, responses=responses)
    def put(self, request: Request, slug: str) -> Response:
        """Replaces the description, and re-assesses the records if a verdict could change."""
        return self._save(self._find(slug), _described(request.data))

    @extend_schema(
        "change_structure", request={"application/json": {"type": "object"}}, responses=responses
    )
    def patch(self, request: Request, slug: str) -> Response:
        """Replaces the top-level fields that are given; `channels` is replaced as a whole."""
        structure_id = self._find(slug).pk
        with transaction.atomic():
            structure = store.locked(structure_id)
            return self._save(structure, _described(request.data, **dict(structure.describe())))

    def _find(self, slug: str) -> Structure:
        return get_object_or_404(queries.structures(self.user.agency), slug=slug)

    def _save(self, structure: Structure, description: domain.structure.Structure) -> Response:
        saved = actions.save_structure(self.user.agency, description, structure, self.user)
        return answer(StructureWithState.of(saved))


class Priorities(AgencyView):
    @extend_schema(
        "list_priorities", PAGE_PARAMETERS, responses={200: page_of(RankedStructure), **REFUSALS}
    )
    def get(self, request: Request) -> Response:
        """The structures in the order in which to inspect them."""
        return self.page(queries.inspection_order(self.user.agency), RankedStructure.of)


def _described(body: Any, /, **defaults: Any) -> domain.structure.Structure:
    """Ignores the state's fields, so that what was fetched can be edited and sent back."""
    if isinstance(body, dict):
        body = defaults | {name: body[name] for name in body if name not in State.model_fields}
    return validated(domain.structure.Structure, body)
