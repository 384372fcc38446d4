"""Sending, against servers on this machine that each test starts."""

import json
import multiprocessing
import os
import signal
import socket
import ssl
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
import trustme
from django.db import connection
from standardwebhooks import Webhook

from shm_portal.agencies.models import User
from shm_portal.alerts import answers, courier, queries, recipients, webhooks
from shm_portal.alerts.models import Alert, Attempt, Delivery
from tests.support.alerting import Receiver, serving
from tests.support.portal import wait_for


@pytest.fixture
def hook(chief, receiver):
    return recipients.add_webhook(recipients.Webhook(name="Dispatch", url=receiver.url), chief)


def results():
    return [(attempt.succeeded, attempt.result) for attempt in Attempt.objects.all()]


def test_a_webhook_is_signed_and_links_to_the_public_address(world, hook, receiver, settings):
    settings.PUBLIC_URL = urlsplit("https://portal.example.org/")
    world.shake(world.add(name="Hôtel de ville"), "severe")
    courier.tick()
    [(body, headers)] = receiver.calls
    payload, alert = Webhook(hook.secret).verify(body, headers), Alert.objects.get()
    assert (payload["type"], payload["data"]["drill"]) == ("alerts.raised", False)
    [told] = payload["data"]["alerts"]
    assert (told["id"], told["headline"]) == (str(alert.pk), "Severe damage: Hôtel de ville")
    assert told["url"] == f"https://portal.example.org/alerts/{alert.pk}/"
    assert headers["webhook-id"] == str(Delivery.objects.get(status="sent").pk)


def test_a_long_digest_is_split_for_a_webhook(world, hook, receiver, monkeypatch):
    monkeypatch.setattr("shm_portal.alerts.packing.WEBHOOK_ALERTS", 4)
    world.shake(world.add(10), "minor", world.another_earthquake(is_drill=True))
    courier.tick()
    payloads = [json.loads(body) for body, _ in receiver.calls]
    assert [len(payload["data"]["alerts"]) for payload in payloads] == [4, 4, 2]
    assert {payload["type"] for payload in payloads} == {"drill.alerts.raised"}


def test_retries_back_off_under_one_id_and_end_after_a_day(world, hook, receiver, later):
    world.shake(world.add(), "severe")
    receiver.status, counts = 503, []
    for wait_s in (0, 3, 3, 12, 4, 86_400, 600):
        later(seconds=wait_s)
        courier.tick()
        counts.append(len(receiver.calls))
    assert counts == [1, 1, 2, 2, 3, 4, 4]
    receiver.status = 200
    answers.retry(Delivery.objects.get(status="failed"))
    courier.tick()
    assert results() == [(False, "HTTP 503")] * 4 + [(True, "HTTP 200")]
    assert len({headers["webhook-id"] for _, headers in receiver.calls}) == 1


@pytest.mark.parametrize("certified", ["hooks.example.org", "other.example.org"])
def test_the_certificate_must_be_for_the_name(chief, receiver, monkeypatch, tmp_path, certified):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(certified).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    real = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: real("127.0.0.1", *a, **k))
    secure = Receiver()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    host = f"hooks.example.org:{secure.server_port}"
    with serving(secure):
        webhook = recipients.Webhook(name="Secure", url=f"https://{host}/")
        recipients.send_test(recipients.add_webhook(webhook, chief))
        courier.tick()
    is_right = certified == "hooks.example.org"
    assert [headers["Host"] for _, headers in secure.calls] == [host] * is_right
    assert ("HTTP 204" if is_right else "Hostname mismatch") in results()[0][1]


def test_a_redirect_is_not_followed(hook, receiver):
    receiver.status, receiver.headers = 307, {"Location": receiver.url}
    recipients.send_test(hook)
    courier.tick()
    assert len(receiver.calls) == 1
    assert results() == [(False, "HTTP 307; redirects are not followed")]


def test_an_answer_that_trickles_is_cut_off(hook, receiver, monkeypatch):
    def trickle(handler):
        with suppress(OSError):
            while not receiver.released.wait(0.02):
                handler.wfile.write(b"H")

    receiver.answer = trickle
    monkeypatch.setattr(webhooks, "ANSWER_S", 0.2)
    recipients.send_test(hook)
    courier.tick()
    assert results() == [(False, "TimeoutError: no answer within 0.2 s")]


