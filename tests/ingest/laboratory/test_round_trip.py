"""What a library's own writer writes comes back the same, in any unit."""

from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import laboratory_files as make

START = datetime(2024, 3, 1, 12, 0, 0, tzinfo=UTC)
TO_SI = {"g": 9.80665, "m/s^2": 1, "cm/s2": 0.01, "gal": 0.01, "in/s2": 0.0254, "mg": 9.80665e-3}
TO_SI |= {"µg": 9.80665e-6, "mm": 1e-3, "microstrain": 1e-6, "m/s²": 1}


def variables(channels, rate_hz, unit):
    return {"fs": float(rate_hz), "units": unit, "start_time": START.isoformat(), **channels}


def matrix(channels, rate_hz, unit, names=list):
    rows = np.column_stack(list(channels.values()))
    return variables({"data": rows, "names": names(list(channels))}, rate_hz, unit)


def tdms(channels, rate_hz, unit):
    stamp = np.datetime64(START.replace(tzinfo=None))
    first = {"wf_increment": 1 / rate_hz, "wf_start_time": stamp, "unit_string": unit}
    return make.tdms(
        {("rig", name): (values[:20], first) for name, values in channels.items()},
        {("rig", name): (values[20:], {}) for name, values in channels.items()},
    )


def uff(channels, rate_hz, unit, **fields):
    fields |= {"id3": "01-Mar-24 12:00:00", "ordinate_axis_units_lab": unit}
    return make.uff(
        [
            make.uff_function(values, np.arange(len(values)) / rate_hz, id1=name, **fields)
            for name, values in channels.items()
        ]
    )


def lvm(channels, rate_hz, unit, x_columns, **style):
    tags = {"Y_Unit_Label": unit, "Time": "12:00:00", "Delta_X": f"{1 / rate_hz:.6E}"}
    segment = make.lvm_segment(channels, 1 / rate_hz, x_columns, **tags)
    return make.lvm(segment, x_columns=x_columns, **style).decode("cp1252").encode()


WRITERS = {
    "tdms": tdms,
    "uff": uff,
    "uff single": lambda *record: uff(*record, ord_data_type=2),
    "uff binary": lambda *record: uff(*record, binary=1),
    "lvm": lambda *record: lvm(*record, "No"),
    "lvm commas": lambda *record: lvm(*record, "One", separator=","),
    "lvm decimal commas": lambda *record: lvm(*record, "Multi", separator=";", decimal=","),
    "mat": lambda *record: make.mat(variables(*record)),
    "mat struct": lambda *record: make.mat({"test": variables(*record)}, compressed=True),
    "mat matrix": lambda *record: make.mat(matrix(*record, lambda n: np.array(n, object))),
    "mat 7.3": lambda *record: make.mat73(variables(*record)),
    "mat 7.3 matrix": lambda *record: make.mat73(matrix(*record), compression="gzip"),
    "hdf5": lambda *record: make.hdf5(variables(*record)),
    "hdf5 matrix": lambda *record: make.hdf5(matrix(*record), chunks=True),
    "npz": lambda *record: make.npz(variables(*record)),
    "npz matrix": lambda *record: make.npz(matrix(*record)),
}


@pytest.mark.parametrize("kind", WRITERS)
@settings(max_examples=8, deadline=None, derandomize=True)
@given(
    unit=st.sampled_from(sorted(TO_SI)),
    rate_hz=st.sampled_from([50, 100, 128, 200, 300, 1000, 1024]),
    count=st.integers(1, 4),
    length=st.sampled_from([70, 333, 1500]),
)
def test_written_samples_come_back(survey, kind, unit, rate_hz, count, length):
    rows = np.random.default_rng(length).normal(0, 0.5, (count, length)).round(5)
    channels = {f"level{n}": row for n, row in enumerate(rows)}
    traces = survey(WRITERS[kind](channels, rate_hz, unit), timezone="UTC")

    assert list(traces) == list(channels)
    for name, written in channels.items():
        trace = traces[name]
        np.testing.assert_allclose(trace.values, written * TO_SI[unit], rtol=1e-12)
        assert (trace.rate_hz, trace.start, trace.lacks, trace.flags) == (rate_hz, START, {}, ())
