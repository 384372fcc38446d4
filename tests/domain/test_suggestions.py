"""A suggestion is right or absent, and a draft holds only what something supports."""

import random

import pytest

from domain.clues import without_date
from domain.structure import Structure
from tests.domain.found import found_in, record, trace, year
from tests.support.shaking import building

TOWER = building(
    storeys=6,
    channels=[
        {"name": f"{level}_{way}", "height_m": height_m, "azimuth_deg": azimuth_deg}
        for level, height_m in (("base", 0), ("floor3", 7), ("roof", 21))
        for way, azimuth_deg in (("ew", 90), ("ns", 0))
    ],
)
BARE = TOWER.model_copy(update={"channels": ()})
BRIDGE = Structure(name="Span", slug="span", kind="bridge", system="conventional", height_m=7.3)


def named(*names):
    return building(channels=[{"name": n, "height_m": 0, "azimuth_deg": 90} for n in names])


def suggested(structure, *traces, past=()):
    return [one.channel and one.channel.name for one in found_in(structure, *traces, past=past)]


@pytest.mark.parametrize(
    ("found", "channel"),
    [
        (trace("Roof-EW"), "roof_ew"),
        (trace("EW roof accel"), "roof_ew"),
        (trace("RoofNS.at2"), "roof_ns"),
        (trace("Top E-W"), "roof_ew"),
        (trace("foundation north-south"), "base_ns"),
        (trace("3rd floor EW"), "floor3_ew"),
        (trace("third NS"), "floor3_ns"),
        (trace("7", place="Roof: center", azimuth_deg=360), "roof_ns"),
        (trace("XX.STA.01.HNE", place="Roof"), "roof_ew"),
        (trace("roof"), None),  # which way?
        (trace("XX.STA.01.HNE"), None),  # which level?
        (trace("4th floor EW"), None),
        (trace("penthouse roof EW"), None),
        (trace("roof ew", azimuth_deg=270), None),  # it would double the drift
        (trace("roof ew", vertical=True), None),
        (trace("roof ew", place="Basement"), None),
        (trace("roof ew", quantity="displacement", source_unit="mm"), None),
        (trace("1", place="Free field", azimuth_deg=90), None),
        (trace("roof_x"), None),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_a_match_is_suggested_only_when_everything_fits(found, channel):
    (one,) = found_in(TOWER, found)
    assert (one.status, one.channel and one.channel.name) == ("unmatched", channel)
    assert one.reason


@pytest.mark.parametrize(
    ("name", "channels", "expected"),
    [
        ("CHAN007", ["7", "17"], "7"),
        ("a1_2", ["a2_1"], None),
        ("top_x", ["base_x", "base_y"], None),
        ("foundation X", ["base_x", "base_y"], "base_x"),
        ("CI.CLC..HNE", ["HNE", "HN1"], "HNE"),
        ("CI.CLC.01.HNE", ["CI.CLC.02.HNE"], None),
        ("base_20240601_1200.at2", ["base_20230101_0930.at2"], "base_20230101_0930.at2"),
    ],
)
def test_names_alone(name, channels, expected):
    assert suggested(named(*channels), trace(name)) == [expected]


def test_rivals_get_no_suggestion():
    assert suggested(TOWER, trace("Roof-EW"), trace("EW roof")) == [None, None]
    assert suggested(TOWER, trace("roof_ew"), trace("Roof-EW")) == ["roof_ew", None]
    assert suggested(named("base 1", "base 2"), trace("foundation EW")) == [None]


def test_a_neighbour_does_not_stand_in_for_a_channel_that_is_missing():
    neighbour = trace("roof_ew_2")
    assert suggested(TOWER, trace("base_ew"), neighbour) == ["base_ew", None]


def test_an_earlier_header_finds_a_renumbered_channel_unless_both_were_once_recorded():
    header = {"place": "Bent 3: S. Column at Ground Level", "direction": "Tran"}
    earlier = trace("4", year(2020), **header)
    bridge = BRIDGE.model_copy(update={"channels": named("4", "5").channels})
    assert suggested(bridge, trace("14", **header), past=record(year(2020), earlier)) == ["4"]
    both = record(year(2020), earlier, "14")
    assert suggested(bridge, trace("14", **header), past=both) == [None]


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ({"azimuth_deg": 270}, "270°"),
        ({"azimuth_deg": 0}, "0°"),
        ({"vertical": True}, "vertical"),
        ({"place": "Roof"}, "Roof"),
        ({"direction": "Long"}, "Tran"),
        ({"azimuth_deg": 95, "place": "Ground floor"}, None),
        ({"direction": "TRAN"}, None),
        ({}, None),
    ],
)
def test_a_matched_name_whose_header_disagrees_is_pointed_out(header, words):
    past = record(year(2020), trace("1", year(2020), direction="Tran"))
    (one,) = found_in(named("1"), trace("1", **header), past=past)
    assert (one.status, one.is_open) == ("matched", bool(words))
    assert not words or words in one.conflicts[0]


