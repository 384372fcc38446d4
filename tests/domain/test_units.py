import subprocess
import sys

import numpy as np
import pytest

from domain.units import parse_unit


@pytest.mark.parametrize(
    ("spellings", "quantity", "hundred_in_si"),
    [
        ("g|G|g's", "acceleration", 980.665),
        ("mg|milli-g", "acceleration", 0.980665),
        ("%g|% g", "acceleration", 9.80665),
        ("gal|Gal|cm/s2|cm/s/s|CM/SEC/SEC|cm/sec^2|cm s-2|cm·s⁻²", "acceleration", 1),
        ("m/s2|m/s²|m/s^2|m/s**2|ms^-2|metres per second squared", "acceleration", 100),
        ("in/s2|inches/sec2", "acceleration", 2.54),
        ("ft/s2", "acceleration", 30.48),
        ("nm/s²", "acceleration", 1e-7),
        ("µm/s²|μm/s2|um/s2", "acceleration", 1e-4),
        ("cm/s|cm/sec", "velocity", 1),
        ("mm|millimetres", "displacement", 0.1),
        ("microstrain|µε|ue|µm/m", "strain", 1e-4),
        ("°C|ºC|degC|deg C|℃", "temperature", 100),
        ("°F", "temperature", 37.777778),
        ("K", "temperature", -173.15),
        ("%|%RH", "humidity", 100),
        ("deg|°|degrees", "tilt", 1.7453293),
    ],
)
def test_spellings_convert_to_si(spellings, quantity, hundred_in_si):
    for spelling in spellings.split("|"):
        unit = parse_unit(spelling)
        assert unit.quantity == quantity
        assert unit.to_si(np.array([100.0]))[0] == pytest.approx(hundred_in_si)


@pytest.mark.parametrize("spelling", ["", "ohm", "ms", "m/s3"])
def test_other_text_is_refused(spelling):
    with pytest.raises(ValueError, match="not a known unit"):
        parse_unit(spelling)


def test_importing_the_package_loads_nothing_slow():
    script = "import ingest, ingest.table_writer, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "ingest.record" in loaded
    assert not {"polars", "scipy", "torch", "numba", "django"} & set(loaded)
