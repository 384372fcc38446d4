"""How far an axis's sensors bear an index out. A model believes whatever it is fed."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from domain.ticks import RATE_HZ
from domain.trace import Samples
from inference.causal import State
from inference.causal.grid import HOP_TICKS
from inference.causal.plan import Plan
from inference.evidence.layout import sign_along
from inference.live.levels import Levels
from inference.live.trigger import Hops
from inference.screening.harmless import CONCENTRATION, harmless, is_on_ground
from inference.screening.rumble import LOUD_HALVES, QUICK_RATIO
from inference.signals import Mask

TOWERING = 12.0  # times the mean step between samples a second before, and a second after
HARD_BLOW_M_S2 = 1.0
SETTLING_HOPS = 15 * RATE_HZ // HOP_TICKS  # in which an integral rings after a fault
FEWEST_SAMPLES = HOP_TICKS - 2
GAP_MATTERS = 3.0  # times harmless motion; an integral that restarts in less comes to no harm
LARGEST_MISMATCH, LEAST_CORRELATION = 2.5, 0.75  # between levels, well under the first mode
LARGEST_AMPLIFICATION = 4.0  # of a lone channel over the others
ALIKE = 1.03
PARTICIPATION = 1.5  # the top's sway over an oscillator's

_BEFORE, _LAST, _RISEN, _RISEN_HOPS, _SPOILT_HOPS, _WAS_WHOLE, _LAST_LEVEL = range(7)
_LOUD_HOPS, _STRONGEST, _SLOW, _SWAY, _ENERGY, _CREEP, _AGREEMENT, _HARMFUL = range(7, 15)


class Testimony(NamedTuple):
    is_sound: Mask  # (hops, axes): none of its channels has shown a fault
    ceiling: NDArray[np.int64]  # (hops, axes): the place in GRADES that the shaking could explain
    is_felt: Mask
    shaking_m_s2: Samples


class Witness:
    def __init__(self, plan: Plan) -> None:
        structure, channels = plan.structure, plan.structure.channels
        self._signs = np.zeros((len(plan.axes), len(channels)))
        for signs, axis in zip(self._signs, plan.axes, strict=True):
            for row in axis.rows:
                signs[row] = sign_along(channels[row], axis.azimuth_deg)
        self._on_ground = np.array([is_on_ground(channel) for channel in channels], bool)
        self._harmless_m_s2 = np.array([harmless(structure, c).m_s2 for c in channels], float)
        storeys = 1 if structure.kind == "bridge" else structure.storeys or 1
        drift_per_m = PARTICIPATION * min(storeys, CONCENTRATION) / structure.height_m
        limits = np.array([axis.thresholds.limits for axis in plan.axes]).reshape(-1, 3)
        self._sways_m = limits / drift_per_m

    def start(self) -> State:
        return {"channels": np.zeros((len(self._on_ground), _HARMFUL + 1))}

    def step(self, state: State, hops: Hops, forgets: Mask) -> tuple[State, Testimony]:
        """`forgets` marks the hops after which the models forget their peaks."""
        carried, count, axes = state["channels"].copy(), len(hops.ticks), len(self._signs)
        out = Testimony(
            np.zeros((count, axes), bool),
            np.zeros((count, axes), np.int64),
            np.zeros(count, bool),
            np.zeros(count),
        )
        layout = self._signs, self._on_ground, self._harmless_m_s2, self._sways_m
        _testify(hops.levels, hops.loud, forgets, *layout, carried, out)
        return {"channels": carried}, out


@njit(cache=True, nogil=True)
def _testify(
    levels: Levels,
    loud: Mask,
    forgets: Mask,
    signs: Samples,
    on_ground: Mask,
    harmless_m_s2: Samples,
    sways_m: Samples,
    carried: Samples,
    out: Testimony,
) -> None:
    for hop in range(len(forgets)):
        for axis in range(len(signs)):
            reference = np.nan
            for row in range(len(carried)):
                if signs[axis, row] and levels.seen[hop, row] and np.isnan(reference):
                    reference = signs[axis, row] * levels.creep[hop, row]
                if signs[axis, row]:
                    own = carried[row]
                    _watch_for_faults(own, levels, hop, row, harmless_m_s2[row])
                    if levels.seen[hop, row]:
                        _add_up(own, levels, hop, row, loud[hop, row], harmless_m_s2[row])
                        own[_AGREEMENT] += signs[axis, row] * levels.creep[hop, row] * reference
        second_m_s2, shaking_m_s2, is_felt, shaken, is_test = _overall(carried, on_ground)
        if not is_test:
            out.shaking_m_s2[hop], out.is_felt[hop] = shaking_m_s2, is_felt
        for axis in range(len(signs)):
            is_sound, is_borne_out, sway_m = _along(
                carried, signs[axis], on_ground, second_m_s2, shaken
            )
            out.is_sound[hop, axis] = is_sound
            for limit_m in sways_m[axis]:
                out.ceiling[hop, axis] += is_borne_out and not is_test and sway_m >= limit_m
        for own in carried:
            if forgets[hop]:
                own[_LOUD_HOPS:] = 0
                own[_SPOILT_HOPS] *= own[_SPOILT_HOPS] <= SETTLING_HOPS


@njit(cache=True)
def _watch_for_faults(
    own: Samples, levels: Levels, hop: int, row: int, harmless_m_s2: float
) -> None:
    """A gap in the shaking, a blow, or a step or spike that towers over those before and after."""
    seen, level, jump = levels.seen[hop, row], levels.level[hop, row], levels.jump[hop, row]
    is_whole, was_whole = seen >= FEWEST_SAMPLES, own[_WAS_WHOLE] > 0
    is_shaking = max(level, own[_LAST_LEVEL]) > GAP_MATTERS * harmless_m_s2
    is_fault = is_shaking and not (is_whole and was_whole) and (seen > 0 or was_whole)
    is_fault |= level > max(
        HARD_BLOW_M_S2, QUICK_RATIO * max(levels.slow[hop, row], own[_LAST_LEVEL])
    )
    own[_WAS_WHOLE], own[_LAST_LEVEL] = is_whole, level
    if own[_RISEN_HOPS] == 2:
        is_fault |= seen > 0 and own[_RISEN] > TOWERING * levels.roughness[hop, row]
        own[_RISEN_HOPS] = 0
    elif own[_RISEN_HOPS] == 1:
        own[_RISEN], own[_RISEN_HOPS] = max(own[_RISEN], jump), 2
    if not own[_RISEN_HOPS] and jump > max(
        TOWERING * max(own[_BEFORE], own[_LAST]), harmless_m_s2 / 2
    ):
        own[_RISEN], own[_RISEN_HOPS] = jump, 1
    own[_BEFORE], own[_LAST] = own[_LAST], levels.roughness[hop, row]
    if is_fault or own[_SPOILT_HOPS]:
        own[_SPOILT_HOPS] = 1 if is_fault else min(own[_SPOILT_HOPS], SETTLING_HOPS) + 1


@njit(cache=True)
def _add_up(
    own: Samples, levels: Levels, hop: int, row: int, is_loud: bool, harmless_m_s2: float
) -> None:
    level, slow = levels.level[hop, row], levels.slow[hop, row]
    own[_LOUD_HOPS] += is_loud and level < QUICK_RATIO * slow
    own[_STRONGEST], own[_SLOW] = max(own[_STRONGEST], level), max(own[_SLOW], slow)
    own[_HARMFUL] = own[_SLOW] > harmless_m_s2
    own[_SWAY] = max(own[_SWAY], levels.sway_m[hop, row])
    own[_ENERGY] += level**2
    own[_CREEP] += levels.creep[hop, row] ** 2


@njit(cache=True)
def _is_shaken(own: Samples) -> bool:
    return bool(own[_HARMFUL] and own[_LOUD_HOPS] >= LOUD_HALVES and not own[_SPOILT_HOPS])


@njit(cache=True)
def _overall(carried: Samples, on_ground: Mask) -> tuple[float, float, bool, int, bool]:
    """The second strongest channel's peak, the shaking's, whether it is felt, how many channels
    are past harmless motion, and whether all are alike, as under a logger's test tone.
    """
    first = second = ground = most = 0.0
    least, live, shaken, is_felt = np.inf, 0, 0, False
    for row, own in enumerate(carried):
        if own[_ENERGY]:
            least, most, live = min(least, own[_ENERGY]), max(most, own[_ENERGY]), live + 1
        if own[_ENERGY] and not own[_SPOILT_HOPS]:
            first, second = max(first, own[_STRONGEST]), max(second, min(first, own[_STRONGEST]))
            ground = max(ground, on_ground[row] * own[_STRONGEST])
            is_slow = own[_STRONGEST] < QUICK_RATIO / 2 * own[_SLOW] and not own[_RISEN_HOPS]
            is_felt |= is_slow and own[_LOUD_HOPS] >= LOUD_HALVES
            shaken += _is_shaken(own)
    # A second channel must bear it out, so that no one fault is taken for strong shaking.
    shaking_m_s2 = min(ground or first, LARGEST_AMPLIFICATION * second)
    return second, shaking_m_s2, is_felt, shaken, live > 1 and most < ALIKE**2 * least


@njit(cache=True)
def _along(
    carried: Samples, signs: Samples, on_ground: Mask, second_m_s2: float, all_shaken: int
) -> tuple[bool, bool, float]:
    """Whether an axis is sound, whether its channels agree on harm, and the sway that the ground
    could have caused. Well under the first mode, all levels move alike.
    """
    is_sound, is_clear, live, shaken = True, True, 0, 0
    least, most, reference, strongest_m_s2, sway_m = np.inf, 0.0, 0.0, 0.0, 0.0
    for row, own in enumerate(carried):
        if signs[row]:
            is_sound &= not own[_SPOILT_HOPS]
        if signs[row] and own[_ENERGY]:
            reference = reference or own[_CREEP]
            is_clear &= not own[_RISEN_HOPS]
            is_clear &= own[_AGREEMENT] > LEAST_CORRELATION * np.sqrt(reference * own[_CREEP])
            least, most = min(least, own[_CREEP]), max(most, own[_CREEP])
            strongest_m_s2 = max(strongest_m_s2, own[_STRONGEST])
            sway_m = max(sway_m, on_ground[row] * own[_SWAY])
            live, shaken = live + 1, shaken + _is_shaken(own)
    if live > 1:
        agree = shaken > 1 and most < LARGEST_MISMATCH**2 * least
    else:  # a lone channel has only the other axis
        agree = (
            shaken > 0 and all_shaken > 1 and strongest_m_s2 < LARGEST_AMPLIFICATION * second_m_s2
        )
    return is_sound, is_sound and is_clear and agree, sway_m or np.inf
