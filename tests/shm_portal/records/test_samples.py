from dataclasses import asdict
from datetime import UTC, datetime

import numpy as np
import pytest

from domain.trace import Trace
from shm_portal.records.models import Chunk
from shm_portal.records.samples import CHUNK_SAMPLES, load_traces, store_traces

NOISE = np.random.default_rng(0).normal(size=2 * CHUNK_SAMPLES + 7)


def test_traces_come_back_with_their_gaps_and_headers(send):
    values = NOISE.copy()
    values[100 : 2 * CHUNK_SAMPLES] = np.nan
    start = datetime(1979, 10, 15, 23, 16, 54, 250, tzinfo=UTC)
    traces = [
        Trace("roof", values, 199.998, "acceleration", start, 0, ("4",), "a.v2", "g", ("gap",)),
        Trace("bar", NOISE[:5], 1, "strain", elapsed_start_s=-2.5),
    ]
    record = send(b"bytes")
    store_traces(record, traces[:1])
    store_traces(record, traces)
    for loaded, trace in zip(load_traces(record), traces, strict=True):
        np.testing.assert_allclose(loaded.values, trace.values, rtol=1e-7)
        assert asdict(loaded) | {"values": None} == asdict(trace) | {"values": None}


@pytest.mark.parametrize(
    ("offset", "size", "dtype"), [(0, 1, "<f4"), (9.81, 1e-5, "<f8"), (0, 1e60, "<f8")]
)
def test_double_precision_only_where_single_would_spoil(send, offset, size, dtype):
    record = send(b"bytes")
    store_traces(record, [Trace("roof", offset + size * NOISE, 100)])
    assert set(Chunk.objects.values_list("dtype", flat=True)) == {dtype}
    np.testing.assert_allclose((load_traces(record)[0].values - offset) / size, NOISE, atol=1e-6)
