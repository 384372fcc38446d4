"""The class of an event while it lasts: what the index says, as far as the sensors bear it out."""

from dataclasses import replace

import numpy as np

from domain.damage import GRADES, DamageClass
from domain.live import INDEX_LIMITS, Event
from domain.ticks import RATE_HZ
from domain.trace import Samples
from inference.causal import State
from inference.causal.grid import HOP_TICKS
from inference.causal.plan import Plan
from inference.evidence.coverage import LONGEST_BLIND_S
from inference.live.trigger import Hops
from inference.live.witness import Testimony
from inference.verdict.assessment import STRONG_SHAKING_M_S2

BLIND_HOPS = round(LONGEST_BLIND_S * RATE_HZ / HOP_TICKS)
HELD_HOPS = 3  # a step shows in the index a second before it shows as a fault
STILL_STRONG = 0.25  # of the event's peak, just before the signal went
GROWTH, GROWTH_TICKS = 1.1, 2 * RATE_HZ  # by how much and how often a higher peak is reported


def start(plan: Plan) -> State:
    return {
        "found": np.zeros(5),  # the grade, and then as in an Event
        "reported_m_s2": np.zeros(1),
        "recent": np.zeros((HELD_HOPS, len(plan.axes)), np.int64),  # grades
        "blind_hops": np.zeros(len(plan.axes), np.int64),
        "last_m_s2": np.zeros(len(plan.axes)),
    }


def step(
    plan: Plan, state: State, hops: Hops, testimony: Testimony, index: Samples
) -> tuple[State, list[Event]]:
    """A report when an event is felt, grows, changes class or closes. `index` is (hops, axes)."""
    if not hops.is_open.any():
        return state, []
    grades = (index[..., None] >= INDEX_LIMITS).sum(axis=2)
    grades = np.minimum(grades, testimony.ceiling)
    member = np.zeros((len(plan.structure.channels), len(plan.axes)))
    for number, axis in enumerate(plan.axes):
        member[axis.rows, number] = 1
    is_seen = hops.levels.seen @ member > 0
    level_m_s2 = (hops.levels.level[..., None] * member).max(axis=1, initial=0)
    is_measured = np.array([bool(axis.spans) for axis in plan.axes], bool)

    events = []
    for hop in np.flatnonzero(hops.is_open).tolist():
        grade, is_felt, is_lost, shaking_m_s2, is_estimate = before = state["found"].tolist()
        # Until it is felt, what seemed strong may yet prove to be a pulse.
        stands = is_felt or not is_seen[hop].all()
        shaking_m_s2 = max(stands * shaking_m_s2, testimony.shaking_m_s2[hop])
        blind_hops = np.where(is_seen[hop], 0, state["blind_hops"] + 1)
        last_m_s2 = np.maximum(level_m_s2[hop], state["last_m_s2"] / 2)
        last_m_s2 = np.where(is_seen[hop], last_m_s2, state["last_m_s2"])
        went = (blind_hops > BLIND_HOPS) & (last_m_s2 > STILL_STRONG * shaking_m_s2)
        is_lost = is_lost or (shaking_m_s2 >= STRONG_SHAKING_M_S2 and went.any())
        recent = np.vstack([state["recent"][1:], grades[hop]])
        held = recent.min(axis=0)
        is_estimate = is_estimate or held.max(initial=0) > grade
        grade = max(grade, held.max(initial=0))
        is_estimate = is_estimate and held[is_measured].max(initial=0) < grade
        is_felt = is_felt or testimony.is_felt[hop] or grade or is_lost
        found = np.array([grade, bool(is_felt), is_lost, shaking_m_s2, is_estimate], float)
        state = state | {"found": found, "recent": recent}
        state |= {"blind_hops": blind_hops, "last_m_s2": last_m_s2}
        has_grown = is_felt and shaking_m_s2 > GROWTH * state["reported_m_s2"][0]
        is_due = has_grown and hops.ticks[hop] % GROWTH_TICKS == 0
        if hops.closes[hop] or is_due or found[:3].tolist() != before[:3]:
            events.append(_described(hops.event(hop), found))
            state["reported_m_s2"] = np.array([shaking_m_s2], float)
        if hops.closes[hop]:
            state = start(plan)
    return state, events


def _described(event: Event, found: Samples) -> Event:
    grade, is_felt, is_lost, shaking_m_s2, is_estimate = found.tolist()
    ungraded = DamageClass.UNKNOWN if is_lost else None
    return replace(
        event,
        is_felt=bool(is_felt),
        damage_class=GRADES[int(grade)] if grade else ungraded,
        signal_lost=bool(is_lost),
        shaking_m_s2=shaking_m_s2,
        is_estimate=bool(is_estimate),
    )
