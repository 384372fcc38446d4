from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from shm_portal.agencies import members, passwords
from shm_portal.agencies.models import ResetRequest, Role
from shm_portal.audit.models import Entry
from tests.support.fixtures import api_client
from tests.support.members import link_in, logged_in, logs_in

NEW = "quite another password"


def ask(address):
    page = Client().post(
        "/password/reset/", {"email": address}, follow=True, headers={"Host": "localhost:1"}
    )
    passwords.sender.submit(int).result()  # its one thread has sent what came before
    return page.redirect_chain, [str(message) for message in page.context["messages"]]


def resets(link):
    client = Client()
    opened = client.get(link)
    form = {"new_password1": NEW, "new_password2": NEW}
    return opened.status_code == 302 and client.post(opened.url, form).status_code == 302


def test_a_reset_lifts_the_lockout_ends_sessions_and_works_once(
    client, admin, with_email, mailoutbox
):
    session = logged_in(admin)
    for _ in range(5):
        logs_in(client, "admin", "a wrong guess")
    ask("ADMIN@example.org")
    link = link_in(mailoutbox[0].body)
    assert link.startswith("https://shm.example.org/")
    assert resets(link)
    assert not resets(link)
    assert logs_in(client, "admin", NEW)
    assert session.get("/profile/").status_code == 302
    assert Entry.objects.get().action == "member.password_changed"


def test_the_answer_is_the_same_for_a_stranger_and_past_the_limit(admin, with_email, mailoutbox):
    answers = [ask(address) for address in ["nobody@example.org", *[admin.email] * 5]]
    assert all(answer == answers[0] for answer in answers)
    assert [mail.to for mail in mailoutbox] == [[admin.email]] * 3

    ResetRequest.objects.update(at=timezone.now() - timedelta(minutes=61))
    ask(admin.email)
    assert len(mailoutbox) == 4


def test_without_a_public_address_the_link_still_ignores_the_host(admin, settings, mailoutbox):
    settings.CAN_SEND_EMAIL = True
    ask(admin.email)
    assert link_in(mailoutbox[0].body).startswith("http://127.0.0.1:80/")


def test_without_email_the_page_says_whom_to_ask(client, db):
    assert "An admin of your agency" in client.get("/password/reset/").text


def test_an_admin_makes_a_link_only_where_email_cannot(client, admin, viewer, with_email):
    api = api_client(admin.agency, Role.ADMIN)
    assert api.post(f"/api/v1/members/{admin.pk}/reset-link/").status_code == 400
    assert resets(link_in(logged_in(admin).post(f"/members/{viewer.pk}/reset-link/").text))
    assert logs_in(client, "viewer", NEW)
    assert Entry.objects.get(action="member.reset_link_made").user == admin


@pytest.mark.parametrize("is_back", [False, True])
def test_a_deactivation_ends_a_link(admin, viewer, is_back):
    answer = api_client(admin.agency, Role.ADMIN).post(f"/api/v1/members/{viewer.pk}/reset-link/")
    members.change(viewer, admin, is_active=False)
    members.change(viewer, admin, is_active=is_back)
    assert not resets(answer.json()["link"])
