from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.damage import DamageClass
from domain.notices import CHOSEN_KINDS, Change, grade_of, is_wanted
from domain.state import Basis, Outcome, state
from tests.support.shaking import building

NOW = datetime(2026, 3, 1, 3, tzinfo=UTC)
HALL = building(reporting_interval_s=3600)


def shaking(damage_class, hours_ago=0.0, m_s2=2.0, **more):
    at = NOW - timedelta(hours=hours_ago)
    ids = {"earthquake_id": uuid4(), "record_id": uuid4(), "assessment_id": uuid4()}
    fields = {"happened_at": at, "counts_at": at} | ids | more
    return Outcome(DamageClass(damage_class), "So it is.", None, m_s2, **fields)


def lack(basis, hours_ago=0.0, **more):
    without = "record_id" if basis == Basis.UNRECORDED else "earthquake_id"
    return shaking("unknown", hours_ago, basis=basis, assessment_id=None, **{without: None}, **more)


def ruling(damage_class, hours_ago=0.0):
    at = NOW - timedelta(hours=hours_ago)
    return Outcome.ruled(Basis.INSPECTION, DamageClass(damage_class), "Seen.", at, uuid4())


class Watch:
    """One structure, refreshed as the portal does it."""

    def __init__(self):
        self.told, self.state = {}, state(HALL, [], None, NOW)

    def __call__(self, *outcomes, last_data=NOW, now=NOW, is_revised=False):
        """Gives the kind and class of each new notice that wakes someone."""
        before, self.state = self.state, state(HALL, outcomes, last_data, now)
        doubts = [o for o in before.counted if o.basis not in (Basis.PENDING, Basis.NOTHING)]
        was_in_doubt = any(o.damage_class == "unknown" or o.signal_lost for o in doubts)
        due_at = last_data + timedelta(hours=1)
        self.change = Change(
            "hall", before.damage_class, before.overdue, was_in_doubt, self.state, due_at, now
        )
        self.change = replace(self.change, is_revised=is_revised)
        news = self.change.news(list(self.told.values())) if self.change.is_eventful else []
        assert len({notice.id for notice in news}) == len(news)
        fresh = [notice for notice in news if notice.id not in self.told]
        self.told |= {notice.id: notice for notice in news}
        return [f"{notice.kind} {notice.damage_class}" for notice in fresh if notice.wakes]

    @property
    def standing(self):
        return sorted(notice.kind for notice in self.told.values() if not notice.ended_at)


@pytest.fixture
def watch():
    return Watch()


def test_a_sound_structure_and_a_record_in_the_queue_are_no_news(watch):
    for outcomes in (
        [lack(Basis.PENDING)],
        [shaking("none")],
        [shaking("none"), lack(Basis.PENDING)],
    ):
        assert watch(*outcomes) == []
        assert not watch.change.is_eventful


def test_each_rise_is_told_once(watch):
    first = shaking("minor")
    worse_copy = shaking("severe", earthquake_id=first.earthquake_id)
    assert watch(first) == ["rise minor"]
    assert watch(first, lack(Basis.PENDING)) == []
    assert watch(first, shaking("minor", -0.01, earthquake_id=first.earthquake_id)) == []
    assert watch(first, worse_copy) == ["rise severe"]
    assert watch(first, replace(worse_copy, assessment_id=uuid4())) == []


def test_the_same_story_gives_the_same_ids():
    one, other, cause = Watch(), Watch(), shaking("severe")
    one(cause)
    other(replace(cause, assessment_id=uuid4(), record_id=uuid4()), now=NOW + timedelta(minutes=1))
    assert one.told.keys() == other.told.keys()


def test_an_inspector_can_raise_the_class(watch):
    watch(shaking("none", 1))
    assert watch(shaking("none", 1), ruling("moderate")) == ["rise moderate"]


def test_an_old_record_is_listed_and_wakes_no_one(watch):
    assert watch(shaking("severe", 73), shaking("unknown", 80), shaking("none", 72.5)) == []
    assert watch.standing == ["rise"]


@pytest.mark.parametrize(
    ("other", "told"), [("none", "rise moderate"), ("severe", "shaken severe")]
)
def test_a_record_that_proves_to_be_tonights_is_told_once(watch, other, told):
    misdated, old = shaking("moderate", 8000), shaking(other, 9000)
    corrected = replace(misdated, happened_at=NOW, earthquake_id=uuid4())
    assert watch(misdated) == watch(misdated, old, is_revised=True) == []
    assert watch(corrected, old, is_revised=True) == [told]
    assert watch(corrected, old, is_revised=True) == []


@pytest.mark.parametrize("damage_class", ["minor", "severe"])
def test_tonights_damage_stays_open_when_an_old_record_is_withdrawn(watch, damage_class):
    old, new = shaking("severe", 9000), shaking(damage_class)
    watch(old), watch(old, new)
    assert watch(new, is_revised=True) == [f"rise {damage_class}"]


def test_confirming_old_damage_wakes_no_one(watch):
    old = shaking("severe", 9000)
    assert watch(old) == watch(old, ruling("severe"), is_revised=True) == []


def test_old_damage_does_not_make_news_of_yesterday(watch):
    yesterday, old = shaking("none", 24), shaking("moderate", 9000)
    assert watch(yesterday) == watch(yesterday, old) == watch(yesterday, old) == []


