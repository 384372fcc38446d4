"""Query strings, read through pydantic models. What no model names is refused, never ignored."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, TypeVar

from django.db.models import QuerySet
from django.http import QueryDict
from drf_spectacular.utils import OpenApiParameter
from pydantic import AfterValidator, AliasChoices, AwareDatetime, BaseModel, BeforeValidator, Field
from rest_framework.exceptions import ValidationError

from domain.damage import Value
from shm_portal.api.errors import validated

Model = TypeVar("Model", bound=BaseModel)
Rows = TypeVar("Rows", bound=QuerySet[Any])
YEARS = range(1000, 9000)  # far from where a change of zone overflows


def _with_plus(given: Any) -> Any:
    """The plus of "+02:00" reaches the server as a space unless it was escaped."""
    return re.sub(r"(:[\d.]+) (\d\d:?\d\d)$", r"\1+\2", given) if isinstance(given, str) else given


def _in_utc(moment: datetime) -> datetime:
    if moment.year not in YEARS:
        raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
    return moment.astimezone(UTC)


Moment = Annotated[AwareDatetime, BeforeValidator(_with_plus), AfterValidator(_in_utc)]


class Since(Value):
    updated_since: Moment | None = Field(
        default=None, description="Only what changed at or after this time, given with its zone."
    )

    def changed(self, rows: Rows, field: str = "updated_at") -> Rows:
        return rows.filter(**{f"{field}__gte": self.updated_since}) if self.updated_since else rows


def read(model: type[Model], query: QueryDict, besides: Collection[str] = ()) -> Model:
    """A blank value counts as left out. `besides` are names that another model reads."""
    known = _names(model)
    given: dict[str, Any] = {}
    faults = {}
    for name, sent in query.lists():
        values = [value for value in sent if value]
        if name not in known and name not in besides:
            faults[name] = _unknown(name, [*known, *besides])
        elif name not in known or not values:
            continue
        elif any("\0" in value for value in values):
            faults[name] = "holds a NUL character"
        elif known[name]:
            given[name] = values
        elif len(set(values)) > 1:
            faults[name] = "takes one value"
        else:
            given[name] = values[0]
    if faults:
        raise ValidationError(faults)
    return validated(model, given)


def parameters_of(*models: type[BaseModel]) -> list[OpenApiParameter]:
    parameters = []
    for model in models:
        required = model.model_json_schema().get("required", ())
        for name, schema in schemas_of(model).items():
            shown = {key: value for key, value in schema.items() if key != "description"}
            words = schema.get("description", "")
            parameters.append(
                OpenApiParameter(name, shown, required=name in required, description=words)
            )
    return parameters


@cache
def schemas_of(model: type[BaseModel]) -> dict[str, dict[str, Any]]:
    """Of each parameter, standing alone, and without the null that a query cannot say."""
    whole = model.model_json_schema()

    def plain(schema: dict[str, Any]) -> dict[str, Any]:
        schema = {key: value for key, value in schema.items() if key != "title"}
        if schema.get("default") is None:
            schema.pop("default", None)
        if "$ref" in schema:
            return plain(whole["$defs"][schema.pop("$ref").rpartition("/")[2]]) | schema
        if "anyOf" in schema:
            kinds = [plain(kind) for kind in schema.pop("anyOf") if kind.get("type") != "null"]
            return (kinds[0] if len(kinds) == 1 else {"anyOf": kinds}) | schema
        return schema | ({"items": plain(schema["items"])} if "items" in schema else {})

    return {name: plain(schema) for name, schema in whole["properties"].items()}


@cache
def _names(model: type[BaseModel]) -> dict[str, bool]:
    """Each name that a query may use, and whether it may be repeated."""
    names = {}
    for field, (name, schema) in zip(
        model.model_fields.values(), schemas_of(model).items(), strict=True
    ):
        alias = field.validation_alias
        for spelling in alias.choices if isinstance(alias, AliasChoices) else [name]:
            names[str(spelling)] = schema.get("type") == "array"
    return names


def _unknown(name: str, known: list[str]) -> str:
    if close := get_close_matches(name[:100].lower(), known, 1):
        return f"is not a parameter of this call; did you mean `{close[0]}`?"
    return f"is not a parameter of this call, which takes {', '.join(known) or 'none'}"
