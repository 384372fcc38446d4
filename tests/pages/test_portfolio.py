from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from domain.damage import DamageClass
from shm_portal.display.looks import LOOKS
from shm_portal.pages.ranked import PAGE_SIZE
from shm_portal.triage import actions
from tests.support.shaking import MODERATE, QUIET, SEVERE, building, record_csv


@pytest.fixture
def add(agency):
    return lambda slug, **changes: actions.save_structure(agency, building(slug, **changes))


def listed(client, **query):
    return [line.row.structure.slug for line in client.get("/", query).context["lines"]]


def test_each_class_has_its_own_word_and_shape():
    assert set(LOOKS) == set(DamageClass)
    assert len({look.word for look in LOOKS.values()}) == len(DamageClass)
    assert len({look.shape for look in LOOKS.values()}) == len(DamageClass)


def test_an_empty_portfolio_says_what_to_do(read):
    assert "No structures yet" in read("/")


def test_order_counts_and_filters(engineer, read, add, assessed):
    for slug, drift, people in [
        ("sound", QUIET, 10),
        ("cracked", MODERATE, 10),
        ("shed", SEVERE, 1),
        ("school", SEVERE, 900),
    ]:
        assessed(record_csv(drift), to=add(slug, people=people))

    assert listed(engineer) == ["school", "shed", "cracked", "town-hall", "sound"]
    page = read("/")
    assert "All 5 Severe 2 Moderate 1 Unknown 1 Minor 0 None 1" in page
    assert "1.977 damage 0.500 × consequence 3.95" in page
    assert page.count("No occupancy data") == 1
    assert listed(engineer, **{"class": "severe"}) == ["school", "shed"]
    assert listed(engineer, q="SHE") == ["shed"]
    assert "No structure matches" in read("/", q="nothing\0")


def test_an_overdue_station_is_marked_and_not_green(read, add, assessed):
    start = timezone.now() - timedelta(days=3)
    assessed(record_csv(QUIET, start=start), to=add("depot", reporting_interval_s=3600))
    page = read("/", q="depot")
    assert "The station is overdue. Overdue Unknown" in page and "3 d ago" in page


def test_a_lost_signal_is_marked_whatever_the_class(read, assessed):
    lines = record_csv(SEVERE).splitlines()
    assessed(b"\n".join(line.rpartition(b",")[0] for line in lines))
    assert "Signal lost" in read("/")


def test_it_refreshes_quickly_only_while_records_are_pending(engineer, assessed, send, run_jobs):
    send(record_csv(QUIET))
    assert 'data-every-ms="2000"' in engineer.get("/").text
    run_jobs()
    assert 'data-every-ms="20000"' in engineer.get("/").text


def test_paging_keeps_the_filter_and_the_number_of_queries(engineer, add):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            engineer.get("/")
        return len(captured)

    add("site-0")
    few = queries()
    for number in range(1, PAGE_SIZE + 2):
        add(f"site-{number}")
    assert queries() == few
    assert 'href="?q=site&amp;page=2"' in engineer.get("/", {"q": "site"}).text
    assert len(listed(engineer, q="site", page=2)) == 2


def test_a_simulated_structure_is_marked_on_every_page(read, add, assessed):
    made_up = add("mock", simulated=True)
    record = assessed(record_csv(QUIET), to=made_up)
    below = ("", "edit/", "import/", "upload/", "channels/add/")
    for url in ("/", f"/records/{record.pk}/", f"/records/{record.pk}/supply/"):
        assert "Simulated" in read(url), url
    for url in below:
        assert "Simulated" in read(f"/structures/mock/{url}"), url
        assert "Simulated" not in read(f"/structures/town-hall/{url}"), url
