"""The structure remembers what was confirmed, and its other records read as they did."""

import pytest

from domain.mapping import MappingError
from tests.domain.found import NOW, confirmed, found_in, record, trace, year
from tests.support.shaking import building

HALL = building()
BARE = HALL.model_copy(update={"channels": ()})
NO_UNIT = {"quantity": "other", "lacks": {"unit": "the unit"}}


def decide(found, action="match", **settings):
    return {"channels": [{"found": found, "action": action, **settings}]}


def with_roof(**settings):
    base, roof = HALL.channels
    return building(channels=[base, roof.model_dump() | settings])


def faults(*arguments, **mapping):
    with pytest.raises(MappingError) as raised:
        confirmed(*arguments, **mapping)
    return {name: " ".join(messages) for name, messages in raised.value.faults.items()}


def test_a_suggestion_is_applied_only_on_request():
    traces = [trace("Roof accel"), trace("battery")]
    assert confirmed(HALL, traces) == HALL
    assert confirmed(HALL, traces, accept_suggestions=True, undecided=["battery"]) == with_roof(
        aliases=["Roof accel"]
    )
    after = confirmed(HALL, traces, accept_suggestions=True)
    assert [one.status for one in found_in(after, *traces)] == ["matched", "ignored"]


def test_one_answer_settles_every_channel_marked_long_or_tran():
    traces = [
        trace(f"{place} {n}", place=place, direction=direction)
        for place in ("Basement", "Roof")
        for n, direction in enumerate(("Long", "Tran", "Up"))
    ]
    asked = faults(BARE, traces, accept_suggestions=True)
    assert "a height and an azimuth" in asked["Basement 0"] and "Roof 2" not in asked
    answers = {"azimuths_deg": {"long": 300}, "heights_m": {"basement": -3}}
    after = confirmed(BARE, traces, accept_suggestions=True, **answers)
    assert [(c.height_m, c.azimuth_deg) for c in after.channels] == [
        (height_m, azimuth_deg) for height_m in (-3, 10.5) for azimuth_deg in (300, 30, None)
    ]


def test_a_turned_sensor_is_a_dated_change_that_spares_older_and_newer_records():
    traces = [trace("roof", azimuth_deg=0)]
    past = record(year(2020), "roof") + record(year(2026), "roof")
    assert "decision of its own" in faults(HALL, traces, past, accept_suggestions=True)["roof"]
    roof = confirmed(HALL, traces, past, **decide("roof", azimuth_deg=0)).channels[1]
    assert [roof.at(year(n)).azimuth_deg for n in (2020, 2024, 2025, 2026)] == [90, 0, 0, 90]


def test_a_sensitivity_is_learned_and_another_is_dated():
    first, second = "213945 counts/(m/s2)", "427890 counts/(m/s2)"
    learned = confirmed(HALL, [trace("roof", sensitivity=first)])
    assert learned == with_roof(sensitivity=first)
    assert confirmed(learned, [trace("roof", quantity="counts")]) == learned
    replaced = [trace("roof", sensitivity=second)]
    assert found_in(learned, *replaced)[0].is_open
    roof = confirmed(learned, replaced, **decide("roof")).channels[1]
    assert [roof.at(moment).sensitivity for moment in (year(2020), NOW)] == [first, second]


def test_volts_with_no_unit_need_both_answers():
    traces = [trace("roof", **NO_UNIT)]
    assert "needs a unit" in faults(HALL, traces)["roof"]
    assert "needs a sensitivity" in faults(HALL, traces, unit="mV")["roof"]
    assert "not one of acceleration" in faults(HALL, traces, unit="V", sensitivity="2 V/mm")["roof"]
    answers = {"unit": "mV", "sensitivity": "1.25 V/g"}
    assert confirmed(HALL, traces, **answers) == with_roof(**answers)


def test_a_unit_is_not_remembered_over_another_records():
    past = record(year(2020), trace("roof", year(2020), source_unit="g"), given_unit="g")
    traces = [trace("roof", **NO_UNIT)]
    assert "was read in g" in faults(HALL, traces, past, unit="cm/s2")["roof"]
    assert confirmed(HALL, traces, past, unit="G") == with_roof(unit="G")


def test_a_new_channel_is_not_missed_in_older_records():
    new = decide("mid", "new", height_m=7, azimuth_deg=90)
    older = record(year(2020), "base", "roof")
    assert confirmed(HALL, [trace("mid")], **new).channels[2].installed_on is None
    assert confirmed(HALL, [trace("mid")], older, **new).channels[2].installed_on == NOW.date()
    held = confirmed(HALL, [trace("mid")], older + record(year(2022), "mid"), **new)
    assert held.channels[2].installed_on == year(2022).date()


