"""The OpenAPI document, and the page that shows it and tries its calls."""

from functools import cache
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from drf_spectacular.contrib.pydantic import PydanticExtension
from drf_spectacular.drainage import warn
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer

from shm_portal.agencies.access import BearerAuthentication


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class DistinctNames(PydanticExtension):
    """The library keeps the first of two classes with one name, and says nothing."""

    priority = 1
    seen: dict[str, set[str]] = {}

    def get_name(self, auto_schema: Any, direction: Any) -> str:
        whole = self.target.model_json_schema(mode="serialization")
        for name, part in {**whole.get("$defs", {}), self.target.__name__: whole}.items():
            members = set(map(str, part.get("properties") or part.get("enum", ())))
            if self.seen.setdefault(name, members) != members:
                warn(f"Two different bodies are named {name}.")
        return super().get_name(auto_schema, direction)


@cache
def _document() -> bytes:
    document = SchemaGenerator().get_schema(public=True)
    for calls in document["paths"].values():
        for call in calls.values():  # or the list of calls shows only their paths
            call["summary"], _, call["description"] = call.get("description", "").partition("\n\n")
    return OpenApiJsonRenderer().render(document, renderer_context={})


@login_not_required
@csrf_exempt
@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_document(), "application/json")


@login_not_required
@csrf_exempt
@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    return render(request, "api/docs.html")
