import re

import pytest

from shm_portal.triage import inspecting
from tests.support.members import logged_in


@pytest.mark.parametrize(
    ("url", "current"),
    [
        ("/", ["Portfolio"]),
        ("/structures/town-hall/", ["Portfolio"]),
        ("/alerts/", ["Alerts"]),
        ("/profile/", []),
    ],
)
def test_the_current_section_is_marked(engineer, structure, url, current):
    masthead = engineer.get(url).text.partition("</header>")[0]
    assert re.findall(r'aria-current="true">(\w+)', masthead) == current


def test_only_an_admin_is_offered_the_members(engineer, outsider):
    assert 'href="/members/"' in logged_in(outsider).get("/profile/").text
    assert 'href="/members/"' not in engineer.get("/profile/").text


def test_it_counts_the_inspections_that_wait_for_the_user(read, owner, structure):
    assert "for you" not in read("/profile/")
    inspecting.start(structure, owner, None)
    assert "Inspections 1 for you" in read("/profile/")
