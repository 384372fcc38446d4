"""After a jump, a series' chart is held to the days before it, until the series comes back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domain.damage import Value
from domain.trace import Samples
from inference.novelty.charts import Charts
from inference.novelty.inputs import Indices
from inference.novelty.jumps import DAY_HOURS
from inference.novelty.model import SMOOTHING_HOURS, Watched

# Of the jump's limit. Less than all of it, or the wander would soon hide the jump again.
HELD_SHARE = 0.5
# A jump towards the prediction may be the end of a passing spell, as a thaw is. So the series need
# go back by no more than so many jump limits, and after so long only to the prediction itself.
FURTHEST_BEFORE, DOUBTED_AFTER_HOURS = 1.5, 40 * 24
BEFORE_HOURS = 72
BACK_SHARE = 0.5  # of the held limit


class Hold(Value):
    subset: int  # of its peers
    before: float  # the residual that it must come back to
    limit: float  # with the jump's sign
    first_hour: int
    back_hour: int | None = None  # the first of its latest readings that are back
    stop_hour: int | None = None

    def stopped_by(self, hour: int) -> bool:
        return self.stop_hour is not None and self.stop_hour <= hour

    def before_at(self, hours: Indices) -> Samples:
        is_doubted = (hours > self.first_hour + DOUBTED_AFTER_HOURS) & (
            self.before * self.limit < 0
        )
        return np.where(is_doubted, 0.0, self.before)

    def allows_another(self, hour: int) -> bool:
        """Soon after a series came back, a jump is only the end of its return."""
        return self.stopped_by(hour if self.back_hour is None else hour - BEFORE_HOURS)


@dataclass(frozen=True, eq=False)
class Holding:
    """Follows one series' holds through charts that begin at `origin_hour`."""

    series: Watched
    charts: Charts
    trusted: Indices  # at each hour, the subset of peers that have not jumped themselves
    origin_hour: int

    def holds(self, earlier: Sequence[Hold], new_hour: int) -> tuple[Hold, ...]:
        """The earlier ones as they now stand, and new ones."""
        new, subsets = new_hour - self.origin_hour, self.trusted
        holds = [
            hold if hold.stop_hour is not None else self._followed(hold, new)
            for hold in earlier
            if not hold.stopped_by(self.origin_hour)
        ]
        jumped = np.flatnonzero(np.abs(self.charts.jumps[subsets, np.arange(len(subsets))]) > 1)
        for at in jumped[jumped >= new].tolist():
            is_free = not holds or holds[-1].allows_another(self.origin_hour + at)
            if is_free and (hold := self._begun(int(subsets[at]), at)):
                holds.append(self._followed(hold, at))
        return tuple(holds)

    def drawn(self, holds: Sequence[Hold]) -> tuple[Samples, Samples, Samples]:
        """At each hour: the chart, the residual that it is held to, and the subset. Else 0."""
        ratio, before, subset = np.zeros((3, self.charts.errors.shape[1]))
        for hold in holds:
            first, stop = (
                None if hour is None else max(hour - self.origin_hour, 0)
                for hour in (hold.first_hour, hold.stop_hour)
            )
            ratio[first:stop] = self._chart(hold, slice(None))[first:stop]
            before[first:stop], subset[first:stop] = (
                hold.before_at(self._hours[first:stop]),
                hold.subset,
            )
        return ratio, before, subset

    @property
    def _hours(self) -> Indices:
        return self.origin_hour + np.arange(len(self.trusted))

    def _chart(self, hold: Hold, hours: slice) -> Samples:
        """Only on the side that it jumped to."""
        hourly = (
            self.charts.errors[hold.subset, hours] - hold.before_at(self._hours[hours])
        ) / hold.limit
        return np.asarray(self.series.chart(hourly).clip(0) * np.sign(hold.limit))

    def _begun(self, subset: int, at: int) -> Hold | None:
        errors, limit = self.charts.errors[subset], self.charts.jump_limits[subset, at]
        sign = np.sign(self.charts.jumps[subset, at])
        earlier = errors[at - BEFORE_HOURS : at - DAY_HOURS + 1]
        is_return = (sign * self.charts.ratios[subset, at - BEFORE_HOURS : at] < -1).any()
        if is_return or np.isnan(errors[at]) or np.isnan(earlier).all():
            return None
        furthest = 0 if self.charts.thawing[at] else FURTHEST_BEFORE
        hold = Hold(
            subset=subset,
            before=sign * max(sign * np.nanmedian(earlier), -furthest * limit),
            limit=sign * HELD_SHARE * limit,
            first_hour=self.origin_hour + at,
        )
        # One spike moves a day's mean, but not the chart.
        return hold if abs(self._chart(hold, slice(at - SMOOTHING_HOURS, at + 1))[-1]) > 1 else None

    def _followed(self, hold: Hold, since: int) -> Hold:
        """It stops at a jump back, or a day of readings that are back; never for lack of them."""
        # A peer's step can drag a series over its limit before the peer is blamed.
        early = self.trusted[since : max(hold.first_hour - self.origin_hour + SMOOTHING_HOURS, 0)]
        if len(dragged := np.flatnonzero(hold.subset & ~early)):
            stop_hour = self.origin_hour + since + int(dragged[0])
            return hold.model_copy(update={"back_hour": None, "stop_hour": stop_hour})
        read = since + np.flatnonzero(np.isfinite(self.charts.errors[hold.subset, since:]))
        beyond = np.abs(self._chart(hold, slice(None))[read]) > BACK_SHARE
        undone = np.sign(hold.limit) * self.charts.jumps[hold.subset, read] < -1
        count = int(np.argmax(np.append(undone, True)))
        back = hold.back_hour
        for run in np.split(np.arange(count), np.flatnonzero(np.diff(beyond[:count])) + 1):
            hours = self.origin_hour + read[run]
            if not len(run):
                break
            if beyond[run[0]]:
                back = None
                continue
            back = int(hours[0]) if back is None else back
            if len(late := hours[hours - back >= DAY_HOURS]):
                return hold.model_copy(update={"back_hour": back, "stop_hour": int(late[0])})
        if count < len(read):
            hour = self.origin_hour + int(read[count])
            return hold.model_copy(update={"back_hour": hour, "stop_hour": hour})
        return hold.model_copy(update={"back_hour": back})
