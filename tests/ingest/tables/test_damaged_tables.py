"""Whatever is done to a table, it is read or refused by name."""

import io
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ingest
from domain.errors import InputError
from ingest.source import Hints, SourceFile
from tests.ingest.tables.files import parquet, toa5, workbook, zipped

ROWS = [(n / 4, n % 7 / 8, -n) for n in range(24)]
HEADER = ("time (s)", "a (g)", "b [mm]")
TEXTS = {
    "csv": "Units: g\nt (s),a,b (mm)\n" + "".join(f"{t},{a},{b}\n" for t, a, b in ROWS),
    "dated": "date;time;a\n"
    + "".join(f"27.10.2024;{n // 6}:{n % 6}0:00;1,{n}\n" for n in range(24)),
    "long": "time,channel,value,unit\n"
    + "".join(f"{n // 2},{'ab'[n % 2]},{n},g\n" for n in range(24)),
    "side by side": "t (s),a,t (s),b\n" + "".join(f"{n},1,{2 * n},2\n" for n in range(12)),
    "bare": "".join(f"{t} {a}\n" for t, a, _ in ROWS),
    "time of day": "time\ta (g)\n" + "".join(f"10:00:{n:02}.5\t{n}\n" for n in range(12)),
    "toa5": toa5(range(12)),
    "phone": "time,seconds_elapsed,z,y,x\n"
    + "".join(f"17008107{n + 10}682863000,{n},1,2,3\n" for n in range(12)),
}
BOOK = workbook(Data=[HEADER, *ROWS])
SAMPLES = {name: text.encode() for name, text in TEXTS.items()} | {
    "xlsx": BOOK,
    "sheet": zipfile.ZipFile(io.BytesIO(BOOK)).read("xl/worksheets/sheet1.xml"),
    "parquet": parquet(dict(zip(HEADER, np.transpose(ROWS), strict=True))),
}
PIECES = st.binary(max_size=3) | st.sampled_from(
    [b"", b"\n", b",", b'"', b"-", b".", b"0", b"9", b"e99", b"1e308", b"NaN", b"inf", b" ", b":"]
)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 2, 9, 999]), PIECES), max_size=4)


def damaged(kind, edits):
    content = SAMPLES[kind]
    for share, removed, piece in edits:
        at = int(share * len(content))
        content = content[:at] + piece + content[at + removed :]
    if kind != "sheet":
        return content
    with zipfile.ZipFile(io.BytesIO(BOOK)) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    return zipped(parts | {"xl/worksheets/sheet1.xml": content})


def check(content):
    try:
        traces = ingest.survey([SourceFile("upload", content)], Hints(timezone="Europe/Rome"))
    except InputError as error:
        assert str(error).startswith("upload")
        if error.__cause__ and error.cause == str(error.__cause__):
            assert _origin(error.__cause__).startswith("ingest"), "a library's words reach the user"
    else:
        assert all(0 < t.rate_hz < np.inf and not np.isinf(t.values).any() for t in traces)


def _origin(error):
    trace = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    return trace.tb_frame.f_globals["__name__"]


@pytest.mark.parametrize("kind", SAMPLES)
@settings(max_examples=30, derandomize=True, deadline=None)
@given(edits=EDITS)
def test_a_damaged_table_is_read_or_refused_by_name(kind, edits):
    check(damaged(kind, edits))
