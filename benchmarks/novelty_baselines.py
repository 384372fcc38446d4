"""Simpler detectors. Each flags the hours after a healthy period, with the portal's smoothing."""

from collections.abc import Callable

import numpy as np
from scipy.stats import chi2

from domain.hourly import WEATHER, Hourly
from domain.trace import Samples
from inference.novelty.folds import smoothed
from inference.novelty.inputs import Flags

SIGMAS = 4.0
CHANCE = 1e-4
Flagging = Callable[[Hourly], Flags]


def raw_limits(healthy: Hourly) -> Flagging:
    return _charted(_watched, healthy)


def line_on_temperature(healthy: Hourly) -> Flagging:
    thermometer = healthy.quantities.index("temperature")
    warmth = healthy.values[thermometer]
    lines = []
    for row in _watched(healthy):
        both = np.isfinite(row + warmth)
        lines.append(np.polyfit(warmth[both], row[both], 1))
    slopes = np.array(lines)[:, :1]
    return _charted(lambda table: _watched(table) - slopes * table.values[thermometer], healthy)


def mahalanobis(healthy: Hourly) -> Flagging:
    """Of all the series together, and without the weather."""
    known = smoothed(_watched(healthy))
    known = known[:, np.isfinite(known).all(axis=0)]
    centre, spread = known.mean(axis=1, keepdims=True), known.std(axis=1, keepdims=True)
    precision = np.linalg.inv(np.atleast_2d(np.corrcoef(known)))

    def flags(table: Hourly) -> Flags:
        away = (smoothed(_watched(table)) - centre) / spread
        return np.asarray((away * (precision @ away)).sum(axis=0) > chi2.isf(CHANCE, len(away)))

    return flags


def _watched(table: Hourly) -> Samples:
    return table.values[[quantity not in WEATHER for quantity in table.quantities]]


def _charted(residual: Callable[[Hourly], Samples], healthy: Hourly) -> Flagging:
    known = smoothed(residual(healthy))
    centre, limit = np.nanmean(known, axis=1)[:, None], SIGMAS * np.nanstd(known, axis=1)[:, None]
    return lambda table: np.asarray(
        (np.abs(smoothed(residual(table)) - centre) > limit).any(axis=0)
    )


BASELINES = {"raw": raw_limits, "line": line_on_temperature, "mahalanobis": mahalanobis}
