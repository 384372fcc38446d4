from datetime import UTC, datetime

import numpy as np
import pytest

from benchmarks.ingest_files import (
    esm,
    knet,
    zipped,
)
from domain.trace import Header

G = 9.80665
START = datetime(2022, 4, 4, 15, 16, 25, tzinfo=UTC)
VALUES = np.random.default_rng(0).uniform(-990, 990, 43).round(1)


def test_esm_goes_by_seed_id(read):
    (trace,) = read({"a.ASC": esm(VALUES, LOCATION="10", STREAM="HNZ")})
    assert (trace.name, trace.rate_hz, trace.start) == ("XX.SIM.10.HNZ", 100, START)
    assert trace.header == Header(vertical=True, logger="XX.SIM")
    assert "a.ASC" in trace.aliases
    np.testing.assert_allclose(trace.values, VALUES / 100)


def test_an_esm_download_gives_only_its_processed_acceleration(read):
    members = {
        "VEL.ASC": esm(VALUES / 9, DATA_TYPE="VELOCITY", UNITS="cm/s"),
        "SA.ASC": esm(VALUES * 2, DATA_TYPE="ACCELERATION RESPONSE SPECTRUM"),
        "CV.ASC": esm(VALUES + 1, PROCESSING="none"),
        "ACC.ASC": esm(VALUES),
    }
    (trace,) = read({"a.zip": zipped(members)})
    np.testing.assert_allclose(trace.values, VALUES / 100)


@pytest.mark.parametrize("line_end", [b" \n", b" \r\n", b"\n"])
@pytest.mark.parametrize(
    ("direction", "code", "pointing"),
    [
        ("N-S", "NS", (0, False, "")),
        ("U-D", "UD", (None, True, "")),
        ("2", "EW1", (90, False, "Borehole")),
    ],
)
def test_knet_is_scaled_about_its_mean_and_dated_in_utc(read, line_end, direction, code, pointing):
    counts = VALUES * 10 + 5000
    (trace,) = read({"a": knet(counts, direction).replace(b" \n", line_end)})
    assert (trace.name, trace.rate_hz, trace.start) == (f"BO.SIM001..{code}", 100, START)
    assert (trace.header.azimuth_deg, trace.header.vertical, trace.header.place) == pointing
    np.testing.assert_allclose(trace.values, (counts - counts.mean()) / 400 / 100)
