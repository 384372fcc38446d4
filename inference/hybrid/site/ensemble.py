"""The frames that a structure may plausibly be along one axis, given what was measured.

Each member is a draw from the population, moved no further than the measurements ask (randomised
maximum likelihood). What they do not show stays as it was drawn, and so stays wide.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import optimize

from domain.period import formula_period_s
from domain.structure import Structure
from domain.trace import Samples
from inference.hybrid.site.observed import Comparer
from inference.hybrid.site.properties import (
    adjusted,
    adjustment_size,
    as_structure,
    frequencies_hz,
    scaled_to,
    with_odd_storey,
)
from inference.simulation.frames import TrueStructure, draw_frame
from inference.simulation.hall_frames import draw_hall
from inference.simulation.solver import Frame
from inference.simulation.weather import Weather

STATED_ERROR = 0.04  # of a measured frequency, with the weather's share
ONE_FAMILY = 1.7  # within this of the lowest, a frequency is some direction's first
UNKNOWN_DIRECTION_SPREAD = 0.25
HALL_SCATTER = 0.25  # of each tier's mass and joints about the published hall's
FACTS_PER_LEVEL = 32  # what a record's level is worth, in independent numbers
LEAST_MISFIT = 0.02  # no stack of storeys is ever believed more closely
WORST_KEPT = 1.5  # times the best member's misfit
STARTS = 6  # drawn for each member, which sets out from the closest
ROUNDS, STEPS = 4, 4
PROBE = 0.03  # standard deviations, for slopes
UNEVEN_STRENGTH = 0.06
# Of the doubt left around a member. After a close fit the members' own spread is most of it; a poor
# one has errors that every record shares, and that more records do not average away.
SCATTER_BY_MISFIT = (0.05, 0.2), (0.3, 1.5)


@dataclass(frozen=True)
class Known:
    """What was measured along one axis."""

    structure: Structure  # its swaying part
    azimuth_deg: float
    stated_hz: Sequence[float]  # of any mode in any direction
    seen_hz: float | None  # this axis's first
    records: Sequence[Comparer]
    seen_closely: bool  # and not by a roof alone, which may show the ground's frequency

    def draw(self, rng: Generator) -> TrueStructure:
        """From the population, with nothing but the first frequency narrowed."""
        structure = self.structure
        if structure.kind == "timber-hall":
            period_s = self._period_s(rng) or formula_period_s(
                structure.kind, None, structure.height_m
            ) * rng.lognormal(0, UNKNOWN_DIRECTION_SPREAD)
            heights_m = np.array(structure.storey_heights_m)
            frame = draw_hall(rng, heights_m, 1 / period_s, Weather(), HALL_SCATTER)
        else:
            true = draw_frame(rng, structure, self.azimuth_deg, self._period_s(rng))
            frame, period_s = true.frame, true.period_s
        return as_structure(scaled_to(with_odd_storey(rng, frame), 1 / period_s))

    def _period_s(self, rng: Generator) -> float | None:
        if self.seen_hz:
            softened = 0.05 if self.records else 0.0  # by the shaking in which it was seen
            spread = STATED_ERROR if self.seen_closely else UNKNOWN_DIRECTION_SPREAD
            return 1 / self.seen_hz / rng.lognormal(softened, spread)
        if not self.stated_hz:
            return None
        firsts = [hz for hz in self.stated_hz if hz < ONE_FAMILY * min(self.stated_hz)]
        # They name no direction, so none of them need be this axis's.
        other = rng.random() < 0.4 / len(firsts)
        spread = UNKNOWN_DIRECTION_SPREAD if other else STATED_ERROR
        return float(1 / rng.choice(firsts) * rng.lognormal(0, spread))


@dataclass(frozen=True)
class Member:
    drawn: Frame
    adjustment: Samples
    scatter: Samples  # turns standard normal numbers into the doubt that is left
    misfit: float  # the root mean square, over its records

    def draw(self, rng: Generator) -> TrueStructure:
        share = np.interp(self.misfit, *SCATTER_BY_MISFIT)
        doubt = share * self.scatter @ rng.standard_normal(len(self.adjustment))
        frame = adjusted(self.drawn, self.adjustment + doubt)
        # A few members cannot hold every way in which strength may vary from storey to storey.
        uneven = rng.lognormal(0, UNEVEN_STRENGTH, len(frame.yield_m))
        return as_structure(frame._replace(yield_m=frame.yield_m * uneven))


def fitted_member(known: Known, rng: Generator) -> Member:
    sound = (known.draw(rng).frame for _ in range(STARTS if known.records else 1))
    starts = [frame._replace(earlier_damage=0 * frame.earlier_damage) for frame in sound]
    drawn = min(starts, key=lambda frame: _size(_misfits(known, frame)))
    facts = FACTS_PER_LEVEL * sum(len(record.shaking.floors) for record in known.records)

    def residuals(error: float, adjustment: Samples) -> Samples:
        frame = adjusted(drawn, adjustment)
        misfits = _misfits(known, frame)
        # A torsional mode or a noisy band must not steer the fit.
        softened = misfits / (1 + (misfits / (2 * error)) ** 2) ** 0.25
        weight = np.sqrt(facts / max(len(misfits), 1)) / error
        return np.concatenate([weight * softened, _off_stated(known, frame), adjustment])

    adjustment = np.zeros(adjustment_size(drawn))
    for _ in range(ROUNDS):
        # The worse a frame can fit the records, the less they narrow it.
        error = _size(_misfits(known, adjusted(drawn, adjustment)))
        cost = partial(residuals, error)
        slopes = partial(optimize.approx_fprime, f=cost, epsilon=PROBE)
        fit = optimize.least_squares(cost, adjustment, slopes, max_nfev=STEPS, ftol=0.01)
        adjustment = fit.x
    scatter = np.linalg.cholesky(np.linalg.inv(fit.jac.T @ fit.jac))
    return Member(drawn, adjustment, scatter, _size(_misfits(known, adjusted(drawn, adjustment))))


def plausible(members: Sequence[Member]) -> list[Member]:
    """Without those whose fit got stuck."""
    best = min(member.misfit for member in members)
    return [member for member in members if member.misfit <= WORST_KEPT * best]


def _misfits(known: Known, frame: Frame) -> Samples:
    return np.concatenate([[], *(record.misfit(frame) for record in known.records)])


def _size(misfits: Samples) -> float:
    return float(np.sqrt(LEAST_MISFIT**2 + misfits @ misfits / max(len(misfits), 1)))


def _off_stated(known: Known, frame: Frame) -> Samples:
    """Draws each of the first modes to a stated frequency, but only to one that is near."""
    if not known.stated_hz:
        return np.zeros(0)
    gaps = np.log(frequencies_hz(frame)[:3, None] / np.array(known.stated_hz)) / STATED_ERROR
    nearest = np.take_along_axis(gaps, np.abs(gaps).argmin(axis=1)[:, None], axis=1)[:, 0]
    return nearest / np.sqrt(1 + (nearest / 2.5) ** 2)
