"""JSON and TOML bodies, refused where a database or a parser could not hold them."""

import tomllib
from codecs import BOM_UTF8
from collections.abc import Mapping
from typing import IO, Any

from pydantic_core import from_json
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.parsers import BaseParser, JSONParser

from shm_portal.api.errors import TooLarge

MAX_BYTES = 2_500_000  # ten times a structure with 1,000 channels


class Json(JSONParser):
    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        text = _read(stream)
        try:
            # Unlike `json`, it refuses lone surrogates and deep nesting.
            body = from_json(text, allow_inf_nan=False)
        except ValueError as error:
            raise ParseError(f"The body is not JSON in UTF-8: {error}.") from error
        if b"\\u0000" in text:
            refuse_nul(body)
        return body


class Toml(BaseParser):
    media_type = "application/toml"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        try:
            body = tomllib.loads(_read(stream).decode())
            refuse_nul(body)
        except (ValueError, RecursionError) as error:
            raise ParseError(f"The body is not TOML in UTF-8: {error}.") from error
        return body


def _read(stream: IO[bytes]) -> bytes:
    text = stream.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise TooLarge(f"A body without files takes at most {MAX_BYTES:,} bytes.")
    return text.removeprefix(BOM_UTF8)  # which PowerShell and Notepad write


def refuse_nul(value: Any, *path: str) -> None:
    if isinstance(value, str) and "\0" in value:
        raise ValidationError({".".join(path): "holds a NUL character"})
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            refuse_nul(name, *path)
            refuse_nul(inner, *path, str(name))
