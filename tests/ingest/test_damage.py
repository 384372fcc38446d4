"""Whatever happens to a file, it is read or refused by name."""

from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.ingest_files import csmip_v2, peer_at2, usgs_smc, zipped
from domain.errors import InputError

VALUES = np.linspace(-9, 9, 20)


def rows(header, row):
    return (header + "".join(row.format(n=n) for n in range(12))).encode()


FILES = {
    "v2": csmip_v2(VALUES, 1) + csmip_v2(VALUES, 2, old_layout=True),
    "smc": usgs_smc(VALUES),
    "at2": peer_at2(VALUES),
    "zip": zipped({"a.AT2": peer_at2(VALUES)}),
    "elapsed": rows("Title\ntime (s),a (g),b (mm)\n", "0.{n:02},{n}.5,-{n}e-3\n"),
    "dated": rows("date;time;a\n;;g\n", "21.03.2024;10:00:{n:02},5;{n},25\r\n"),
    "iso": rows("time,a (g)\n", '"2024-03-21T10:00:{n:02}Z",{n}\n'),
    "time of day": rows("time\ta (g)\n", "10:00:{n:02}.5\t{n}\n"),
    "headerless": rows("", "  {n}.5   0.{n}\n"),
}
SCRAPS = [bytes([code]) for code in b'\n\r,;\t "-.:#(0\0\xff'] + [b"", b"e999", b"nan", b"9" * 20]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 9999),
        st.sampled_from([0, 1, 1, 2, 9, 40, 9999]),
        st.sampled_from(SCRAPS) | st.binary(max_size=4),
    ),
    min_size=1,
    max_size=4,
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", FILES)
@settings(max_examples=150, derandomize=True, deadline=timedelta(seconds=10))
@given(edits=EDITS)
def test_a_damaged_file_is_read_or_refused_by_name(read, kind, edits):
    content = FILES[kind]
    for place, removed, inserted in edits:
        place %= len(content) + 1
        content = content[:place] + inserted + content[place + removed :]
    try:
        traces = read({"damaged": content}, unit="g", rate_hz=100, timezone="Europe/Rome")
    except InputError as error:
        assert str(error).startswith("damaged")
    else:
        assert traces
        assert all(len(trace.values) and not np.isinf(trace.values).any() for trace in traces)
