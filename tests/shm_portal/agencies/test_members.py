from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection

from shm_portal.agencies import members, tokens
from shm_portal.agencies.models import Role
from shm_portal.audit.models import Entry
from tests.support.fixtures import PASSWORD, api_client
from tests.support.members import bearing, logged_in, logs_in, member


def test_people_are_the_active_logins_by_name(admin, owner, viewer):
    member(admin.agency, "zz", Role.VIEWER, name="Bridge crew")
    api_client(admin.agency)
    members.change(viewer, admin, is_active=False)
    assert [p.display_name for p in admin.agency.people()] == ["admin", "Bridge crew", "owner"]


def test_deactivation_ends_sessions_and_tokens_for_good(client, admin, owner):
    unused_session = logged_in(owner)
    session, api = logged_in(owner), bearing(tokens.issue(owner.agency, owner, "Script")[1])
    assert api.get("/api/v1/me/").status_code == 200

    logged_in(admin).post(f"/members/{owner.pk}/", {"is_active": "false"})
    assert session.get("/profile/").status_code == 302
    assert api.get("/api/v1/me/").status_code == 401
    assert not logs_in(client, "owner", PASSWORD)

    logged_in(admin).post(f"/members/{owner.pk}/", {"is_active": "true"})
    assert unused_session.get("/profile/").status_code == 302
    assert api.get("/api/v1/me/").status_code == 401
    assert logs_in(client, "owner", PASSWORD)
    actions = Entry.objects.filter(user=admin).order_by("pk").values_list("action", flat=True)
    assert list(actions) == ["member.deactivated", "token.revoked", "member.reactivated"]


@pytest.mark.parametrize("change", [{"role": "engineer"}, {"is_active": False}])
def test_the_last_admin_stays_though_an_admin_token_exists(admin, change):
    api, url = api_client(admin.agency, Role.ADMIN), f"/api/v1/members/{admin.pk}/"
    assert api.patch(url, change).json()["errors"].keys() == change.keys()
    page = logged_in(admin).post(f"/members/{admin.pk}/", change, follow=True)
    assert "needs an admin" in page.text

    member(admin.agency, "other", Role.ADMIN)
    assert api.patch(url, change).json().items() >= change.items()


def test_two_admins_cannot_demote_each_other_at_once(transactional_db, admin):
    other, start = member(admin.agency, "other", Role.ADMIN), Barrier(2)

    def demote(target_id, by_id):
        target, by = (admin.agency.users.get(pk=pk) for pk in (target_id, by_id))
        start.wait()
        with suppress(PermissionDenied):
            members.change(target, by, Role.VIEWER)
        connection.close()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(demote, (admin.pk, other.pk), (other.pk, admin.pk)))
    assert admin.agency.people().filter(role=Role.ADMIN).count() == 1


def test_only_the_agencys_admin_manages_members(admin, owner, outsider):
    account = tokens.issue(admin.agency, admin, "Script")[0].user
    for url in ("/members/", "/members.csv", "/agency/", f"/members/{owner.pk}/"):
        assert logged_in(admin).get(url).status_code == 200
        assert logged_in(owner).get(url).status_code == 403
    assert logged_in(owner).post(f"/members/{owner.pk}/", {"role": "admin"}).status_code == 403
    for client, target in ((logged_in(outsider), owner), (logged_in(admin), account)):
        assert client.post(f"/members/{target.pk}/", {"role": "admin"}).status_code == 404
        assert client.post(f"/members/{target.pk}/reset-link/").status_code == 404
    listed = api_client(admin.agency, Role.ADMIN).get("/api/v1/members/").json()["results"]
    assert [row["username"] for row in listed] == ["admin", "owner"]


def test_a_new_address_needs_the_password(admin, viewer):
    client = logged_in(viewer)
    form = {"name": "Night desk", "units": "us", "email": "desk@example.org"}
    assert "present password" in client.post("/profile/", form).text
    taken = form | {"email": "Admin@example.org", "password": PASSWORD}
    assert "Another member" in client.post("/profile/", taken).text
    assert client.post("/profile/", form | {"password": PASSWORD}).status_code == 302
    viewer.refresh_from_db()
    assert (viewer.display_name, viewer.units, viewer.email) == tuple(form.values())

    answer = client.patch("/api/v1/me/", {"own_units": ""}, "application/json").json()
    assert (answer["member"]["own_units"], answer["member"]["name"]) == ("", "Night desk")
    assert api_client(admin.agency).patch("/api/v1/me/", {"name": "x"}).status_code == 403