def test_a_disagreement_that_was_let_stand_is_not_raised_again():
    past = record(year(2020), trace("1", year(2020), azimuth_deg=60), is_confirmed=True)
    assert not found_in(named("1"), trace("1", azimuth_deg=60), past=past)[0].is_open
    assert found_in(named("1"), trace("1", azimuth_deg=0), past=past)[0].is_open


@pytest.mark.parametrize(
    ("structure", "place", "height_m", "role", "line"),
    [
        (BARE, "Roof: east end", 21, None, "east"),
        (BARE, "4th floor, west core", 10.5, None, "west"),
        (BARE, "Ground Floor: Center", 0, None, "center"),
        (BARE, "Basement, east side", None, "foundation", "east"),
        (BARE, "12th floor", None, None, None),
        (BARE, "Low roof", None, None, None),
        (BARE, "Top of wall", None, None, None),
        (BRIDGE, "BASE OF CENTER BENT", 0, "foundation", "center bent"),
        (BRIDGE, "Middle Bent: Column at Grnd Level", 0, "foundation", "center bent"),
        (BRIDGE, "Middle Bent: Top of Column", 7.3, "bent", "center bent"),
        (BRIDGE, "Bent 3: Deck Level", 7.3, "bent", "bent 3"),
        (BRIDGE, "Top of footing", 0, "foundation", None),
        (BRIDGE, "DECK, NEAR WEST ABUTMENT", 7.3, "abutment", None),
        (BRIDGE, "On Ground: Near East Abutment", None, "abutment", None),
        (BRIDGE, '"FREE FIELD"', 0, "free-field", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_draft_from_a_headers_place(structure, place, height_m, role, line):
    (one,) = found_in(structure, trace("1", place=place, azimuth_deg=360, logger="K2 1234"))
    draft = one.draft
    assert (one.action, draft.height_m, draft.role, draft.line) == ("new", height_m, role, line)
    assert (draft.azimuth_deg, draft.logger) == (0, "K2 1234")


@pytest.mark.parametrize(
    ("names", "heights_m"),
    [
        (["base", "third", "roof"], [0, None, 21]),  # 7 m in one country and 10.5 m in the next
        (["ground", "1st floor", "3rd floor"], [0, 3.5, 10.5]),
        (["level 0", "level 2"], [0, 7]),
        (["basement", "ground", "1st floor"], [None, None, None]),
        (["ch1", "ch2"], [None, None]),
        (["ground", "First Channel"], [0, None]),
    ],
)
def test_a_floor_has_a_height_only_when_the_counting_is_clear(names, heights_m):
    assert [one.draft.height_m for one in found_in(BARE, *map(trace, names))] == heights_m


@pytest.mark.parametrize(
    ("found", "direction"),
    [
        (trace("CI.CLC..HNE"), (90, False, None)),
        (trace("CI.CLC..HNE", azimuth_deg=75), (75, False, None)),
        (trace("CI.CLC..HNZ"), (None, True, None)),
        (trace("CI.CLC..HN1"), (None, False, "h1")),
        (trace("4", direction="Tran"), (None, False, "tran")),
        (trace("Acceleration x"), (None, False, "x")),
        (trace("roof east end NS"), (0, False, None)),
        (trace("roof_east"), (None, False, "east")),  # a place, or a direction?
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_drafts_direction(found, direction):
    draft = found_in(BARE, found)[0].draft
    assert (draft.azimuth_deg, draft.vertical, draft.axis) == direction


def test_a_phones_axes_share_one_height_and_z_is_up_only_when_it_lies_flat():
    names = ("Acceleration x", "Acceleration z", "Absolute acceleration")
    x, z, size = found_in(BARE, *map(trace, names))
    assert x.draft.level == z.draft.level == "Acceleration"
    assert (z.draft.vertical, size.action) == (True, "ignore")
    _, z = found_in(BARE, trace(names[0], flags=("gravity",)), trace(names[1]))
    assert not z.draft.vertical


def test_findings_do_not_depend_on_the_order_of_channels():
    names = ["Roof-EW", "EW roof", "Base NS", "third NS", "Top N-S", "wind", "foundation EW"]
    expected = dict(zip(names, suggested(TOWER, *map(trace, names)), strict=True))
    rng = random.Random(1)
    for _ in range(10):
        rng.shuffle(names)
        assert suggested(TOWER, *map(trace, names)) == [expected[name] for name in names]


@pytest.mark.parametrize(
    ("name", "lasting"),
    [
        ("roof_2024-06-01T12-00-05.at2", "roof_{date}.at2"),
        ("20190706031952.CJ.T001230.HNE.sac", "{date}.CJ.T001230.HNE.sac"),
        ("AOM0081801241951.EW", "AOM008{date}.EW"),
        ("sensor_240101.at2", "sensor_240101.at2"),  # may be a serial number
        ("1103.HN2.NP.4E_a.smc", "1103.HN2.NP.4E_a.smc"),
    ],
)
def test_only_a_date_is_taken_out_of_a_name(name, lasting):
    assert without_date(name) == lasting
