"""What the API's views share: the caller, answers, paging and their entries in the schema."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from django.db.models import Model, QuerySet
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import OpenApiParameter
from pydantic import BaseModel, create_model
from rest_framework.pagination import PageNumberPagination
from rest_framework.response import Response
from rest_framework.views import APIView

from shm_portal.agencies.access import BearerAuthentication
from shm_portal.agencies.models import User
from shm_portal.api.bodies import FieldErrors, Refusal

Row = TypeVar("Row", bound=Model)

REFUSALS = {400: FieldErrors, 401: Refusal, 403: Refusal, 404: Refusal}
PAGE_PARAMETERS = [
    OpenApiParameter("page", int, description="From 1."),
    OpenApiParameter("page_size", int, description="100 by default and 1,000 at most."),
]


class Pagination(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000


class AgencyView(APIView):
    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def page(self, rows: QuerySet[Row], body_of: Callable[[Row], BaseModel]) -> Response:
        pagination = Pagination()
        shown = pagination.paginate_queryset(rows, self.request) or []
        return pagination.get_paginated_response([_plain(body_of(row)) for row in shown])


def answer(body: BaseModel, status: int = 200) -> Response:
    return Response(_plain(body), status)


@cache
def page_of(body: Any) -> type[BaseModel]:
    link = (str | None, ...)
    fields: dict[str, Any] = {"count": (int, ...), "next": link, "previous": link}
    return create_model(f"{body.__name__}Page", **fields, results=(list[body], ...))


def _plain(body: BaseModel) -> dict[str, Any]:
    return body.model_dump(mode="json")


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
