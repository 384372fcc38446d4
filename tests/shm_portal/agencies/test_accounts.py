import pytest
from django.urls import reverse

from domain.errors import InputError
from shm_portal.agencies.accounts import agency_named, issue_token, set_login, token_holder
from shm_portal.agencies.models import Role, Token
from tests.support.fixtures import PASSWORD


def logs_in(client, username, password):
    client.logout()
    client.post(reverse("login"), {"username": username, "password": password})
    return "_auth_user_id" in client.session


def test_an_agency_is_found_whatever_the_case_and_spacing(agency):
    assert agency_named("  harbour   CITY ") == agency
    assert agency_named("Harbour-City") != agency
    with pytest.raises(InputError):
        agency_named(" ")


def test_only_a_tokens_hash_is_kept_and_it_opens_no_page(agency):
    token = issue_token(agency, Role.VIEWER)
    holder = token_holder(token)
    assert (holder.agency, holder.can_edit, holder.has_usable_password()) == (agency, False, False)
    stored = Token.objects.get().sha256
    assert token not in stored
    assert token_holder(stored) is None


def test_a_deactivated_token_stops_working(agency):
    token = issue_token(agency, Role.ADMIN)
    agency.users.update(is_active=False)
    assert token_holder(token) is None


def test_a_new_password_keeps_the_role_and_the_agency(viewer, outsider):
    assert set_login(viewer.agency, "viewer", "a new password").role == Role.VIEWER
    with pytest.raises(InputError, match="another agency"):
        set_login(viewer.agency, "outsider", "a new password")


def test_guessing_locks_out_one_user_and_not_all_behind_the_same_address(client, owner, viewer):
    for _ in range(5):
        assert not logs_in(client, "owner", "a wrong guess")
    assert not logs_in(client, "owner", PASSWORD)
    assert logs_in(client, "viewer", PASSWORD)

    set_login(owner.agency, "owner", "a new password")
    assert logs_in(client, "owner", "a new password")
