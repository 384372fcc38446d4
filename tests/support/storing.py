"""Stored signals for tests, and a way to read their plots."""

import base64
from datetime import UTC, datetime

import numpy as np

from domain.trace import Trace
from shm_portal.records import samples
from tests.support.shaking import MODERATE, QUIET, RATE_HZ, accelerations, building

START = datetime(2024, 3, 9, 23, 50, tzinfo=UTC)
GAP_S = (822.0, 822.5)


def store(record, traces):
    """Gives a record these traces, as its job would."""
    samples.publish(record, samples.stage(record, traces))
    samples.prune(record)
    return record


def two_earthquakes():
    """Twenty minutes of `building()`, shaken at 400 s and at 800 s. The roof has one gap."""
    rng = np.random.default_rng(0)
    values = {name: rng.normal(scale=1e-4, size=1200 * RATE_HZ) for name in ("base", "roof")}
    for seed, (at_s, drift) in enumerate({400: 10 * QUIET, 800: MODERATE}.items()):
        for name, shaking in accelerations(building(), drift, seed).items():
            values[name][at_s * RATE_HZ :][: len(shaking)] = shaking
    values["roof"][slice(*(round(edge_s * RATE_HZ) for edge_s in GAP_S))] = np.nan
    return [Trace(name, readings, RATE_HZ, start=START) for name, readings in values.items()]


def unpacked(array):
    """One of Plotly's typed arrays."""
    return np.frombuffer(base64.b64decode(array["bdata"]), f"<{array['dtype']}")
