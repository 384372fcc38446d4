"""No damage gives anything but readings or a message that names the file."""

import os
import tracemalloc
from datetime import timedelta
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import laboratory_files as make
from domain.errors import InputError
from ingest.formats.laboratory.arrays import apart

ROWS = np.random.default_rng(0).normal(size=(80, 2)).round(4)
X, T = ROWS[:, 0], np.arange(80) / 100
WAVE = {"wf_increment": 0.01, "wf_start_time": np.datetime64("2024-03-01T12:00:00")}
WAVE |= {"NI_Scale[0]_Scale_Type": "Linear", "NI_Scale[0]_Linear_Slope": 2.0}
WAVE |= {"NI_Scale[0]_Linear_Y_Intercept": 0.0, "unit_string": "g"}
VARIABLES = {"rig": {"t": T, "acc": ROWS, "names": ["a", "b"]}, "unit": "g", "t0": 1.7e9}
LVM = [make.lvm_segment({"a": X[:8]}, 0.01, "One", T[:8] + at_s) for at_s in (0, 1)]
UFF = make.uff_function(X[:9], T[:9], id3="01-Mar-24 12:00:00", ordinate_axis_units_lab="g")
# Each gives its parts: a cut exactly between two of them leaves a whole file of its format.
KINDS = {
    "tdms": lambda: [make.tdms({("rig", n): (X[:8], WAVE) for n in "ab"})] * 2,
    "tdms with times": lambda: [make.tdms({("rig", "time"): (T, {}), ("rig", "a"): (X, {})})],
    "uff": lambda: [make.uff([UFF]), make.uff([UFF | {"id1": "b", "abscissa_spacing": 0}])],
    "uff binary": lambda: [make.uff([UFF | {"binary": 1}])],
    "lvm": lambda: [make.lvm(LVM[0], x_columns="One"), LVM[1].replace("\n", "\r\n").encode()],
    "lvm with no x": lambda: [make.lvm(make.lvm_segment({"a": X[:8], "b": X[:8]}, 0.01))],
    "mat": lambda: [make.mat({"rig": VARIABLES})],
    "mat compressed": lambda: [make.mat({"rig": VARIABLES}, compressed=True)],
    "mat 7.3": lambda: [make.mat73(VARIABLES, compression="gzip")],
    "hdf5": lambda: [make.hdf5(VARIABLES, {"rig/acc": {"units": "g"}})],
    "npy": lambda: [make.npy(np.column_stack([T, ROWS]))],
    "npy table": lambda: [make.npy(np.rec.fromarrays([T, X], names="time,a"))],
}
FUZZ = settings(
    max_examples=int(os.environ.get("SHM_FUZZ_EXAMPLES", 25)),
    derandomize=True,
    deadline=timedelta(seconds=20),
)


@cache
def parts(kind):
    return KINDS[kind]()


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setattr(apart, "PATIENCE_S", 2.0)


@pytest.mark.parametrize("kind", KINDS)
def test_the_undamaged_file_is_whole(survey, kind):
    traces = survey(b"".join(parts(kind))).values()
    assert not any("truncated" in trace.flags for trace in traces)


@pytest.mark.parametrize("kind", KINDS)
@FUZZ
@given(data=st.data())
def test_a_cut_file_is_never_read_as_whole(survey, kind, data):
    content = b"".join(parts(kind))
    cut = content[: len(content) - data.draw(st.integers(1, len(content)))]
    if any(cut.rstrip() == b"".join(parts(kind)[:n]).rstrip() for n in (1, 2)):
        return
    try:
        traces = survey(cut)
    except InputError as error:
        assert error.source == "record.bin"
    else:
        assert all("truncated" in trace.flags for trace in traces.values())


@pytest.mark.parametrize("kind", KINDS)
@FUZZ
@given(data=st.data())
def test_damage_gives_readings_or_a_message_that_names_the_file(survey, kind, data):
    content = bytearray(b"".join(parts(kind)))
    # Most of an HDF5 file is padding.
    places = np.flatnonzero(np.convolve(np.frombuffer(content, np.uint8), np.ones(3), "same"))
    for _ in range(data.draw(st.integers(1, 3))):
        at = int(places[data.draw(st.integers(0, len(places) - 1))])
        new = data.draw(st.binary(max_size=4) | st.sampled_from([b"\xff" * 4, b"9", b"\n", b"-"]))
        old = data.draw(st.sampled_from([len(new), len(new), len(new), 0, 1, 8]))
        content[at : at + old] = new

    tracemalloc.start()
    try:
        survey(bytes(content))
    except InputError as error:
        assert error.source == "record.bin"
    finally:
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    # A damaged time may open a gap as long as a channel's limit.
    assert peak_bytes < 700e6
