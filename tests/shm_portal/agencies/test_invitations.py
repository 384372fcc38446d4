from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from shm_portal.agencies import members
from shm_portal.agencies.models import Invitation, Role, User
from shm_portal.audit.models import Entry
from tests.support.fixtures import PASSWORD, api_client
from tests.support.members import link_in, logged_in, member

INVITE = {"email": "inspector@example.org", "role": "inspector"}


def join(link, username="inspector", **more):
    form = {"name": "Duty inspector", "username": username}
    return Client().post(link, form | {"password1": PASSWORD, "password2": PASSWORD} | more)


def test_an_emailed_link_makes_one_login_with_the_role_that_was_chosen(
    admin, with_email, mailoutbox
):
    page = logged_in(admin).post("/members/", INVITE, follow=True, headers={"Host": "localhost:1"})
    (mail,) = mailoutbox
    link = link_in(mail.body)
    secret = link.split("/")[-2]
    assert mail.to == [INVITE["email"]]
    assert link.startswith("https://shm.example.org/join/")
    assert secret not in page.text
    assert secret not in str([*Invitation.objects.values(), *Entry.objects.values()])

    assert Client().get(link).status_code == 200  # a mail scanner uses nothing up
    assert join(link, role="admin", email="other@example.org").url == "/"
    user = User.objects.get(username="inspector")
    assert (user.agency, user.role, user.email) == (admin.agency, "inspector", INVITE["email"])
    assert join(link, "second").status_code == 404
    actions = Entry.objects.order_by("pk").values_list("action", "user")
    assert list(actions) == [("invitation.made", admin.pk), ("invitation.accepted", user.pk)]


def test_without_email_the_admin_gets_the_link(admin, mailoutbox):
    assert join(link_in(logged_in(admin).post("/members/", INVITE).text)).status_code == 302
    assert not mailoutbox


def test_an_email_that_fails_is_said_so_and_the_link_given(admin, with_email, monkeypatch):
    def refuse(*arguments):
        raise ConnectionRefusedError

    monkeypatch.setattr("shm_portal.agencies.mail.send_mail", refuse)
    page = logged_in(admin).post("/members/", INVITE).text
    assert "could not be sent" in page
    assert join(link_in(page)).status_code == 302


@pytest.mark.parametrize("end", ["revoked", "expired", "replaced", "demoted", "deactivated"])
def test_a_link_ends(admin, end):
    client = logged_in(admin)
    link = link_in(client.post("/members/", INVITE).text)
    other = member(admin.agency, "other", Role.ADMIN)
    if end == "revoked":
        client.post(f"/invitations/{Invitation.objects.get().pk}/revoke/")
    elif end == "expired":
        Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    elif end == "replaced":
        client.post("/members/", INVITE | {"email": "Inspector@Example.org"})
    else:
        members.change(admin, other, *([Role.ENGINEER] if end == "demoted" else [None, False]))
    assert join(link).status_code == 404


def test_a_faulty_form_leaves_the_link_working(admin):
    link = link_in(logged_in(admin).post("/members/", INVITE).text)
    assert "already exists" in join(link, "ADMIN").text
    assert "too short" in join(link, password1="short", password2="short").text
    assert join(link).status_code == 302


def test_the_api_invites_lists_and_revokes(admin, outsider):
    api, url = api_client(admin.agency, Role.ADMIN), "/api/v1/invitations/"
    made = api.post(url, INVITE).json()
    (listed,) = api.get(url).json()["results"]
    assert (listed["status"], "link" in listed) == ("open", False)
    for email in ("ADMIN@example.org", "nobody", "a@example.org\nBcc: b@example.org"):
        assert list(api.post(url, INVITE | {"email": email}).json()["errors"]) == ["email"]

    revoke = f"{url}{made['id']}/revoke/"
    assert api_client(admin.agency).get(url).status_code == 403
    assert api_client(outsider.agency, Role.ADMIN).post(revoke).status_code == 404
    assert api.post(revoke).json()["status"] == "revoked"
    assert join(made["link"]).status_code == 404
