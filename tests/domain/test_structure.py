import pytest
from pydantic import ValidationError

from domain.damage import Thresholds
from domain.errors import InputError
from domain.structure import Structure
from domain.thresholds import BUILDING_SYSTEMS, BUILDING_THRESHOLDS

OFFICES = {
    "name": "Offices",
    "slug": "offices",
    "kind": "building",
    "system": "C1",
    "code_level": "low",
    "storeys": 6,
    "height_m": 24.0,
}
ROOF = {"name": "roof", "height_m": 24, "azimuth_deg": 90}


def test_every_hazus_system_has_thresholds():
    assert set(BUILDING_THRESHOLDS) == set(BUILDING_SYSTEMS)


def test_thresholds_are_the_published_storey_medians(real_data):
    rows = [line.split(",") for line in (real_data / "hazus/hazus_drift.csv").read_text().split()]
    published = {(r[0], r[1]): tuple(map(float, r[3:])) for r in rows if r[2] == "storey"}
    ours = {
        (system, level): (*thresholds.limits, thresholds.complete)
        for system, levels in BUILDING_THRESHOLDS.items()
        for level, thresholds in levels.items()
    }
    assert ours == published


def test_a_class_begins_at_its_threshold():
    thresholds = Structure(**OFFICES).thresholds_along(0)
    classes = [thresholds.classify(d) for d in (0.0049, 0.005, 0.008, 0.0199, 0.02)]
    assert classes == ["none", "minor", "moderate", "moderate", "severe"]


def test_a_direction_has_its_own_system_whichever_way_it_points():
    structure = Structure(**OFFICES, directions=[{"azimuth_deg": 0, "system": "C2"}])
    assert [structure.thresholds_along(a).minor for a in (0, 180, 355, 90)] == [0.004] * 3 + [0.005]


def test_own_thresholds_replace_the_defaults():
    own = Thresholds(minor=0.001, moderate=0.002, severe=0.003)
    assert Structure(**OFFICES, thresholds=own).thresholds_along(90) == own


def test_letter_case_of_choices_is_ignored():
    loud = OFFICES | {"kind": "Building", "system": "c1", "code_level": "LOW"}
    assert Structure(**loud) == Structure(**OFFICES)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"system": "C9"}, "system must be one of"),
        ({"system": "URM", "code_level": "high"}, "code_level for URM must be one of low, pre"),
        ({"kind": "bridge"}, "conventional or seismic"),
        ({"storeys": None}, "number of storeys"),
        ({"height_m": 79}, "in feet"),
        ({"height": 3}, "Extra inputs"),
        ({"height_m": float("nan")}, "finite"),
        ({"storey_heights_m": [3] * 6}, "add up"),
        ({"thresholds": {"minor": 0.5, "moderate": 1, "severe": 2}}, "less than or equal"),
        ({"thresholds": {"minor": 0.02, "moderate": 0.01, "severe": 0.03}}, "must rise"),
        ({"timezone": "Mars/Olympus"}, "not a time zone"),
        ({"channels": [ROOF, ROOF | {"name": "ROOF"}]}, "2 channels are named roof"),
        ({"channels": [ROOF | {"height_m": 79}]}, "above the structure"),
        ({"channels": [{"name": "roof", "height_m": 24}]}, "needs azimuth_deg"),
    ],
)
def test_a_description_that_could_mislead_is_refused(change, message):
    with pytest.raises(ValidationError, match=message):
        Structure(**OFFICES | change)


@pytest.mark.parametrize("content", [b"name = ", b"\xff\xfe", b'name = "x"'])
def test_a_bad_toml_file_is_named_in_one_line(content):
    with pytest.raises(InputError, match=r"^site\.toml: [^\n]+$"):
        Structure.from_toml("site.toml", content)
