"""Times and headers as loggers write them, each against the same known record."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from domain.errors import InputError, NeedsInput
from ingest.source import Saved
from tests.ingest.tables.files import parquet

START = datetime(2024, 3, 21, 23, 59, 58, 250_000, tzinfo=UTC)
ROWS = range(400)
MOMENTS = [START + timedelta(milliseconds=10 * n) for n in ROWS]
VALUES = np.sin(np.arange(400) / 5).round(5)


def table(heading, times):
    rows = (f"{time},{value}\n" for time, value in zip(times, VALUES, strict=True))
    return f"{heading},roof (m/s2)\n" + "".join(rows)


def stamps(pattern):
    return [m.strftime(pattern).format(ms=m.microsecond // 1000) for m in MOMENTS]


def check(traces, start):
    (trace,) = traces
    assert (trace.name, trace.start, trace.flags) == ("roof", start, ())
    assert trace.rate_hz == pytest.approx(100)
    assert trace.values.tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    ("heading", "pattern"),
    [
        ("year,month,day,hour,minute,second", "%Y,%m,%d,%H,%M,%S.%f"),
        ("YYYY,MM,DD,hh,mm,ss,ms", "%Y,%m,%d,%H,%M,%S,{ms}"),
        ("Year,DOY,Hour,Min,Sec", "%Y,%j,%H,%M,%S.%f"),
        ("Day,Month,Year,Time", "%d,%m,%Y,%H:%M:%S.%f"),
        ("Date,Hour,Minute,Second", "%Y-%m-%d,%H,%M,%S.%f"),
        ("Date,Time,Milliseconds", "%Y-%m-%d,%H:%M:%S,{ms}"),
        ("time,hour,minute", "%Y-%m-%d %H:%M:%S.%f,%H,%M"),
        ("time", "%Y%m%d%H%M%S{ms:03}"),
        ("time", "%Y%m%d%H%M%S.%f"),
        ("time", "%Y-%m-%d_%H-%M-%S.%f"),
        ("时间", "%Y年%m月%d日 %H:%M:%S.%f"),
        ("time", "%a %b %d %H:%M:%S.%f %Y"),
    ],
)
def test_a_time_in_pieces_or_packed(read, heading, pattern):
    check(read(table(heading, stamps(pattern)), timezone="UTC"), START)


def test_hours_minutes_and_seconds_run_through_midnight(read):
    check(read(table("hour,minute,second", stamps("%H,%M,%S.%f"))), None)


def test_a_day_that_does_not_exist_is_named(read):
    times = stamps("%Y,2,30,%H,%M,%S.%f")
    with pytest.raises(InputError, match=r"line 2 .* no date"):
        read(table("year,month,day,hour,minute,second", times), timezone="UTC")


def test_a_minimum_or_a_speed_is_no_part_of_the_time(read):
    rows = (f"2024-03-21T{n:02}:00Z,{n},{n % 5 + 0.5},{n % 7 + 0.5},1\n" for n in range(24))
    traces = read("time,hour,min,ms,gust\n" + "".join(rows), unit="m/s")
    assert [trace.name for trace in traces] == ["hour", "min", "ms", "gust"]


def test_seconds_beside_nanoseconds_and_since_1904(read):
    pairs = [f"{int(m.timestamp())},{m.microsecond * 1000}" for m in MOMENTS]
    check(read(table("secs,nsecs", pairs)), START)
    check(read(table("time", [m.timestamp() + 2_082_844_800 for m in MOMENTS])), START)


def test_a_zone_in_a_column_outranks_the_structures(read):
    times = stamps("%Y-%m-%d %H:%M:%S.%f,UTC")
    check(read(table("time,timezone", times), timezone="Asia/Tokyo"), START)


def test_a_bare_date_does_not_start_the_record_at_midnight(read):
    check(read(table("date,time (s)", [f"2024-03-21,{n / 100}" for n in ROWS])), None)


def test_dates_stored_as_midnights_beside_times_of_day(read):
    midnights = [datetime.combine(m.date(), datetime.min.time()) for m in MOMENTS]
    columns = {"date": midnights, "time": [m.time() for m in MOMENTS], "roof (m/s2)": VALUES}
    check(read(parquet(columns), timezone="UTC"), START)


@pytest.mark.parametrize(
    ("first", "step"), [(5 * 10**8, 10), (15 * 10**8, 10**4), (1_123_456_789_012, 10**7)]
)
def test_running_time_is_no_unix_time(read, first, step):
    text = table("timestamp", [first + step * n for n in ROWS])
    with pytest.raises(NeedsInput, match="sample rate"):
        read(text)
    check(read(text, rate_hz=100), None)


def test_a_given_rate_shows_bare_fractions_to_be_milliseconds(read):
    (trace,) = read(table("time", [n / 2 for n in ROWS]), rate_hz=2000)
    assert trace.rate_hz == 2000


@pytest.mark.parametrize(
    "header",
    [
        "Unit,m/s2,cm/s2\ntime,base,roof",
        "Units: m/s2, cm/s2\ntime,base,roof",
        "# units = s m/s2 cm/s2\ntime,base,roof",
        "s,m/s2,cm/s2\ntime,base,roof",
        "Channel,base,roof\nUnit,m/s2,cm/s2\nRange,2,2\nSerial,A1,A2",
    ],
)
def test_each_column_keeps_its_own_unit(read, header):
    rows = "".join(f"{n / 100},{VALUES[n]},{VALUES[n] * 100}\n" for n in ROWS)
    base, roof = read(f"{header}\n{rows}", unit="g")
    assert (base.name, roof.name, roof.rate_hz) == ("base", "roof", 100)
    np.testing.assert_allclose([base.values, roof.values], [VALUES, VALUES])


@pytest.mark.parametrize(
    ("title", "scale"), [(",Acceleration (cm/s2),", 0.01), ("Peak acceleration (g),0.4", 1)]
)
def test_a_unit_over_all_the_columns(read, title, scale):
    rows = "".join(f"{n / 100},{VALUES[n]},{VALUES[n]}\n" for n in ROWS)
    _, roof = read(f"{title}\ntime (s),base,roof\n{rows}", unit="m/s2")
    np.testing.assert_allclose(roof.values, VALUES * scale)


def test_a_header_in_two_rows_keeps_the_places(read):
    rows = "".join(f"{n / 100},{VALUES[n]},{VALUES[n]}\n" for n in ROWS)
    traces = read(f"time,base,roof\n,acc,acc\ns,g,g\n{rows}")
    assert [trace.name for trace in traces] == ["base acc", "roof acc"]


@pytest.mark.parametrize(
    "title",
    [
        "dt = 0.01 s",
        "Sampling interval: 10 ms",
        "SampleRate: 0.1 kHz",
        "Sample Rate,100,Hz",
        "Sample rate 100 S/s\ndt: 0.0101 s",
    ],
)
def test_a_rate_or_step_in_a_title(read, title):
    check(read(f"{title}\nroof (m/s2)\n" + "".join(f"{value}\n" for value in VALUES)), None)


@pytest.mark.parametrize("code", ["+OVER", "ERR", "1.#QNAN", "-1.#IND", "9.99E+09", "1e20"])
def test_more_codes_for_no_reading(read, code):
    rows = (f"{n / 100},{code if n == 200 else VALUES[n]}\n" for n in ROWS)
    (trace,) = read("time (s),roof (g)\n" + "".join(rows))
    assert np.flatnonzero(np.isnan(trace.values)).tolist() == [200]


def test_one_channel_wrapped_over_columns_is_not_taken_for_several(read):
    def lines(grid):
        return "".join(" ".join(f"{value:.6f}" for value in row) + "\n" for row in grid)

    wave = np.sin(np.arange(2000) / 7)
    with pytest.raises(InputError, match="5 samples to a line"):
        read(lines(wave.reshape(-1, 5)), unit="g", rate_hz=100)
    storeys = np.outer(wave, [1, 1.01, 1.02, 1.03, 1.04])
    assert len(read(lines(storeys), unit="g", rate_hz=100)) == 5


@pytest.mark.parametrize("first_s", [39_598, 39_538, 86_398, 58])
def test_times_of_day_packed_as_hhmmss_have_no_gap_at_the_minute(read, first_s):
    moments = (
        datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=first_s + n / 100) for n in ROWS
    )
    check(read(table("time", [f"{moment:%H%M%S.%f}"[:9] for moment in moments])), None)


def test_a_real_gap_in_bare_seconds_stays(read):
    (trace,) = read(table("time", [f"{n / 100 + 100 * (n >= 200):.2f}" for n in ROWS]))
    assert len(trace.values) == 10_400


@pytest.mark.parametrize("zone", ["Europe/Rome", "America/Los_Angeles", "Australia/Lord_Howe"])
@pytest.mark.parametrize("step_s", [1800, 3600, 7200])
@pytest.mark.parametrize("pattern", ["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p%z"])
def test_a_year_of_local_times_runs_through_both_changes(read, zone, step_s, pattern):
    count = 260 * 86_400 // step_s
    start = datetime(2024, 3, 1, tzinfo=UTC)
    local = (
        (start + timedelta(seconds=n * step_s)).astimezone(ZoneInfo(zone)) for n in range(count)
    )
    rows = "".join(f"{moment:{pattern}},{n % 7}\n" for n, moment in enumerate(local))
    (trace,) = read("time,roof (m)\n" + rows, timezone=zone)
    assert (trace.start, trace.flags) == (start, ())
    assert np.array_equal(trace.values, np.arange(count) % 7)


def read_counts(read, values):
    return read("a (counts)\n" + "".join(f"{value:.0f}\n" for value in values), rate_hz=100)[0]


@pytest.mark.parametrize(("code", "level"), [(32767, 0), (-32768, 0), (65535, 32768), (-9999, 0)])
def test_an_isolated_code_among_whole_numbers_is_a_gap(read, code, level):
    values = np.rint(level + 2000 * VALUES)
    values[[50, 200, 201]] = code
    assert np.flatnonzero(np.isnan(read_counts(read, values).values)).tolist() == [50, 200, 201]


@pytest.mark.parametrize("peak", [34_000, 60_000, 400_000])
@pytest.mark.parametrize("level", [0, 30_000])
def test_a_channel_that_clips_stays_clipped(read, peak, level):
    values = np.rint(level + peak * VALUES).clip(-32768, 32767)
    assert np.array_equal(read_counts(read, values).values, values)


def test_noisy_counts_meet_the_codes_by_chance(read):
    values = np.rint(np.random.default_rng(0).normal(0, 4000, 50_000))
    assert (values == -999).any()
    assert np.array_equal(read_counts(read, values).values, values)


@pytest.mark.parametrize(
    ("heading", "scale"),
    [
        *((f"roof {unit}", 9.80665) for unit in ("(g pk)", "[G Peak]", "(g (0-pk))", "(g’s)")),
        *((f"roof{unit}", 1) for unit in ("_mps2", "_ms2", "_MPS2", " (ms^2)", "_m_s2")),
        ("roof_cms2", 0.01),
        ("roof_mg", 9.80665e-3),
    ],
)
def test_more_spellings_of_a_unit_are_not_overruled(read, heading, scale):
    (trace,) = read(f"{heading}\n1.5\n2.0\n", unit="in/s2", rate_hz=100)
    assert (trace.name, trace.peak) == ("roof", pytest.approx(2 * scale))


@pytest.mark.parametrize(
    "heading", ["(g rms)", "(grms)", "[g pk-pk]", "(north; m/s2)", "(g filtered) x", "(mV AC)"]
)
def test_a_unit_among_other_words_is_never_overruled(read, heading):
    text = f'time (s),"roof {heading}"\n0,1.5\n1,2.0\n'
    (trace,) = read(text, unit="cm/s2")
    assert (trace.quantity, trace.peak) == ("other", 2)
    with pytest.raises(InputError, match="cannot be converted"):
        read(text, unit="cm/s2", channels={trace.name: Saved()})


@pytest.mark.parametrize(
    "names", [["a (line G)", "a (12 m)"], ["a (in plane)", "a (100 Hz)"], ["deck_ms1", "deck_ms2"]]
)
def test_places_are_no_units(read, names):
    traces = read(",".join(names) + "\n1.5,3.5\n2.0,0.5\n", unit="g", rate_hz=100)
    assert [(trace.name, trace.source_unit) for trace in traces] == [(n, "g") for n in names]
