"""A start that stands above the table."""

from datetime import UTC, datetime, timedelta

import pytest

from domain.errors import InputError, NeedsInput
from tests.ingest.tables.files import workbook

START = datetime(2024, 3, 21, 12, 0, 5, tzinfo=UTC)
ELAPSED = "time (s),roof (g)\n" + "".join(f"{n / 100},{n % 7}\n" for n in range(60))
UNTIMED = "".join(f"{n % 7}.5\n" for n in range(60))


@pytest.mark.parametrize("table", [ELAPSED, "roof\n" + UNTIMED, UNTIMED], ids=["t", "name", "bare"])
@pytest.mark.parametrize(
    "title",
    [
        "Start time: 2024-03-21 21:00:05",
        "# start_time = 2024-03-21T12:00:05.000Z",
        '"Start Time","21/03/2024 21:00:05"',
        "Start time (UTC): 2024-03-21 12:00:05",
        "Started: 21 March 2024 13:00:05 +01:00",
        "Recording started at 2024-03-21 13:00:05 (Europe/Rome)",
        "Start: Thu, Mar 21, 2024 9:00:05 PM",
        "Date: 21.03.2024\nTime: 21:00:05",
        "Date: 2024-03-21 Time: 21:00:05",
        "Date/Time: 2024/03/21 12:00:05\nTime zone: UTC",
        "Start date: 2024-03-21\nStart time: 21:00:05\nEnd time: 21:10:00",
        "Date: 2024-04-20 08:00:00\nStart time: 2024-03-21 21:00:05",
    ],
)
def test_a_title_dates_the_record(read, title, table):
    (trace,) = read(f"{title}\n{table}", timezone="Asia/Tokyo", unit="g", rate_hz=100)
    assert (trace.start, len(trace.values)) == (START, 60)
    assert trace.name in ("roof", "record.csv")


@pytest.mark.parametrize(
    "title",
    [
        "Exported: 2024-04-20 08:00:00",
        "Export date: 2024-04-20\nExport time: 08:00:00",
        "Export Date/Time: 2024-04-20 08:00:00",
        "File created 2024-04-20 08:00:00",
        "Date: 04/05/2024",
        "Start time: 0.0",
        "Time: 00:10:00",
    ],
)
def test_other_titles_neither_date_it_nor_hold_it_up(read, title):
    assert read(f"{title}\n{ELAPSED}")[0].start is None


def test_what_a_title_leaves_open_is_asked_for(read):
    with pytest.raises(NeedsInput) as asked:
        read("Start time: 04/05/2024 12:00:00\n" + ELAPSED)
    assert asked.value.lacks == ("timezone", "date_order")
    with pytest.raises(InputError, match="title starts it at '2024-13-45"):
        read("Start time: 2024-13-45 12:00:00\n" + ELAPSED)


def test_two_loggers_keep_their_own_starts(read):
    first, second = read(
        {
            "a": "Start time: 2024-03-21 12:00:05Z\n" + ELAPSED,
            "b": "Start time: 2024-03-21 12:00:07Z\n" + ELAPSED.replace("roof", "base"),
        }
    )
    assert (first.start, second.start) == (START, START + timedelta(seconds=2))


@pytest.mark.parametrize("first", ["12:00:05", "00:00:00", "43205"])
def test_times_of_day_are_not_added_to_the_start(read, first):
    rows = "".join(f"{first}.{n:02},{n % 7}\n" for n in range(60))
    assert read("Start: 2024-03-21 12:00:05Z\ntime,roof (g)\n" + rows)[0].start == START


def test_the_rows_own_dates_stand(read):
    rows = "".join(f"2024-03-21 12:00:05.{n:02}Z,{n % 7}\n" for n in range(60))
    assert read("Date: 04/05/2024 08:00\ntime,roof (g)\n" + rows)[0].start == START


def test_a_workbook_with_a_date_cell(read):
    rows = [["Start time", START.replace(tzinfo=None)], ["time (s)", "roof (g)"]]
    content = workbook(data=[*rows, *([n / 100, n % 7] for n in range(60))])
    assert read(content, timezone="UTC")[0].start == START
