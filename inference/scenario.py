"""How hard a made-up earthquake shakes each of some places. Light enough for the web process."""

import numpy as np
from numpy.random import Generator

from domain.trace import STANDARD_GRAVITY_M_S2, Samples
from inference.shaking import EARTH_RADIUS_KM, Origin, Places, distances_km, from_origin

SITE_SCATTER = 0.5  # of the peak's natural logarithm, cut off at twice this
STRONGEST_M_S2 = 1.5 * STANDARD_GRAVITY_M_S2
UNPLACED_KM = (5.0, 40.0)


def middle(places: Places) -> tuple[float, float] | None:
    """The median, so that one far structure or a mistyped position does not drag it away."""
    known = places[np.isfinite(places).all(axis=1)]
    if not len(known):
        return None
    mean_deg = np.angle(np.exp(1j * np.radians(known[:, 1])).sum(), deg=True)
    longitude = _wrapped(mean_deg + np.median(_wrapped(known[:, 1] - mean_deg)))
    return round(float(np.median(known[:, 0])), 3), round(float(longitude), 3)


def site_shaking(
    rng: Generator, places: Places, magnitude: float, epicentre: tuple[float, float] | None
) -> tuple[Samples, Samples]:
    """Each place's distance in km and peak ground acceleration in m/s2.

    One with no position borrows another's distance, or else is put somewhere in UNPLACED_KM.
    """
    apart_km = distances_km(places, *epicentre) if epicentre else np.full(len(places), np.nan)
    unplaced = np.isnan(apart_km)
    if unplaced.all():
        apart_km = rng.uniform(*UNPLACED_KM, len(places))
    else:
        apart_km[unplaced] = rng.choice(apart_km[~unplaced], unplaced.sum())
    on_equator = np.column_stack([0 * apart_km, np.degrees(apart_km / EARTH_RADIUS_KM)])
    scatter = np.exp(SITE_SCATTER * rng.standard_normal(len(places)).clip(-2, 2))
    peaks_m_s2 = from_origin(on_equator, Origin(magnitude, 0, 0)) * scatter
    return apart_km, np.minimum(peaks_m_s2, STRONGEST_M_S2)


def _wrapped(longitude_deg: Samples) -> Samples:
    return (longitude_deg + 180) % 360 - 180
