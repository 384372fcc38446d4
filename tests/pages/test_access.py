"""Logging in, and the pages that refuse. tests/access walks every route."""

from tests.support.fixtures import PASSWORD


def test_log_in_change_password_and_log_out(client, owner):
    def log_in(password):
        return client.post("/login/", {"username": "owner", "password": password})

    assert "correct username and password" in log_in("wrong").text
    assert log_in(PASSWORD).url == "/"
    new = "another long password"
    change = {"old_password": PASSWORD, "new_password1": new, "new_password2": new}
    assert "Your password is changed" in client.post("/password/", change, follow=True).text
    client.post("/logout/")
    assert client.get("/").status_code == 302
    assert log_in(PASSWORD).status_code == 200
    assert log_in(new).url == "/"


def test_a_lockout_is_a_portal_page_that_says_what_to_do(client, owner):
    for _ in range(5):
        response = client.post("/login/", {"username": "owner", "password": "wrong"})
    assert response.status_code == 429
    assert "SHM Portal" in response.text and "locked for up to 15 minutes" in response.text


def test_a_browser_may_keep_static_files_but_no_page(engineer):
    assert "no-store" in engineer.get("/")["Cache-Control"]
    assert "no-store" not in engineer.get("/static/portal/base.css")["Cache-Control"]


def test_a_request_to_another_host_name_gets_a_portal_page(client):
    response = client.get("/login/", headers={"Host": "portal.invalid"})
    assert response.status_code == 400 and "The request was refused" in response.text


def test_a_broken_page_gives_no_reassurance(engineer, monkeypatch):
    monkeypatch.setattr("shm_portal.triage.ranking.ranked", None)
    engineer.raise_request_exception = False
    response = engineer.get("/")
    assert response.status_code == 500
    assert "Do not take a missing verdict to mean no damage" in response.text


def test_what_is_not_found_gets_a_portal_page(engineer):
    response = engineer.get("/structures/none/")
    assert response.status_code == 404 and "Page not found" in response.text
