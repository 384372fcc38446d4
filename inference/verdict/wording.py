"""The verdict in words."""

from collections.abc import Mapping, Sequence

from domain.assessment import Assessment
from domain.channel import axis_gap_deg
from domain.damage import GRADES, DamageClass
from domain.structure import Structure
from inference.evidence.measure import Evidence
from inference.verdict.direction import Judgement, travel_class

COMPASS = {0: "north-south", 45: "northeast-southwest", 90: "east-west", 135: "northwest-southeast"}


def axis_name(azimuth_deg: float) -> str:
    return COMPASS.get(round(azimuth_deg) % 180, f"along {azimuth_deg % 180:.0f}°")


def percent(drift: float) -> str:
    return f"{drift * 100:.{2 if drift >= 1e-3 else 3 if drift >= 1e-4 else 4}f} %"


def _listed(clauses: Sequence[str], most: int = 2) -> str:
    more = f" (and {len(clauses) - most} more)" if len(clauses) > most else ""
    return ", and ".join(clauses[:most]) + more


def reason(
    structure: Structure,
    damage_class: DamageClass,
    deciding: Judgement | None,
    doubts: Sequence[str],
) -> str:
    if deciding is None or damage_class == DamageClass.UNKNOWN:
        return f"Damage cannot be ruled out: {_listed(doubts)}."
    heading = (
        "No damage found" if damage_class == DamageClass.NONE else f"{damage_class.title()} damage"
    )
    qualifiers = {
        "possible collapse": deciding.possible_collapse,
        "borderline": deciding.borderline,
        "estimate only": deciding.estimate_only,
    }
    if shown := [qualifier for qualifier, holds in qualifiers.items() if holds]:
        heading += f" ({', '.join(shown)})"
    caveat = f"; it may be worse, since {_listed(doubts, most=1)}" if doubts else ""
    return f"{heading}: {_grounds(structure, damage_class, deciding)}{caveat}."


def _grounds(structure: Structure, damage_class: DamageClass, deciding: Judgement) -> str:
    axis, way = deciding.evidence, axis_name(deciding.evidence.azimuth_deg)
    if axis.isolator and damage_class == travel_class(axis) != DamageClass.NONE:
        travel = axis.isolator
        return (
            f"the isolators travelled {travel.peak_m * 100:.1f} cm {way}, "
            f"{100 * travel.peak_m / travel.capacity_m:.0f} % of their capacity"
        )
    index = GRADES.index(damage_class)
    limit = percent(axis.thresholds.limits[max(index - 1, 0)])
    against = f"{damage_class} from {limit}" if index else f"minor from {limit}"
    part = "column" if structure.kind == "bridge" else "worst storey"
    if axis.peak_drift is None:
        return (
            f"from sensors on one level, the model puts the {part}'s drift "
            f"at {percent(deciding.drift)} {way} ({against})"
        )
    measured = f"drift measured {percent(axis.peak_drift)} {way}"
    if deciding.estimate is None:
        return f"{measured} ({against})"
    if damage_class == DamageClass.SEVERE and deciding.probabilities[-1] < 0.5:
        chance = f"{100 * deciding.probabilities[-1]:.0f} % chance"
        return f"{measured}, and the model finds a {chance} that the {part} passed {limit}"
    return f"{measured}, and the model puts the {part} at {percent(deciding.drift)} ({against})"


def with_clocks(
    result: Assessment, offered_s: Mapping[str, float], shifted_s: Mapping[str, float]
) -> Assessment:
    """Says that clocks were aligned, or that they could be."""
    if not (offered_s or shifted_s):
        return result
    most_s = max(map(abs, (*offered_s.values(), *shifted_s.values())))
    most = f"{most_s / 60:,.0f} min" if most_s > 120 else f"{most_s:.1f} s"
    said = (
        f"The loggers' clocks differ by up to {most} while their waveforms line up, "
        "so the clocks can be aligned."
        if offered_s
        else f"Clocks were aligned on the waveforms, by up to {most}."
    )
    update = {"clock_offer_s": dict(offered_s), "clock_shifts_s": dict(shifted_s)}
    return result.model_copy(update={"reason": f"{result.reason} {said}", **update})


def not_assessed(structure: Structure, evidence: Evidence, modelled: bool) -> list[str]:
    azimuths = [axis.azimuth_deg for axis in evidence.axes]
    notes = []
    if not azimuths:
        notes.append("Motion in every direction: no channel could be used.")
    elif all(axis_gap_deg(azimuths[0], other) < 45 for other in azimuths):
        notes.append(f"Motion {axis_name(azimuths[0] + 90)}: no working sensor points that way.")
    for axis in evidence.axes:
        way = axis_name(axis.azimuth_deg)
        if not axis.spans:
            notes.append(f"Measured drift {way}: it needs working sensors on two levels.")
        elif axis.floor_drift is None:
            notes.append(f"A measured floor {way}: the pairs' clocks or signals are not trusted.")
        if structure.isolation and axis.isolator is None:
            notes.append(f"Isolator travel {way}: it needs sensors below and on top of them.")
    if azimuths and not modelled:
        notes.append("Storeys between sensors: the model was not applied to this structure.")
    if structure.kind == "bridge":
        notes.append("Unseating of spans, and settlement of piers and abutments.")
    if others := sorted({c.quantity for c in structure.channels} - {"acceleration"}):
        notes.append(f"Channels of {', '.join(others)}: they are stored but not graded.")
    return notes
