import json

import numpy as np
import pytest
from typer.testing import CliRunner

from domain.errors import InputError, NeedsInput
from domain.modes import Mode
from inference.simulation.ambient_modes import ambient_response
from shm_portal.cli import app


def run(*arguments):
    return CliRunner().invoke(app, ["modes", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture
def table(tmp_path):
    """With neither a unit nor a time zone."""
    mode = Mode(frequency_hz=2, damping_ratio=0.02, shape=(1, -0.5))
    east, west = ambient_response(np.random.default_rng(0), [mode], 300, 20)
    times = np.datetime64("2026-03-20T10:00") + np.arange(6000) * np.timedelta64(50, "ms")
    rows = (f"{t},{a:.4g},{b:.4g}" for t, a, b in zip(times, east.values, west.values, strict=True))
    (tmp_path / "roof.csv").write_text("\n".join(["time,east,west", *rows]))
    return tmp_path / "roof.csv"


def test_frequencies_need_no_unit_or_zone(table):
    plain, stated = (json.loads(run(table, "--json", *unit)) for unit in ((), ("--unit", "g")))
    for result in (plain, stated):
        (mode,) = result["modes"]
        assert mode["frequency_hz"] == pytest.approx(2, rel=0.01)
        assert mode["shape"] == pytest.approx([1, -0.5], abs=0.02)
    assert "as written" in run(table)
    assert "as written" not in " ".join(stated["notes"])


def test_channels_and_a_band_can_be_chosen(table):
    assert json.loads(run(table, "--channel", "West", "--json"))["channels"] == ["west"]
    assert "No mode" in run(table, "--band", 4, 8)
    with pytest.raises(InputError, match="no channel 'north'"):
        run(table, "--channel", "north")
    with pytest.raises(InputError, match=r"only up to 8\.4 Hz"):
        run(table, "--band", 20, 30)


def test_palisaden_has_its_three_published_modes_and_no_other_below_3_hz(real_data):
    path = real_data / "palisaden-ambient" / "ambient.npy"
    with pytest.raises(NeedsInput, match="sample rate"):
        run(path)
    found_hz = [m["frequency_hz"] for m in json.loads(run(path, "--rate", 100, "--json"))["modes"]]
    assert [hz for hz in found_hz if hz < 3] == pytest.approx([1.882, 2.422, 2.687], rel=0.01)
