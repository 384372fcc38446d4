"""Stand-ins for the tests of alerts: a clock, verdicts without records, and local servers."""

import threading
from collections import defaultdict
from contextlib import contextmanager
from datetime import timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network
from uuid import uuid4

import pytest
from aiosmtpd.controller import Controller
from django.db import transaction
from django.utils import timezone

from domain.damage import DamageClass
from domain.priority import REPAIR_COST_RATIOS
from domain.state import Outcome
from shm_portal.agencies.models import Role, User
from shm_portal.alerts import recipients
from shm_portal.earthquakes.models import Earthquake
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import states
from tests.support.portal import free_port
from tests.support.shaking import building


@pytest.fixture
def later(monkeypatch):
    """Call it to put the clock forward."""
    real, ahead = timezone.now, []
    monkeypatch.setattr(timezone, "now", lambda: real() + sum(ahead, timedelta()))
    return lambda **span: ahead.append(timedelta(**span))


@pytest.fixture
def chief(agency):
    return User.objects.create_user("chief", "chief@example.org", agency=agency, role=Role.ADMIN)


@pytest.fixture
def subscribe(agency, settings):
    """Adds a member who is alerted at NAME@example.org."""
    settings.CAN_SEND_EMAIL = True

    def subscribe(name="duty", **choices):
        person = User.objects.create_user(name, f"{name}@example.org", agency=agency)
        return recipients.subscribe(person, recipients.Choices(**choices), person)

    return subscribe


class World:
    """Structures whose outcomes a test sets. They go through the real refresh and outbox."""

    def __init__(self, agency):
        self.agency, self.outcomes = agency, defaultdict(list)
        self.earthquake = self.another_earthquake()

    def another_earthquake(self, **fields):
        fields = {"start": timezone.now(), "is_dated": True} | fields
        return Earthquake.objects.create(agency=self.agency, **fields)

    def add(self, count=1, **changes):
        first = self.agency.structures.count()
        described = [building(f"hall-{first + n}", **changes) for n in range(count)]
        pairs = [(Structure(agency=self.agency), description) for description in described]
        store.write_all(pairs, None)
        states.refresh_by_id(structure.pk for structure, _ in pairs)
        return [structure for structure, _ in pairs]

    def shake(self, structures, damage_class, earthquake=None, **more):
        earthquake = earthquake or self.earthquake
        for structure in structures:
            fields = {"happened_at": timezone.now(), "earthquake_id": earthquake.pk} | more
            reason = fields.pop("reason", f"It is {damage_class}.")
            damage = REPAIR_COST_RATIOS.get(damage_class)
            outcome = Outcome(DamageClass(damage_class), reason, damage, 2.0, **fields)
            self.outcomes[earthquake.drill_id, structure.pk].append(outcome)
        states.refresh_by_id([structure.pk for structure in structures], earthquake.drill_id)

    def withdraw(self, structure):
        """Its last outcome."""
        self.outcomes[None, structure.pk].pop()
        with transaction.atomic():
            states.refresh(store.locked(structure.pk))


@pytest.fixture
def world(agency, monkeypatch):
    world = World(agency)
    monkeypatch.setattr(
        "shm_portal.triage.outcomes.of",
        lambda structures, drill_id, *_: {s.pk: world.outcomes[drill_id, s.pk] for s in structures},
    )
    return world


class Receiver(ThreadingHTTPServer):
    """A webhook's server. `answer` may be replaced by any function of the request's handler."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook?key={uuid4().hex}"
        self.calls, self.status, self.headers = [], 204, {}
        self.released = threading.Event()

    def answer(self, handler):
        handler.send_response(self.status)
        for name, value in self.headers.items():
            handler.send_header(name, value)
        handler.end_headers()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append((body, dict(self.headers)))
        self.server.answer(self)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(receiver):
    threading.Thread(target=receiver.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield receiver
    finally:
        receiver.released.set()
        receiver.shutdown()
        receiver.server_close()


@pytest.fixture
def receiver(settings):
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.1")]
    with serving(Receiver()) as running:
        yield running


class Mailbox:
    def __init__(self):
        self.messages, self.refusal, self.on_message = [], None, lambda: None

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        self.on_message()
        return "250 OK"


@pytest.fixture
def mailbox(settings):
    """A real SMTP server, which the portal is set to use."""
    controller = Controller(Mailbox(), "127.0.0.1", free_port(), server_hostname="localhost")
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = controller.hostname, controller.port
    controller.start()
    yield controller.handler
    controller.stop()
