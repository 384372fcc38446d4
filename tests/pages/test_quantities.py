import pytest

from shm_portal.display import quantities


@pytest.mark.parametrize(
    ("formatter", "value", "text"),
    [
        (quantities.percent, 0.0201, "2.01 %"),
        (quantities.percent, 0.000034, "0.0034 %"),
        (quantities.percent, 0, "0 %"),
        (quantities.percent, None, "–"),
        (quantities.in_g, 4.903, "0.50 g"),
        (quantities.chance, 0.9961, "> 99 %"),
        (quantities.chance, 0.0001, "< 1 %"),
        (quantities.bearing, -90, "270° W"),
        (quantities.span, 7200, "2 h"),
        (quantities.span, 5400, "1 h 30 min"),
        (quantities.span, 3599.99, "60 min"),
        (quantities.span, 130, "2 min 10 s"),
        (quantities.span, 0.25, "0.25 s"),
    ],
)
def test_figures_read_as_engineers_write_them(formatter, value, text):
    assert " ".join(formatter(value).split()) == text
