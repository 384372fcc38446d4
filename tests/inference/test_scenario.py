import numpy as np
import pytest

from inference.scenario import UNPLACED_KM, middle, site_shaking

NOWHERE = (np.nan, np.nan)


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        ([(34, -118), (34.2, -118.2), (34.1, 118.1), NOWHERE], (34.1, -118.2)),  # a lost minus
        ([(-17, 179.9), (-17, -179.8), (-17, -179.9)], (-17, -179.9)),
        ([NOWHERE], None),
    ],
)
def test_the_middle_of_a_portfolio(places, expected):
    assert middle(np.array(places, float)) == expected


def test_shaking_scatters_about_the_published_median():
    places = np.tile((34.0 + 20 / 111.195, -118.0), (4000, 1))
    apart_km, peaks_m_s2 = site_shaking(np.random.default_rng(1), places, 6.5, (34, -118))
    assert apart_km == pytest.approx(20, rel=1e-3)
    # Joyner and Boore: log g = -1.02 + 0.249 × 6.5 - log 21.29 - 0.00255 × 21.29
    assert np.median(peaks_m_s2) / 9.80665 == pytest.approx(0.164, rel=0.03)
    assert 0.4 < np.log(peaks_m_s2).std() < 0.5


def test_a_structure_with_no_position_is_still_shaken():
    rng = np.random.default_rng(1)
    apart_km, _ = site_shaking(rng, np.array([(35, -118), NOWHERE]), 6.5, (34, -118))
    assert apart_km[1] == apart_km[0]
    for epicentre in (None, (34, -118)):
        apart_km, peaks_m_s2 = site_shaking(rng, np.array([NOWHERE] * 50), 6.5, epicentre)
        assert UNPLACED_KM[0] <= apart_km.min() < apart_km.max() <= UNPLACED_KM[1]
        assert (peaks_m_s2 > 0.2).all()
