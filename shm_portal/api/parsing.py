"""JSON bodies, refused where a database could not store them or a parser would overflow."""

from collections.abc import Mapping
from typing import IO, Any

from pydantic_core import from_json
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.parsers import JSONParser

from shm_portal.api.errors import TooLarge

MAX_BYTES = 2_500_000  # ten times a structure with 1,000 channels


class Json(JSONParser):
    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        text = stream.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise TooLarge(f"A JSON body takes at most {MAX_BYTES:,} bytes.")
        try:
            # Unlike `json`, it refuses lone surrogates and deep nesting. PowerShell writes a BOM.
            body = from_json(text.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
        except ValueError as error:
            raise ParseError(f"The body is not JSON in UTF-8: {error}.") from error
        if b"\\u0000" in text:
            refuse_nul(body)
        return body


def refuse_nul(value: Any, *path: str) -> None:
    if isinstance(value, str) and "\0" in value:
        raise ValidationError({".".join(path): "holds a NUL character"})
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            refuse_nul(name, *path)
            refuse_nul(inner, *path, str(name))
