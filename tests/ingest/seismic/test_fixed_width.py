import numpy as np
import pytest

from benchmarks.ingest_files import fixed_lines
from ingest import fixed_width
from ingest.formats.seismic import spaced


@pytest.mark.parametrize(("spec", "width"), [("10.5f", 10), ("10.3f", 10), ("15.7E", 15)])
@pytest.mark.parametrize("padding", ["", "   "])
def test_every_value_is_what_float_gives(spec, width, padding):
    rng = np.random.default_rng(1)
    values = rng.uniform(-999, 999, 1003) * 10.0 ** rng.integers(-6, 1, 1003)
    block = f"{padding}\r\n".join(fixed_lines(values, spec, 8)).encode()
    expected = [float(format(value, spec)) for value in values]
    assert fixed_width.parse(block, 1003, width).tolist() == expected


def test_fields_may_touch_and_move_their_point():
    assert fixed_width.parse(b"-1.50-.125 2D+1", 3, 5).tolist() == [-1.5, -0.125, 20]


@pytest.mark.parametrize("field", [b"*****", b"1 1.5", b"--1.5", b"  nan", b"     ", b"1-1.5"])
def test_a_spoiled_field_is_refused(field):
    with pytest.raises(ValueError, match="damaged"):
        fixed_width.parse(b"  1.5" + field + b"  2.5", 3, 5)


def test_integers_may_touch():
    assert fixed_width.parse(b"  12-345\n9999  -0\n", 4, 4).tolist() == [12, -345, 9999, 0]


@pytest.mark.parametrize("field", [b"    ", b"   -", b" 1 2"])
def test_a_spoiled_integer_is_refused(field):
    with pytest.raises(ValueError, match="damaged"):
        fixed_width.parse(b"  12" + field + b"  34", 3, 4)


@pytest.mark.parametrize("spec", [".6f", ".4E", ".0f", "+.2f", "g"])
@pytest.mark.parametrize("gap", ["\n", "\r\n", "   ", "\t"])
def test_spaced_numbers_of_any_width_parse_as_float_does(spec, gap):
    rng = np.random.default_rng(0)
    words = [f"{value:{spec}}" for value in rng.normal(size=500) * 10.0 ** rng.integers(-3, 5, 500)]
    values = spaced.parse((gap.join(words) + "\n").encode(), 500)
    np.testing.assert_allclose(values, list(map(float, words)), rtol=1e-15)
