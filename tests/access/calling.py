"""Making a request as anyone, seeing what it wrote, and undoing it."""

import io
import re
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from django.conf import settings
from django.core.files import File
from django.db import connection, transaction
from pypdf import PdfReader
from rest_framework.test import APIClient

WRITE = re.compile(r'(?:INSERT (?:OR \w+ )?INTO|UPDATE|DELETE FROM) "(\w+)"')
BOOKKEEPING = re.compile(r'"django_session"|"agencies_token" SET "last_used_at"')


@dataclass(frozen=True)
class Caller:
    session: str = ""  # for pages
    token: str = ""  # for the API, and for pages if there is no session


@dataclass
class Answer:
    response: object
    content: bytes
    written: set  # the names of tables

    @property
    def status(self):
        return self.response.status_code

    @cached_property
    def text(self):
        """Headers too, and what a PDF or a workbook holds. In lower case."""
        content = self.content
        if content.startswith(b"%PDF"):
            pages = PdfReader(io.BytesIO(content)).pages
            content = " ".join(page.extract_text() for page in pages).encode()
        elif content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as book:
                content = b" ".join(map(book.read, book.namelist()))
        return f"{self.response.headers} {content.decode(errors='replace')}".lower()


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


class Browser:
    """One client for all callers, as making one loads every middleware."""

    def __init__(self, **options):
        self.client = APIClient(raise_request_exception=False, **options)

    def caller(self, world, role):
        self.client.cookies.clear()
        self.client.force_login(world.people[role])
        return Caller(self.client.cookies[settings.SESSION_COOKIE_NAME].value, world.tokens[role])

    def ask(self, caller, method, address, body=None):
        self.client.cookies.clear()
        is_api, options = address.startswith("/api/"), {}
        if caller.token and (is_api or not caller.session):
            options["headers"] = {"Authorization": f"Bearer {caller.token}"}
        elif caller.session:
            self.client.cookies[settings.SESSION_COOKIE_NAME] = caller.session
        files = [value for value in (body or {}).values() if isinstance(value, File)]
        for file in files:
            file.seek(0)
        if method != "get":
            options["format"] = "json" if is_api and not files else "multipart"
        written = set()

        def note(execute, sql, *rest):
            if (table := WRITE.match(sql)) and not BOOKKEEPING.search(sql):
                written.add(table[1])
            return execute(sql, *rest)

        with undone(), connection.execute_wrapper(note):
            response = getattr(self.client, method)(address, body, **options)
            return Answer(response, response.getvalue(), written)