def test_a_mistaken_match_can_be_undone_until_other_records_rest_on_it():
    aliased, traces = with_roof(aliases=["a"]), [trace("a")]
    assert confirmed(aliased, traces, **decide("a", channel="base")).channels[0].aliases == ("a",)
    assert confirmed(aliased, traces, **decide("a", "ignore")).channels == HALL.channels
    refused = faults(aliased, traces, record(year(2020), "a"), **decide("a", "ignore"))
    assert "other records" in refused["a"]


def test_two_mistaken_matches_can_be_swapped():
    base, roof = HALL.channels
    crossed = building(
        channels=[base.model_dump() | {"aliases": ["b"]}, roof.model_dump() | {"aliases": ["a"]}]
    )
    swap = decide("a", channel="base")["channels"] + decide("b", channel="roof")["channels"]
    after = confirmed(crossed, [trace("a"), trace("b")], channels=swap)
    assert [channel.aliases for channel in after.channels] == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("decision", "words"),
    [
        (decide("a", channel="base"), "already the channel base"),
        (decide("a", channel="attic"), "no channel attic"),
        (decide("a", channel="roof"), "270°"),
        (decide("a"), "needs the name"),
        (decide("a", "new", channel="ROOF", height_m=1), "already has a channel roof"),
        (decide("a", "new", height_m=34.4), "above the structure"),
        (decide("a", "new", height_m=1, azimuth_deg=0, vertical=True), "both"),
        (decide("base", "ignore"), "own name"),
        (decide("b"), "holds no channel"),
    ],
)
def test_what_cannot_be_is_named(decision, words):
    (message,) = faults(HALL, [trace("base"), trace("a", azimuth_deg=270)], **decision).values()
    assert words in message


def test_an_offset_from_utc_is_not_remembered_as_the_zone():
    traces = [trace("roof", lacks={"timezone": "the time zone"})]
    assert "time zone" in faults(HALL, traces)[""]
    assert confirmed(HALL, traces, timezone="+01:00").timezone is None
    assert confirmed(HALL, traces, timezone="Europe/Rome").timezone == "Europe/Rome"


def test_nothing_is_dated_by_a_time_whose_zone_is_still_open():
    lacks = {"timezone": "the time zone"}
    turned = decide("roof", azimuth_deg=0) | {"timezone": "Pacific/Auckland"}
    assert "cannot be dated" in faults(HALL, [trace("roof", lacks=lacks)], **turned)["roof"]
    new = decide("mid", "new", height_m=7, azimuth_deg=90) | {"timezone": "Pacific/Auckland"}
    after = confirmed(HALL, [trace("mid", lacks=lacks)], record(year(2020), "roof"), **new)
    assert str(after.channels[2].installed_on) == "2024-05-31"


def test_a_new_channel_shares_the_clock_of_its_loggers_others():
    header = {"place": "Roof", "azimuth_deg": 90}
    traces = [
        trace(n, logger=logger, **header) for n, logger in (("roof", "A"), ("2", "A"), ("3", "B"))
    ]
    added = [{"found": name, "action": "new"} for name in "23"]
    assert [c.logger for c in confirmed(HALL, traces, channels=added).channels[1:]] == [
        None,
        None,
        "B",
    ]


NO_RATE = {"lacks": {"rate": "the sample rate"}}


@pytest.mark.parametrize(
    ("saved", "facts", "other", "words"),
    [
        ({"unit": "cm/s2"}, NO_UNIT, {"unit": "g"}, "read in cm/s2, not g"),
        ({"unit": "cm/s2"}, NO_UNIT, {}, "needs a unit"),
        ({"rate_hz": 50}, NO_RATE, {"rate_hz": 100}, "read at 50 Hz, not 100"),
        ({"rate_hz": 50}, NO_RATE, {}, "needs a sample rate"),
        ({"sensitivity": "1 V/g"}, {"quantity": "voltage"}, {"sensitivity": "5 V/g"}, "not 5 V/g"),
    ],
)
def test_another_loggers_name_is_not_read_with_the_old_ones_settings(saved, facts, other, words):
    before, traces = with_roof(**saved), [trace("Roof accel", **facts)]
    assert found_in(before, *traces)[0].lacks == tuple(traces[0].lacks)
    assert words in faults(before, traces, accept_suggestions=True, **other)["Roof accel"]
    after = confirmed(before, traces, accept_suggestions=True, **saved)
    assert after == with_roof(aliases=["Roof accel"], **saved)
