"""The checks that concern a whole structure, and their sum."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from domain.channel import axis_gap_deg
from domain.errors import listed
from domain.flags import FLAGS, Effect
from domain.period import formula_period_s
from domain.priority import people_exposed
from domain.readiness import Check, Readiness, Standing
from domain.resting import ChannelAtRest, Resting
from domain.structure import Structure
from inference.card import Card
from inference.evidence.faults import LOWEST_RATE_HZ
from inference.evidence.layout import channels_by_axis
from inference.readiness.direction import direction_readiness
from inference.readiness.gauges import gauge_checks, is_needed_gauge
from inference.verdict.wording import axis_name

SAME_FREQUENCY = 1.15  # weather and amplitude move a sound structure's this far
ODD_FREQUENCY = 4.0  # times the formula's, either way

_FIXES = {
    "missing": "Map it to its name in the files, or retire it.",
    "dead": "Repair it and send a new ambient record, or retire it.",
    "low_rate": f"Record at {LOWEST_RATE_HZ:g} Hz or more.",
    "wrong_quantity": "Give its sensitivity, or correct what it measures.",
    "implausible": "Correct its unit, sensitivity or gain.",
    "upright": "Mark it vertical, or map the right channel.",
}
_SUMMARIES = {
    Standing.BLOCKED: "Not ready: no record can show that this structure is undamaged.",
    Standing.LIMITED: "Ready, with limits: an earthquake will be graded as far as the sensors see.",
    Standing.READY: "Ready: an earthquake will be measured and graded in both directions.",
}


def readiness(
    structure: Structure,
    card: Card,
    now: datetime,
    resting: Resting | None = None,
    rested_at: datetime | None = None,
) -> Readiness:
    """For the sensors in service `now`, and the weights that `card` describes."""
    at_rest = _still_true(structure, resting, rested_at or now, now)
    structure, modelled = structure.at(now), card.knows(structure)
    faults = {name: state.fault for name, state in at_rest.items() if state.fault}
    left_out = {name for name, fault in faults.items() if FLAGS[fault].effect == Effect.LEFT_OUT}
    noise_m = {name: state.noise_m for name, state in at_rest.items() if state.noise_m is not None}
    axes = channels_by_axis(structure)
    directions = [
        direction_readiness(structure, axis, working, noise_m, modelled)
        for axis, channels in axes.items()
        if (working := [channel for channel in channels if channel.name not in left_out])
    ]
    needed = [channel.name for channels in axes.values() for channel in channels]
    needed += [c.name for c in structure.channels if is_needed_gauge(c, at_rest.get(c.name))]
    offered_hz = _offered_hz(structure, resting)
    checks = [
        *_coverage([direction.azimuth_deg for direction in directions]),
        *_channels(needed, at_rest),
        *gauge_checks(structure, at_rest, modelled),
        _model(card, modelled),
        _period(structure, offered_hz),
        _consequence(structure),
        _reporting(structure),
    ]
    found = {c.standing for c in (*checks, *(c for each in directions for c in each.checks))}
    standing = next(standing for standing in Standing if standing in found)
    return Readiness(
        standing=standing,
        summary=_SUMMARIES[standing],
        model_applies=modelled,
        directions=tuple(directions),
        checks=tuple(sorted(checks, key=lambda check: list(Standing).index(check.standing))),
        offered_frequencies_hz=offered_hz,
        resting=resting,
    )


def _still_true(
    structure: Structure, resting: Resting | None, rested_at: datetime, now: datetime
) -> dict[str, ChannelAtRest]:
    """A record says nothing of a sensor that was replaced after it."""
    unchanged = {
        channel.name
        for channel in structure.channels
        if channel.in_service(now.date())
        and not any(rested_at < change.since <= now for change in channel.changes)
    }
    return {c.name: c for c in (resting.channels if resting else ()) if c.name in unchanged}


def _coverage(azimuths_deg: Sequence[float]) -> Iterator[Check]:
    if not azimuths_deg:
        yield Check(
            topic="directions",
            standing=Standing.BLOCKED,
            words="No horizontal accelerometer on the structure is working and in service.",
            fix="Add channels at the base and the top, in two directions at right angles.",
        )
    elif all(axis_gap_deg(azimuths_deg[0], other) < 45 for other in azimuths_deg):
        way = axis_name(azimuths_deg[0] + 90)
        yield Check(
            topic="directions",
            standing=Standing.LIMITED,
            words=f"Motion {way} is not assessed: no working sensor points that way.",
            fix=f"Add sensors that point {way}, at the base and the top.",
        )


def _channels(needed: Sequence[str], at_rest: Mapping[str, ChannelAtRest]) -> Iterator[Check]:
    groups: dict[tuple[str, bool], list[str]] = defaultdict(list)
    for name, state in at_rest.items():
        if state.fault:
            groups[state.fault, name in needed].append(name)
    for (fault, is_needed), (first, *others) in groups.items():
        words = f"At rest, channel {first} {FLAGS[fault].words}."
        words += f" The same holds for {listed(others)}." if others else ""
        yield Check(
            topic="channels",
            standing=Standing.BLOCKED if is_needed else Standing.LIMITED,
            words=words if is_needed else f"{words} No verdict depends on it.",
            fix=_FIXES[fault],
        )
    if unchecked := [name for name in needed if name not in at_rest]:
        which = listed(unchecked) if at_rest else "the sensors"
        yield Check(
            topic="channels",
            standing=Standing.LIMITED,
            words=f"No ambient record has shown the state or the noise of {which}.",
            fix="Upload ten minutes or more of the structure at rest.",
        )
    elif needed and not any(is_needed for _, is_needed in groups):
        words = "Every channel that a verdict needs was alive in the ambient record."
        yield Check(topic="channels", standing=Standing.READY, words=words)


def _model(card: Card, modelled: bool) -> Check:
    if modelled:
        words = "The model applies, and estimates what no sensor sees."
        return Check(topic="model", standing=Standing.READY, words=words)
    kinds = " and ".join(f"{kind.replace('-', ' ')}s" for kind in card.kinds)
    return Check(
        topic="model",
        standing=Standing.LIMITED,
        words=f"The model does not apply: it knows {kinds} of up to {card.most_storeys} storeys. "
        "Verdicts rest on measurements alone.",
        fix="Sensors on more levels leave less unseen.",
    )


def _offered_hz(structure: Structure, resting: Resting | None) -> tuple[float, ...]:
    # Isolators stick at rest, so the frequency there is not the one that an earthquake meets.
    found_hz = resting.frequencies_hz if resting and not structure.isolation else ()
    if found_hz and structure.frequencies_hz:
        ratio = min(structure.frequencies_hz) / found_hz[0]
        return () if 1 / SAME_FREQUENCY < ratio < SAME_FREQUENCY else found_hz
    return found_hz


def is_odd(structure: Structure, frequency_hz: float) -> bool:
    """Whether it is far from any that a structure of this height and system is likely to have."""
    ratio = frequency_hz * formula_period_s(structure.kind, structure.system, structure.height_m)
    return not 1 / ODD_FREQUENCY < ratio < ODD_FREQUENCY


def _period(structure: Structure, offered_hz: Sequence[float]) -> Check:
    formula_hz = 1 / formula_period_s(structure.kind, structure.system, structure.height_m)
    stated_hz = min(structure.frequencies_hz, default=None)
    fix: str | None = None
    if stated_hz is None:
        words = (
            f"The first frequency is a formula's guess, {formula_hz:.2g} Hz, so stiffness lost in "
            "an earthquake that was never recorded would go unnoticed."
        )
        fix = "Upload an ambient record, or give a known period."
        if offered_hz:
            fix = f"Confirm the {offered_hz[0]:g} Hz that the ambient record shows."
    else:
        words = f"The first frequency is stated as {stated_hz:.3g} Hz."
        if offered_hz:
            words += f" The ambient record shows {offered_hz[0]:g} Hz."
            fix = "Correct it if it was wrong."
            if offered_hz[0] < stated_hz:
                fix += " If it was right, the structure has lost stiffness: have it inspected."
        elif is_odd(structure, stated_hz):
            words += f" Its height and system suggest about {formula_hz:.2g} Hz."
            fix = "Check that it is a frequency and not a period, and the lowest of any direction."
    standing = Standing.LIMITED if fix else Standing.READY
    return Check(topic="period", standing=standing, words=words, fix=fix)


def _consequence(structure: Structure) -> Check:
    if people_exposed(structure) is not None:
        words = "The people exposed are known, and count in the inspection order."
        return Check(topic="consequence", standing=Standing.READY, words=words)
    return Check(
        topic="consequence",
        standing=Standing.LIMITED,
        words="Within its class it is ranked as if nobody used it.",
        fix=f"Give its {'daily traffic' if structure.kind == 'bridge' else 'number of people'}.",
    )


def _reporting(structure: Structure) -> Check:
    if structure.reporting_interval_s:
        words = "If the station falls silent for longer than its interval, it is marked overdue."
        return Check(topic="reporting", standing=Standing.READY, words=words)
    return Check(
        topic="reporting",
        standing=Standing.LIMITED,
        words="A station that falls silent will not be noticed.",
        fix="Give a reporting interval, if the logger sends at regular times.",
    )
