"""Control limits, from out-of-fold residuals. docs/novelty.md says how the figures were chosen."""

import numpy as np

from domain.novelty import FEWEST_READINGS
from domain.trace import Quantity, Samples
from inference.novelty.folds import rms, smoothed
from inference.novelty.inputs import YEAR_HOURS, Flags, trailing_sum
from inference.novelty.jumps import on_either_day
from inference.novelty.model import SMOOTHING_HOURS

# The residuals' tails are about exponential, so this keeps a structure's false alarms level.
SIGMAS_FOR_ONE, SIGMAS_PER_LOG_SERIES = 4.0, 0.55
# Rain, wind and sun are not measured. Peers feel them, and weather alone has heavier tails.
WITHOUT_PEERS = 1.3
MOST_MEDIANS = 1.9  # a normal scatter is 1.48 times its median size
# Folds cannot show the error of seasons that they lack. A baseline shorter than three seasons
# is allowed a share of what it predicts, but never more than a few times its scatter.
THREE_SEASONS_DAYS = 270
SHARE_OF_SWING, MOST_SCATTERS = 0.55, 1.55
# A day's change has heavier tails than a level: it is set so far beyond the usual multiple of its
# scatter, and beyond nearly the largest that the healthy period saw. A few weeks cannot show them.
JUMP_MARGIN, NEARLY_ALL, FEWEST_DAYS_FOR_JUMPS = 1.5, 0.998, 30
# For a series that never moved, and so never showed its resolution.
LEAST_CHANGE: dict[Quantity, float] = {"displacement": 2e-5, "strain": 5e-6, "tilt": 5e-5}
LEAST_SHARE = 0.005


class Limits:
    """Sets the limits of each of one series' regressions."""

    def __init__(
        self, values: Samples, quantity: Quantity, frosty: Flags, watched: int, shows_frost: bool
    ) -> None:
        read = np.isfinite(values)
        hours = np.flatnonzero(read)
        days_apart = max(float(np.median(np.diff(hours))) / 24, 1)
        self.days = len(np.unique(hours // 24)) * days_apart
        self.sigmas = SIGMAS_FOR_ONE + SIGMAS_PER_LOG_SERIES * float(np.log(watched))
        self.least = _resolution(values[read], quantity)
        self._values, self._frosty, self._shows_frost = values, frosty, shows_frost
        self._mild = ~frosty if (read & ~frosty).sum() >= len(hours) / 4 else read
        self._unseen = max(1 - self.days / THREE_SEASONS_DAYS, 0)
        self.readings_per_window = float(np.median(trailing_sum(read, SMOOTHING_HOURS)[read]))
        self._fewest = max(FEWEST_READINGS / 2, len(hours) / 5)

    def of(self, residual: Samples, *, has_peers: bool, has_weather: bool) -> Samples:
        """In mild weather and in frost; NaN if it has too few hours to tell."""
        if np.isfinite(residual).sum() < self._fewest:
            return np.full(2, np.nan)
        slow = smoothed(residual)
        mild = _scatter(slow[self._mild])
        frost = float(np.fmax(rms(slow[self._frosty]), mild))
        knows_frost = has_weather or self._shows_frost  # if not, any hour may be one of it
        scatter = np.array([mild if knows_frost and np.isfinite(mild) else frost, frost])
        allowance = 0.0
        if self._unseen:
            predicted = (self._values - residual)[self._mild & np.isfinite(residual)]
            swing = predicted.std() if len(predicted) else 0
            allowance = self._unseen * min(SHARE_OF_SWING * swing, MOST_SCATTERS * scatter[0])
        if not has_peers:
            scatter *= WITHOUT_PEERS
        if not has_peers and not has_weather:  # the seasons are still in it
            scatter *= max(YEAR_HOURS / 24 / self.days, 1) ** 0.5
        return np.maximum(self.sigmas * (scatter + allowance), self.least)

    def of_jump(self, moves: Samples, *, has_peers: bool, has_weather: bool) -> Samples:
        """The same for what is left of its change from one day to the next."""
        read, thawing = np.isfinite(moves), on_either_day(self._frosty)
        mild, frost = np.abs(moves[read & ~thawing]), np.abs(moves[read & thawing])
        if len(mild) < self._fewest or self.days < FEWEST_DAYS_FOR_JUMPS:
            return np.full(2, np.nan)
        tails = 1 if has_peers else WITHOUT_PEERS
        found = [
            max(self.sigmas * float(rms(sizes)), tails * float(np.quantile(sizes, NEARLY_ALL)))
            for sizes in (mild, frost)
            if len(sizes)
        ]
        knows_frost = has_weather or self._shows_frost
        limits = np.array([found[0] if knows_frost else max(found), max(found)])
        return np.maximum(JUMP_MARGIN * (1 + self._unseen) * limits, self.least)


def _scatter(slow: Samples) -> float:
    """The root mean square, but a bad spell in the healthy period cannot blind all the rest."""
    sizes = np.abs(slow[np.isfinite(slow)])
    if not len(sizes):
        return np.nan
    whole = float(rms(sizes))
    return float(np.clip(MOST_MEDIANS * np.median(sizes), 0.4 * whole, whole))


def _resolution(readings: Samples, quantity: Quantity) -> float:
    """No limit is narrower than a count and a half of the logger."""
    distinct = np.unique(readings)
    if len(distinct) > 1:
        return max(1.5 * float(np.diff(distinct).min()), 1e-6 * float(np.ptp(distinct)))
    return LEAST_CHANGE.get(quantity) or LEAST_SHARE * abs(float(distinct[0])) or LEAST_SHARE
