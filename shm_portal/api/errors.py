"""Bad input as 400 with messages by field."""

from collections import defaultdict
from typing import Any, TypeVar

import pydantic
from django.core.exceptions import TooManyFilesSent
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from domain.errors import InputError, field_messages
from ingest.limits import MAX_FILES
from shm_portal.structures.store import SlugTaken

SEVERAL_FIELDS = "non_field_errors"
Model = TypeVar("Model", bound=pydantic.BaseModel)


def validated(model: type[Model], data: Any) -> Model:
    try:
        return model.model_validate(data)
    except pydantic.ValidationError as error:
        messages = defaultdict(list)
        for field, message in field_messages(error):
            messages[field or SEVERAL_FIELDS].append(message)
        raise ValidationError(dict(messages)) from error


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, SlugTaken):
        error = ValidationError({"slug": [error.cause]})
    elif isinstance(error, TooManyFilesSent):
        error = ValidationError({"files": [f"a record takes at most {MAX_FILES} files"]})
    elif isinstance(error, InputError):
        error = ValidationError({SEVERAL_FIELDS: [str(error)]})
    return exception_handler(error, context)
