from datetime import timedelta

import pytest

from domain.earthquake import Details
from shm_portal.assessments.models import Assessment
from shm_portal.earthquakes.models import Earthquake
from shm_portal.triage import describing, ranking, sequences
from shm_portal.triage.ranking import Filter
from tests.support.shaking import MODERATE, QUIET
from tests.support.town import ORDER, shaken_town

town = pytest.fixture(shaken_town, name="town")


def rows(earthquake, **query):
    found = ranking.narrowed(
        ranking.ranked(earthquake.agency, earthquake), Filter.of(query), earthquake
    )
    return {row.structure.slug: row for row in ranking.rows(list(found), earthquake)}


def test_the_silent_go_by_the_shaking_nearby_and_filters_keep_the_order(town):
    found = rows(town.earthquake)
    assert list(found) == ORDER
    classes = ["severe", "moderate", "unknown", "unknown", "unknown", "none"]
    assert [row.damage_class for row in found.values()] == classes
    sources = ["recorded", "recorded", "nearby", "typical", "nearby", "recorded"]
    assert [row.shaking_source for row in found.values()] == sources
    assert found["annexe"].shaking_m_s2 == pytest.approx(found["school"].shaking_m_s2, rel=0.05)
    assert (found["annexe"].priority_weight, found["school"].priority_weight) == (None, 0.5)

    assert list(rows(town.earthquake, record="missing")) == ["annexe", "town-hall", "farm"]
    assert list(rows(town.earthquake, record="sent", q="O")) == ["school", "depot"]
    assert list(rows(town.earthquake, inspection="unassigned")) == ORDER
    assert not rows(town.earthquake, inspection="assigned")
    assert not rows(town.earthquake, kind="bridge")
    counts = ranking.counts(ranking.ranked(town.agency, town.earthquake))
    assert counts == {"severe": 1, "moderate": 1, "unknown": 3, "none": 1}


def test_a_quiet_aftershock_keeps_damage_on_top_and_greens_no_one_who_was_silent(town):
    aftershock = town.shake(town.start + timedelta(hours=1), school=QUIET)
    found = rows(aftershock)
    assert list(found)[:2] == ["school", "depot"]
    school, library = found["school"], found["library"]
    assert (school.damage_class, school.assessment.damage_class) == ("severe", "none")
    assert (library.damage_class, town.state("library").damage_class) == ("unknown", "none")
    assert library.reason.startswith("It sent no record") and library.record_id is None


def test_a_drill_starts_with_everything_unknown(town):
    drill = Earthquake.objects.create(
        agency=town.agency, start=town.start, is_dated=True, is_drill=True
    )
    assert {row.damage_class for row in rows(drill).values()} == {"unknown"}
    assert sequences.around(drill) == [drill]
    assert sequences.around(town.earthquake) == [town.earthquake]


def test_an_undated_record_is_marked(town):
    undated = town.shake(None, farm=MODERATE)
    assert [slug for slug, row in rows(undated).items() if row.is_placed_by_upload] == ["farm"]
    assert not any(row.is_placed_by_upload for row in rows(town.earthquake).values())


def test_a_filter_that_makes_no_sense_hides_nothing():
    wanted = Filter.of({"class": "purple", "kind": "bridge", "q": "x" * 201, "page": "2"})
    assert wanted.words() == ["kind is bridge"]
    assert not Filter.of({"q": " ", "record": ""}).words()


def test_frequency_is_followed_through_one_sequence_only(town):
    old = town.shake(town.start - timedelta(days=40), depot=MODERATE)
    aftershock = town.shake(town.start + timedelta(hours=1), depot=MODERATE)
    depot = town.structures["depot"]
    for shock, before_hz, after_hz in (
        (old, 4, 2),
        (town.earthquake, 2, 1.6),
        (aftershock, 1.6, 1.5),
    ):
        axis = {"azimuth_deg": 90, "before_hz": before_hz, "after_hz": after_hz}
        Assessment.objects.filter(window__earthquake=shock).update(frequencies=[axis])
    unrecorded = describing.add(town.agency, Details(start=town.start - timedelta(days=5)), None)

    sequence = sequences.around(aftershock)
    assert sequence == [unrecorded, town.earthquake, aftershock]
    assert sequences.frequency_lost([depot.pk], sequence)[depot.pk].share == pytest.approx(0.25)
    shaken = sequences.of_structure(depot)
    assert (len(shaken.shocks), shaken.worst_class) == (2, "moderate")
    assert shaken.loss.share == pytest.approx(0.25)
    (missed, *_) = sequences.of_structure(town.structures["annexe"]).shocks
    assert (missed.is_missed, missed.damage_class) == (True, "unknown")
    school = town.structures["school"].pk  # it missed the aftershock
    assert sequences.frequency_lost([school], sequence)[school].is_partial