def test_slow_servers_delay_no_one_else(world, chief, hook, receiver, subscribe, mailbox, later):
    released = threading.Event()
    mailbox.on_message = lambda: released.wait(30)
    receiver.answer = lambda handler: (released.wait(30), Receiver.answer(receiver, handler))
    subscribe()
    with serving(Receiver()) as quick:
        recipients.add_webhook(recipients.Webhook(name="Quick", url=quick.url), chief)
        world.shake(world.add(), "severe")
        busy, done = courier.Courier(), Delivery.objects.filter(status="sent")
        wait_for(lambda: busy.round() or done.exists(), 20)
        for _ in range(3):  # past the first lease, which must have been renewed
            later(seconds=20)
            busy.round()
            courier.tick()
        assert list(done.values_list("to", flat=True)) == ["Quick"]
        released.set()
        wait_for(lambda: busy.round() or done.count() == 3, 20)
    assert (len(receiver.calls), len(mailbox.messages)) == (1, 1)


@pytest.mark.django_db(transaction=True)
def test_a_courier_killed_after_sending_repeats_the_same_message(world, subscribe, mailbox, later):
    subscribe()
    world.shake(world.add(), "severe")
    connection.close()
    doomed = multiprocessing.get_context("fork").Process(target=courier.run, daemon=True)
    mailbox.on_message = lambda: os.kill(doomed.pid, signal.SIGKILL)
    doomed.start()
    doomed.join(30)
    assert doomed.exitcode == -signal.SIGKILL

    mailbox.on_message = lambda: None
    courier.tick()
    assert len(mailbox.messages) == 1  # its lease still holds
    later(seconds=31)
    courier.tick()
    first, second = mailbox.messages
    assert first["Message-ID"] == second["Message-ID"] == f"<{Delivery.objects.get().pk}@localhost>"
    assert [succeeded for succeeded, _ in results()] == [None, True]


@pytest.mark.parametrize(("refusal", "status"), [("451 Later", "waiting"), ("550 No", "failed")])
def test_only_a_passing_refusal_is_tried_again(world, subscribe, mailbox, refusal, status):
    subscribe()
    mailbox.refusal = refusal
    world.shake(world.add(), "severe")
    courier.tick()
    assert (Delivery.objects.get().status, results()) == (status, [(False, refusal)])


def test_someone_deactivated_between_attempts_gets_nothing(world, subscribe, mailbox, later):
    subscribe()
    mailbox.refusal = "451 Later"
    world.shake(world.add(), "severe")
    courier.tick()
    User.objects.update(is_active=False)
    mailbox.refusal = None
    later(minutes=1)
    courier.tick()
    assert (Delivery.objects.get().status, mailbox.messages) == ("cancelled", [])


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("A\u2028Bcc: other@example.org", "A Bcc: other@example.org"),
        ("=?utf-8?q?All_clear?=", "= ?utf-8?q?All_clear?="),
        ("東京 <b>hall</b>", "東京 <b>hall</b>"),
    ],
)
def test_a_name_stays_text_in_the_subject(world, subscribe, mailbox, name, shown):
    subscribe()
    world.shake(world.add(name=name), "severe")
    courier.tick()
    [message] = mailbox.messages
    assert (message["Subject"].strip(), message["Bcc"]) == (f"Severe damage: {shown}", None)


def test_without_a_mail_server_the_log_says_so(world, subscribe, settings, mailoutbox):
    subscribe()
    settings.CAN_SEND_EMAIL = False
    world.shake(world.add(), "severe")
    courier.tick()
    assert results() == [(False, "Not sent: email is not set up on this portal.")]
    assert (Delivery.objects.get().status, mailoutbox) == ("failed", [])


def test_a_courier_that_has_stopped_is_noticed(world, later):
    world.shake(world.add(), "severe")
    later(minutes=3)
    assert queries.courier_is_late(world.agency)
    courier.tick()
    assert not queries.courier_is_late(world.agency)
