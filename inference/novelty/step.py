"""A step in daily means, told apart from the weather and from the series' own wander.

One Gaussian process holds all three, so that the interval takes in how little the days before
may say of the weather's effect. Its noise and wander are averaged over a grid, not fitted.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter
from scipy.special import ndtr, softmax

from domain.trace import Quantity, Samples

# Standard deviations, as shares of the frequency.
LEVEL = 0.1
NOISES = np.geomspace(2e-4, 0.1, 19)  # of a day with one reading
WANDERS = np.geomspace(1e-3, 0.064, 7)
WANDER_DAYS = (4.0, 60.0)
UNAVERAGED = 0.1  # the share of the noise's variance that one day's readings have in common
# What the weather may do, until the readings say more.
PER_DEGREE = 0.002
PER_DEGREE_OF_FROST = 0.0075  # ice stiffens masonry, asphalt and soil
PER_PERCENT_HUMIDITY = 0.0003

LAGS_HOURS = (6, 24, 120)
GAP_HOURS = 12  # how far from a reading the weather is taken as known

Hours = NDArray[np.int64]  # indexes into a table, in order


class Weather(NamedTuple):
    """One thermometer or hygrometer."""

    quantity: Quantity
    covers: NDArray[np.bool_]
    lagged: list[Samples]  # as it is, and as walls of several thicknesses feel it

    @classmethod
    def of(cls, quantity: Quantity, values: Samples) -> Self:
        is_read = np.isfinite(values)
        covers = np.convolve(is_read, np.ones(2 * GAP_HOURS + 1))[GAP_HOURS:-GAP_HOURS] > 0
        filled = np.interp(np.arange(len(values)), np.flatnonzero(is_read), values[is_read])
        smoothed = (lfilter([1 / lag], [1, 1 / lag - 1], filled - filled[0]) for lag in LAGS_HOURS)
        return cls(quantity, covers, [filled, *(filled[0] + row for row in smoothed)])

    def terms(self, before: Hours) -> Iterator[Samples]:
        """One that was zero before can correct nothing, and so adds its whole doubt."""
        for values in self.lagged:
            if self.quantity == "humidity":
                yield PER_PERCENT_HUMIDITY * values
            else:
                yield PER_DEGREE * values
                yield PER_DEGREE * _beyond(values, before)
                yield PER_DEGREE_OF_FROST * np.minimum(values, 0)

    def degrees_beyond(self, before: Hours, after: Hours) -> float:
        beyond = float(np.abs(_beyond(self.lagged[0], before)[after]).mean())
        return beyond if self.quantity == "temperature" else 0.0


def _beyond(values: Samples, before: Hours) -> Samples:
    return values - np.clip(values, values[before].min(), values[before].max())


class Days(NamedTuple):
    number: NDArray[np.int64]
    readings: NDArray[np.intp]
    log_hz: Samples
    weather: Samples  # (days, terms); each is scaled so that its slope is about 1 or less
    is_after: Samples


class Step(NamedTuple):
    """In the logarithm."""

    low: float
    median: float
    high: float


def step_in(days: Days, confidence: float, least_wander: float = 0.0) -> Step:
    is_before = days.is_after == 0
    weather = days.weather - days.weather[is_before].mean(axis=0)
    scale = (UNAVERAGED + (1 - UNAVERAGED) / days.readings) ** -0.5  # evens out the noise
    levels = scale * (days.log_hz - days.log_hz[is_before].mean())
    explained = LEVEL**2 + weather @ weather.T
    apart = np.abs(days.number[:, None] - days.number)

    fits = []
    for wander, lasts_days in product(WANDERS[least_wander <= WANDERS], WANDER_DAYS):
        covariance = explained + wander**2 * np.exp(-apart / lasts_days)
        variances, basis = np.linalg.eigh(scale[:, None] * covariance * scale)
        weights = 1 / (variances + NOISES[:, None] ** 2)
        y, x = levels @ basis, (scale * days.is_after) @ basis
        precision = weights @ x**2
        size = weights @ (x * y) / precision
        misfit = weights @ y**2 - size**2 * precision
        evidence = (np.log(weights).sum(axis=1) - np.log(precision) - misfit) / 2
        fits.append((size, precision**-0.5, evidence))
    sizes, errors, evidences = np.concatenate(fits, axis=1)
    chances = softmax(evidences)

    mean = chances @ sizes
    spread = np.sqrt(chances @ (errors**2 + (sizes - mean) ** 2))
    grid = mean + spread * np.linspace(-8, 8, 161)
    below = ndtr((grid[:, None] - sizes) / errors) @ chances
    tail = (1 - confidence) / 2
    return Step(*np.interp([tail, 0.5, 1 - tail], below, grid).tolist())
