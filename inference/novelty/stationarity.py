"""Augmented Dickey-Fuller tests, and the order of integration that they give."""

import warnings

import numpy as np

from domain.novelty import FEWEST_READINGS, Stationarity
from domain.trace import Samples

MOST_LAGS = 7


def dickey_fuller(values: Samples) -> Stationarity | None:
    """None for a series that is flat or has too few readings."""
    return _test(_means(values))


def integration_order(values: Samples) -> int | None:
    """How often it must be differenced to be stationary; 2 stands for any more."""
    for order in (0, 1):
        test = _test(np.diff(_means(values), order))
        if test is None:
            return None
        if test.stationary:
            return order
    return 2


def _means(values: Samples) -> Samples:
    """Daily, since the daily cycle makes anything look stationary; finer if there are few days."""
    read = np.flatnonzero(np.isfinite(values))
    for hours in (24, 6, 1):
        _, groups, counts = np.unique(read // hours, return_inverse=True, return_counts=True)
        if len(counts) >= FEWEST_READINGS:
            break
    return np.bincount(groups, values[read]) / counts


def _test(means: Samples) -> Stationarity | None:
    from statsmodels.tsa.stattools import adfuller

    if len(means) < FEWEST_READINGS - 1 or np.ptp(means) <= 1e-9 * np.abs(means).max():
        return None
    standard = (means - means.mean()) / means.std()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a staircase gives a singular fit, caught below
        statistic, p_value, *_ = adfuller(standard, maxlag=min(MOST_LAGS, len(means) // 8))
    return Stationarity(statistic=statistic, p_value=p_value) if np.isfinite(statistic) else None