def test_new_damage_is_told_although_an_old_record_had_set_the_class(watch):
    old = shaking("severe", 9000)
    watch(old)
    assert watch(old, shaking("severe", m_s2=0.1)) == ["shaken severe"]


@pytest.mark.parametrize(
    ("earlier", "told"), [(shaking("minor", 2), "shaken minor"), (ruling("none", 2), "shaken none")]
)
def test_only_a_strong_aftershock_is_told(watch, earlier, told):
    faint, strong = shaking("none", 1, m_s2=0.1), shaking("none")
    watch(earlier)
    assert watch(earlier, faint) == []
    assert watch(earlier, faint, strong) == [told]
    assert watch(earlier, faint, strong, shaking("none", earthquake_id=strong.earthquake_id)) == []


def test_an_aftershock_that_raises_the_class_is_one_alert(watch):
    first, second = shaking("minor", 1), shaking("severe")
    watch(first)
    assert watch(first, second) == ["rise severe"]
    assert watch(first, second) == watch(first, replace(second, earthquake_id=uuid4())) == []


@pytest.mark.parametrize(
    "changed", [["assessment_id"], ["earthquake_id"], ["assessment_id", "earthquake_id"]]
)
def test_assessing_again_or_regrouping_is_no_news(watch, changed):
    cause = shaking("unknown")
    assert watch(cause) == ["unassessed unknown"]
    assert watch(replace(cause, **{name: uuid4() for name in changed})) == []
    assert watch.standing == ["unassessed"]


def test_a_lost_signal_is_told_beside_slight_damage(watch):
    assert watch(shaking("minor", signal_lost=True)) == ["rise minor", "unassessed minor"]


def test_a_stuck_record_is_told_once_and_ends_when_mended(watch):
    stuck = lack(Basis.STUCK)
    assert watch(stuck) == ["unassessed unknown"]
    assert watch(replace(stuck, basis=Basis.PENDING)) == watch(stuck) == []
    assert watch.standing == ["unassessed"]
    watch(shaking("none"))
    assert watch.standing == []


def test_a_logger_that_keeps_failing_wakes_once_an_hour(watch):
    stuck = [lack(Basis.STUCK, hours_ago) for hours_ago in (1.5, 1.2, 0.8, 0.4, 0.2)]
    assert [len(watch(*stuck[: n + 1])) for n in range(5)] == [1, 0, 0, 1, 0]


def test_a_missing_record_gets_time_to_arrive(watch):
    missing, then = lack(Basis.UNRECORDED, awaited_until=NOW + timedelta(minutes=10)), NOW
    assert watch(missing) == []
    then += timedelta(minutes=10)
    assert watch(missing, lack(Basis.PENDING), now=then) == []
    assert watch(missing, now=then) == ["silent unknown"]
    assert watch(now=then) == watch(missing, now=then) == []  # an estimate that wavers


def test_each_silence_is_told_unless_it_began_long_ago(watch):
    assert watch(last_data=NOW - timedelta(days=400)) == []
    assert watch() == watch.standing == []
    assert watch(now=NOW + timedelta(hours=2)) == ["silent unknown"]
    assert watch(now=NOW + timedelta(hours=3)) == []
    back = NOW + timedelta(hours=4)
    assert watch(last_data=back, now=back) == watch.standing == []
    assert watch(last_data=back, now=back + timedelta(hours=2)) == ["silent unknown"]


def test_a_withdrawn_verdict_is_corrected_and_a_restored_one_told_again(watch):
    sound, cause = shaking("none", 5), shaking("severe")
    assert watch(sound, cause) == ["rise severe"]
    assert watch(sound) == ["lowered none"]
    assert watch.standing == ["lowered"]
    assert watch(sound, cause) == ["rise severe"]


@pytest.mark.parametrize(
    ("kinds", "least", "facts", "wanted"),
    [
        (CHOSEN_KINDS, "moderate", ("rise", "minor", "none"), False),
        (CHOSEN_KINDS, "moderate", ("rise", "severe", "none"), True),
        (CHOSEN_KINDS, "severe", ("silent", "unknown", "none"), True),
        (CHOSEN_KINDS, "minor", ("shaken", "none", "none"), True),
        (CHOSEN_KINDS, "severe", ("shaken", "minor", "minor"), False),
        (["rise"], "minor", ("unassessed", "unknown", "none"), False),
        (["shaken"], "minor", ("rise", "severe", "minor"), True),
        (["shaken"], "minor", ("rise", "severe", "unknown"), False),
    ],
)
def test_what_a_recipient_wants(kinds, least, facts, wanted):
    assert is_wanted(kinds, least, *facts) == wanted


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.sampled_from(DamageClass), st.integers(0, 60)), min_size=5, max_size=5),
    st.lists(st.sets(st.integers(0, 4)), max_size=8),
)
def test_in_any_order_people_know_the_class_and_a_refresh_adds_nothing(kinds, steps):
    watch, outcomes = Watch(), [shaking(*kind) for kind in kinds]
    for step in steps:
        present = [outcomes[index] for index in step]
        watch(*present)
        verdicts = [n for n in watch.told.values() if n.kind in ("rise", "lowered")]
        known = max((grade_of(n.damage_class) for n in verdicts if not n.ended_at), default=0)
        assert known == grade_of(watch.state.damage_class)
        assert watch(*present) == []
