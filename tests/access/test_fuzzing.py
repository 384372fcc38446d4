"""No request gets a 500, or an answer that the schema does not describe.

For a longer search, set SHM_FUZZ_EXAMPLES (for each call and mode) and SHM_FUZZ_SEED.
"""

import os
import re
from uuid import UUID

import pytest
import schemathesis
from django.core import signals
from django.core.files import File
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from requests import Request
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.control import SkipTest
from schemathesis.specs.openapi import checks

from shm_portal.agencies.models import Role
from shm_portal.wsgi import application
from tests.access.bodies import api_writes
from tests.access.calling import undone
from tests.access.rules import ANYONE, RULES
from tests.support.world import routes

EXAMPLES = int(os.environ.get("SHM_FUZZ_EXAMPLES", 3))
SEED = int(os.environ.get("SHM_FUZZ_SEED", 0))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
CALLS = [
    (name, method)
    for name, methods in RULES.items()
    for method, least in methods.items()
    if name.startswith("api:") and least != ANYONE
]
TEXTS = ("", "\0", "x" * 6000, "\N{RIGHT-TO-LEFT OVERRIDE}\n<\N{BRIDGE AT NIGHT}")
NUMBERS = (-1, 2**70, 1e308)
TIMES = ("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00")


@pytest.fixture(scope="module")
def schema(lasting_db):
    """Served in this process, on the connection that holds the world."""
    ends = (signals.request_started, signals.request_finished)
    for signal in ends:
        signal.disconnect(close_old_connections)
    yield schemathesis.openapi.from_wsgi("/api/v1/schema/", application)
    for signal in ends:
        signal.connect(close_old_connections)


@pytest.fixture
def attempt(schema, ours):
    def attempt(case):
        headers = {"Authorization": f"Bearer {ours.tokens[Role.ADMIN]}"}
        with undone():
            return case.call_and_validate(headers=headers, checks=CHECKS)

    return attempt


def operation_of(schema, name, method):
    return schema[routes()[name].template][method]


def path_of(name, ids):
    return {parameter: str(ids[parameter]) for parameter in routes()[name].parameters}


def with_real_names(sent, world):
    """A generated id finds nothing, and would leave all that lies behind the look-up untried."""
    real = {"structure": "town-hall", "structures": ["town-hall"], "cursor": ""}
    real |= {"assignee": world.people[Role.INSPECTOR].username, "channel": ["roof"]}
    real |= dict.fromkeys(("into", "to"), world.spare["earthquake"])
    real |= {name.removesuffix("_id"): v for name, v in world.ids.items() if isinstance(v, UUID)}
    real = {name: str(v) if isinstance(v, UUID) else v for name, v in real.items()}
    return sent | {name: real[name] for name in sent.keys() & real.keys()}


def awkward_for(sound):
    """Those of its own type, and one of another: the first check refuses all of those alike."""
    if isinstance(sound, str) and not re.match(r"\d{4}-\d\d-\d\d", sound):  # a time takes numbers
        return [None, [None], *TEXTS]
    if isinstance(sound, int | float):
        return [None, "", *NUMBERS]
    return [None, [None], {}, *TEXTS, *NUMBERS, *TIMES]


def test_the_schema_has_every_call(schema):
    described = {(call.ok().path, call.ok().method) for call in schema.get_all_operations()}
    assert described == {(routes()[name].template, method) for name, method in CALLS}


@pytest.mark.parametrize(("name", "method"), CALLS)
@pytest.mark.thorough
def test_generated_requests(schema, ours, attempt, name, method):
    operation = operation_of(schema, name, method)
    usual = ours.ids | (ours.drill_ids if "drill" in name else {})
    draft = {"inspection_id": ours.spare["draft"], "photo_id": ours.spare["photo"]}
    others = ({}, ours.drill_ids, draft, {"form": "geojson", "version": "original"})
    paths = [path_of(name, usual | other) for other in others]
    paths = [path for number, path in enumerate(paths) if path not in paths[:number]]
    for path in paths if method in ("get", "delete") else ():
        attempt(operation.Case(path_parameters=path))

    for mode in GenerationMode:

        @seed(SEED)
        @settings(
            max_examples=2 if name.endswith("-report") else EXAMPLES,  # a PDF is slow
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(mode), st.sampled_from(paths), st.sampled_from(range(4)))
        def search(case, path, left_as_generated):
            if left_as_generated < 3:
                case.path_parameters = path
            if left_as_generated < 2:
                case.query = with_real_names(case.query or {}, ours)
                if isinstance(case.body, dict):
                    case.body = with_real_names(case.body, ours)
            attempt(case)

        try:
            search()
        except (Unsatisfiable, SkipTest):
            assert mode == GenerationMode.NEGATIVE  # a call that takes nothing has no bad input


def test_sound_writes_and_each_of_their_fields_made_awkward(
    schema, ours, browser, members, check, is_thorough
):
    """Few generated bodies get past the checks between fields, and no generated file does."""
    tried = set()
    for write in api_writes(ours):
        operation = operation_of(schema, write.name, write.method)
        usual = ours.ids | write.ids
        body, address = write.body or {}, ours.address(write.name, **write.ids)
        answer = browser.ask(members[Role.ADMIN], write.method, address, write.body)
        check(answer.status < 300, answer, write.name, answer.content)
        if answer.content:
            headers = {"Content-Type": [answer.response["Content-Type"]]}
            sent = operation.Case(path_parameters=path_of(write.name, usual))
            request = Request(write.method, f"http://localhost{address}").prepare()
            response = schemathesis.Response(
                answer.status, headers, answer.content, request, 0, True
            )
            sent.validate_response(response, checks=CHECKS)
        has_files = any(isinstance(value, File) for value in body.values())
        for field in (name for name in body if not isinstance(body[name], File)):
            if (write.name, write.method, field) in tried:
                continue
            tried.add((write.name, write.method, field))
            values = awkward_for(body[field])
            for value in values if is_thorough else [values[len(tried) % len(values)]]:
                if has_files and not isinstance(value, str | int | float):
                    continue
                changed = body | {field: value}
                answer = browser.ask(members[Role.ADMIN], write.method, address, changed)
                check(answer.status < 500, answer, write.name, field, repr(value)[:40])
