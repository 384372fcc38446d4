import csv
import json
import sys

import numpy as np
import pytest

import ingest
from ingest.source import Hints, SourceFile
from shm_portal.cli import main
from shm_portal.cli.novelty_columns import sorted_out

UNTIL = ("--healthy-until", "2024-02-01")


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["shm-portal", "novelty", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Hourly for 41 days. Then `crack` steps, and is read every ten minutes for five days."""
    minutes = np.r_[0 : 41 * 1440 : 60, 41 * 1440 : 46 * 1440 : 10]
    rng, has_opened = np.random.default_rng(0), minutes >= 41 * 1440
    air = 12 + 5 * np.sin(minutes / 229) + 3 * np.sin(minutes / 1700)
    crack, tilt = [[-0.02], [0.01]] * air + rng.normal(0, 0.003, (2, len(air)))
    times = (np.datetime64("2024-01-01T00:00") + minutes).astype(str)
    rows = zip(times, crack + has_opened, tilt, air, has_opened * 1, strict=True)
    path = tmp_path_factory.mktemp("novelty") / "log.csv"
    lines = (f"{at},{a:.4f},{b:.4f},{c:.2f},{label}\n" for at, a, b, c, label in rows)
    path.write_text("time,crack,tilt,T_air,label\n" + "".join(lines))
    return path


@pytest.mark.parametrize(
    ("options", "offset", "size"),
    [((), "", 1), (("--unit", "mm", "--timezone", "Asia/Tokyo"), "+09:00", 0.001)],
)
def test_a_step_is_found_with_or_without_units_and_zone(
    run, table, tmp_path, options, offset, size
):
    code, out, _ = run(table, *UNTIL, *options, "--json", "--scores", tmp_path / "scores.csv")
    result = json.loads(out)
    (alarm,) = result["alarms"]
    assert (code, alarm["channels"], alarm["end"]) == (0, ["crack"], f"2024-02-15T23:59:59{offset}")
    assert alarm["start"].startswith("2024-02-11T0")
    assert alarm["changes"][0]["size"] == pytest.approx(size, rel=0.05)
    assert result["rows"] == 240 + 720
    assert result["alarm_fraction"] == (720 - 6 * int(alarm["start"][11:13])) / 960
    assert [one["name"] for one in result["series"]] == ["crack", "tilt"]
    assert [one["name"] for one in result["weather"] + result["not_watched"]] == ["T_air", "label"]
    scores = list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines()))
    assert (len(scores), scores[0]["alarmed"], scores[-1]["alarmed"]) == (360, "0", "1")


@pytest.mark.parametrize("unit", [None, "mm"])
def test_a_label_or_a_count_is_no_evidence_under_any_name(unit):
    rows = np.arange(500)
    coarse = np.round(3 * np.sin(rows / 4))
    columns = {"y": rows > 400, "cracked": rows > 400, "Zustand": rows // 90, "Nummer": rows + 70}
    columns |= {"G1": coarse, "G2": 0.1 * (rows // 90), "crack": rows // 90, "flag (in)": coarse}
    times = np.datetime64("2024-01-01T00:00") + 60 * rows
    cells = zip(times, *(1.0 * values for values in columns.values()), strict=True)
    text = "\n".join(",".join(map(str, row)) for row in [("time", *columns), *cells])
    traces = ingest.survey([SourceFile("log.csv", text.encode())], Hints(unit))
    watched = [c.trace.name for c in sorted_out(traces, {}, unit) if c.role == "watch"]
    assert watched == ["G1", "G2", "crack", "flag"]
    assert sorted_out(traces, {"watch": ["y"]}, unit)[0].role == "watch"


def test_columns_can_be_chosen_and_times_typed_freely(run, table):
    period = ("--healthy-from", "Jan 5, 2024", "--healthy-until", "01/02/2024 6:30 pm")
    chosen = ("--ignore", "crack,t_air", "--weather", "label", "--date-order", "day-first")
    code, out, _ = run(table, *period, *chosen)
    assert code == 0
    assert "Healthy from 2024-01-05 00:00 until 2024-02-01 18:00." in out
    assert "Not watched: crack: --ignore." in out
    assert "Weather: none" in out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--healthy-until", "01/02/2024"), "could be 2024-01-02 or 2024-02-01"),
        (("--healthy-until", "soon"), "not a date"),
        (("--healthy-until", "2023-01-01"), "must lie within its readings"),
        (("--healthy-until", "2025-01-01"), "must lie within its readings"),
        (("--healthy-until", "2024-01-03"), "too short"),
        ((*UNTIL, "--healthy-from", "2024-02-02"), "must be before"),
        ((*UNTIL, "--weather", "wind"), "no column is named wind"),
        ((*UNTIL, "--ignore", "crack", "--ignore", "tilt"), "no column to watch"),
        ((*UNTIL, "--unit", "g"), "crack: it is in g, a unit of motion"),
        ((*UNTIL, "--timezone", "Mars"), "not a time zone"),
    ],
)
def test_bad_input_is_one_line(run, table, options, cause):
    code, out, err = run(table, *options)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_z24_needs_only_its_healthy_period(run, real_data):
    _, out, _ = run(
        real_data / "z24-frequencies/Z24.csv", "--healthy-until", "1998-04-17", "--json"
    )
    result = json.loads(out)
    assert (result["rows"], [one["name"] for one in result["weather"]]) == (1430, ["Temp"])
    assert any(a["start"] < "1998-08-11" and a["end"] > "1998-09-11" for a in result["alarms"])
