"""TOA5, workbooks, Parquet and phone exports."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from domain.errors import InputError, NeedsInput
from ingest.source import SourceFile
from ingest.tables.sheets import text_cells
from tests.ingest.tables.files import TOA5_HEADER, parquet, toa5, workbook, zipped

G = 9.80665
START = datetime(2024, 3, 1, 10, tzinfo=UTC)
WALL = START.replace(tzinfo=None)
VALUES = np.random.default_rng(0).normal(size=300).tolist()
ROWS = [(n / 100, value) for n, value in enumerate(VALUES)]
HEADER = ("time (s)", "roof (m/s2)")


def test_toa5(read):
    text = toa5(range(30)) + toa5(range(40, 60))
    acc, air, spare = read(text.replace(",0.07,", ',"NAN",'), timezone="UTC")
    assert [t.name for t in (acc, air, spare)] == ["Acc(1)", "Air", "Spare"]
    assert (acc.start, acc.rate_hz, acc.header.logger) == (START, 20, "Pier 2 (CR6 4471)")
    expected = [np.nan if n == 7 or 30 <= n < 40 else n / 100 * G for n in range(60)]
    np.testing.assert_allclose(acc.values, expected)
    assert (air.quantity, air.peak, spare.recorded) == ("temperature", 12.5, 0)


def test_toa5_asks_for_its_zone_and_shows_a_cut(read):
    with pytest.raises(NeedsInput) as asked:
        read(toa5())
    assert asked.value.lacks == ("timezone",)
    acc, *_ = read(toa5()[:-30], timezone="UTC")
    assert (len(acc.values), acc.flags) == (59, ("truncated",))
    with pytest.raises(InputError, match="inside its header"):
        read(TOA5_HEADER[:150])


def test_a_toa5_unit_in_another_encoding_is_asked_for(read):
    with pytest.raises(NeedsInput, match=r"not UTF-8\) for Air$"):
        read(toa5().encode("cp1252"), timezone="UTC", unit="g")
    acc, air, _ = read(toa5().encode("cp1252"), timezone="UTC", unit="degC")
    assert (acc.quantity, air.quantity, air.peak) == ("acceleration", "temperature", 12.5)


SHEETS = {
    "plain": [HEADER, *ROWS],
    "titles": [["Hall 3"], [2024], [], HEADER, *ROWS, [], ["Max", 3.1]],
    "units row": [("time", "roof"), ("s", "m/s2"), *ROWS],
    "wrapped": [("time\n(s)", "roof\n(m/s2)"), *ROWS],
    "away from A1": [[], [], *([None, None, *row] for row in [HEADER, *ROWS])],
    "time last": [row[::-1] for row in [HEADER, *ROWS]],
    "numbers as text": [HEADER, *([str(cell) for cell in row] for row in ROWS)],
    "decimal commas": [HEADER, *((t, str(x).replace(".", ",")) for t, x in ROWS)],
    "empty rows": [HEADER, *ROWS[:9], [], [], *ROWS[9:]],
    "remarks": [(*HEADER, "note"), *((*row, '3" bolt' if row[0] == 1 else None) for row in ROWS)],
    "pasted into one column": [[",".join(map(str, row))] for row in [HEADER, *ROWS]],
}


@pytest.mark.parametrize("rows", SHEETS.values(), ids=SHEETS)
def test_a_sheet_as_people_make_it(read, rows):
    notes = [["Site", "Hall 3"], ["Floors", 6], ["Built", 1931], ["Bays", 4]]
    (trace,) = read({"a.xlsx": workbook(About=notes, Empty=[], Data=rows)}, unit="g")
    assert (trace.name, trace.rate_hz, trace.flags) == ("roof", 100, ())
    np.testing.assert_allclose(trace.values, VALUES, rtol=1e-14)


@pytest.mark.parametrize("rate_hz", [1 / 3600, 100, 256])
@pytest.mark.parametrize("is_split", [False, True])
def test_date_cells_which_are_rounded(read, rate_hz, is_split):
    moments = [WALL + timedelta(seconds=n / rate_hz) for n in range(300)]
    times = [(moment.date(), moment.time()) if is_split else (moment,) for moment in moments]
    header = ("date", "time", "a (m/s2)")[not is_split :]
    rows = [(*time, value) for time, value in zip(times, VALUES, strict=True)]
    (trace,) = read(workbook(Data=[header, *rows]), timezone="UTC")
    assert (trace.start, trace.rate_hz, trace.flags, trace.recorded) == (START, rate_hz, (), 300)


def test_each_sheet_keeps_its_rate_and_a_shared_name_goes_by_sheet(read):
    slow = [HEADER, *((n / 50, 1) for n in range(60))]
    traces = read({"a.xlsx": workbook(Roof=[HEADER, *ROWS], Base=slow)})
    assert [(t.name, t.rate_hz) for t in traces] == [("Roof", 100), ("Base", 50)]


def test_a_bad_cell_is_named_by_sheet_and_row(read):
    with pytest.raises(InputError, match=r"a\.xlsx/Data: line 12 has 'oops'"):
        read({"a.xlsx": workbook(Data=[HEADER, *ROWS[:10], (0.1, "oops"), *ROWS[11:]])})


def test_a_stray_far_cell_cannot_claim_memory(read):
    with pytest.raises(InputError, match="1,000,000 rows by 90 columns"):
        read(workbook(Data={0: HEADER, 999_999: [None] * 89 + [1]}))


def test_text_cells():
    rows = [["name", "height"], ["Hall, east", "3.5"], ["Pier", "12"]]
    book = workbook(Sites=[rows[0], ["Hall, east", 3.5], ["Pier", 12]])
    assert text_cells(SourceFile("a", book)) == {"Sites": rows}
    text = "\ufeff" + "\r\n".join(map(";".join, rows))
    assert text_cells(SourceFile("a", text.encode())) == {"": rows}


MOMENTS = pl.Series([WALL + timedelta(seconds=n / 100) for n in range(300)])
TIMES = {
    "zoned": MOMENTS.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
    "naive": (MOMENTS + timedelta(hours=1)).dt.cast_time_unit("ns"),
    "text": MOMENTS.dt.to_string("%FT%T%.3fZ"),
    "epoch": MOMENTS.dt.epoch("ms"),
}


@pytest.mark.parametrize("kind", TIMES)
def test_parquet_times(read, kind):
    name = "time" if kind == "epoch" else "__index_level_0__"
    columns = {"a (m/s2)": VALUES, "ok": [True] * 300, "site": ["x"] * 300, name: TIMES[kind]}
    (trace,) = read(parquet(columns), timezone="Europe/Rome")
    assert (trace.name, trace.start, trace.rate_hz) == ("a", START, 100)
    assert trace.values.tolist() == VALUES


def test_parquet_asks_for_what_it_lacks_and_refuses_a_cut(read):
    content = parquet({"time": MOMENTS, "^a.*$": pl.Series(range(300), dtype=pl.Int16)})
    with pytest.raises(NeedsInput) as asked:
        read(content)
    assert asked.value.lacks == ("unit", "timezone")
    with pytest.raises(InputError, match="cut short"):
        read(content[:-20])


def test_parquet_durations(read):
    (trace,) = read(parquet({"since": MOMENTS - WALL, "a (g)": VALUES}))
    assert (trace.start, trace.rate_hz) == (None, 100)


PHONE = [
    ("Time (s)", *(f"Acceleration {a} (m/s^2)" for a in "xyz"), "Absolute acceleration (m/s^2)"),
    *((time, x, -x, 9.8, float(np.sqrt(2 * x * x + 9.8**2))) for time, x in ROWS),
]
EVENTS = [
    ("event", "experiment time", "system time", "system time text"),
    ("START", 0.0, START.timestamp(), "-"),
    ("PAUSE", 2.0, START.timestamp() + 2, "-"),
    ("START", 2.0, START.timestamp() + 7, "-"),
]
DEVICE = [("property", "value"), ("deviceModel", "Pixel 7")]


def phone_csv(rows, separator, mark):
    def text(cell):
        return f'"{cell}"' if isinstance(cell, str) else f"{cell:.9E}".replace(".", mark)

    return "".join(separator.join(map(text, row)) + "\n" for row in rows)


@pytest.mark.parametrize("form", [",.", ";,", "\t,", "workbook"])
def test_phyphox_is_dated_and_a_pause_is_a_gap(read, form):
    if form == "workbook":
        content = workbook(**{"Raw": PHONE, "Metadata Device": DEVICE, "Metadata Time": EVENTS})
    else:
        files = {"Raw Data.csv": PHONE, "meta/device.csv": DEVICE, "meta/time.csv": EVENTS}
        content = zipped({name: phone_csv(rows, *form) for name, rows in files.items()})
    x, _, z, magnitude = read({"export": content})
    assert (x.start, x.rate_hz, x.header.logger) == (START, 100, "Pixel 7")
    np.testing.assert_allclose(x.values, VALUES[:200] + [np.nan] * 500 + VALUES[200:])
    assert (z.quantity, magnitude.quantity) == ("acceleration", "other")


def sensor(value):
    first_ns = int(START.timestamp()) * 10**9
    rows = (f"{first_ns + n * 10**7},{n / 100},{value},{value},{value}\n" for n in range(50))
    return "time,seconds_elapsed,z,y,x\n" + "".join(rows)


def test_a_sensor_logger_zip(read):
    members = {
        "Accelerometer.csv": sensor(0.5),
        "Gyroscope.csv": sensor(0.25),
        "Annotation.csv": "",
        "Location.csv": "time,seconds_elapsed,latitude\n1709287200000000000,0,45.1\n",
        "Metadata.csv": "version,device name,recording time,platform\n2,Pixel 7,x,android\n",
    }
    traces = {trace.name: trace for trace in read({"walk.zip": zipped(members)})}
    assert len(traces) == 6
    x = traces["Accelerometer/x"]
    assert (x.start, x.rate_hz, x.peak, x.header.logger) == (START, 100, 0.5, "Pixel 7")
    assert (x.quantity, traces["Gyroscope/x"].unit) == ("acceleration", "rad/s")


@pytest.mark.parametrize("name", ["roof.csv", "AccelerometerUncalibrated.csv"])
def test_a_sensor_logger_file_that_may_be_in_another_unit_asks(read, name):
    with pytest.raises(NeedsInput) as asked:
        read({name: sensor(1)})
    assert asked.value.lacks == ("unit",)
