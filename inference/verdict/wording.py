"""The verdict in words."""

from collections.abc import Iterator, Mapping, Sequence

from domain.assessment import Assessment, MeasureResult
from domain.channel import axis_gap_deg
from domain.damage import GRADES, DamageClass, Measure
from domain.errors import listed
from domain.structure import Structure
from inference.evidence.measure import Evidence
from inference.verdict.clearing import MEASURE_WORDS
from inference.verdict.direction import Judgement

COMPASS = {0: "north-south", 45: "northeast-southwest", 90: "east-west", 135: "northwest-southeast"}
JOINTLY = "with the other measures, that class is likelier than not"


def axis_name(azimuth_deg: float) -> str:
    return COMPASS.get(round(azimuth_deg) % 180, f"along {azimuth_deg % 180:.0f}°")


def percent(drift: float) -> str:
    return f"{drift * 100:.{2 if drift >= 1e-3 else 3 if drift >= 1e-4 else 4}f} %"


def amount(measure: Measure, value: float) -> str:
    if measure == "strain":
        return f"{value:.2f} of yield"
    if measure == "residual":
        return f"{value * 1000:.{2 if value < 1e-3 else 1}f} mm"
    return percent(value) if measure == "drift" else f"{value * 100:.1f} %"


def unknown_to_models(structure: Structure) -> str:
    tall = f" of {structure.storeys} storeys" if (structure.storeys or 1) > 1 else ""
    return f"no model was trained on a {structure.kind.replace('-', ' ')}{tall}"


def _listed(clauses: Sequence[str], most: int = 2) -> str:
    more = f" (and {len(clauses) - most} more)" if len(clauses) > most else ""
    return ", and ".join(clauses[:most]) + more


def reason(
    structure: Structure,
    damage_class: DamageClass,
    deciding: Judgement | None,
    doubts: Sequence[str],
    is_outside: bool,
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
        "outside the model's training": is_outside,
    }
    if shown := [qualifier for qualifier, holds in qualifiers.items() if holds]:
        heading += f" ({', '.join(shown)})"
    caveat = f"; it may be worse, since {_listed(doubts, most=1)}" if doubts else ""
    return f"{heading}: {_grounds(structure, damage_class, deciding)}{caveat}."


def _grounds(structure: Structure, damage_class: DamageClass, deciding: Judgement) -> str:
    axis, way = deciding.evidence, axis_name(deciding.evidence.azimuth_deg)
    if axis.isolator and deciding.by_travel:
        travel = axis.isolator
        return (
            f"the isolators travelled {travel.peak_m * 100:.1f} cm {way}, "
            f"{100 * travel.peak_m / travel.capacity_m:.0f} % of their capacity"
        )
    index = GRADES.index(damage_class)
    if (result := deciding.deciding).measure != "drift":
        return _other_grounds(damage_class, deciding, result)
    limit = percent(axis.thresholds.limits[max(index - 1, 0)])
    against = f"{damage_class} from {limit}" if index else f"minor from {limit}"
    part = "column" if structure.kind == "bridge" else "worst storey"
    if result.measured is None:
        return (
            f"from sensors on one level, the model puts the {part}'s drift "
            f"at {percent(deciding.drift)} {way} ({against})"
        )
    measured = f"drift measured {percent(result.measured)} {way}"
    if deciding.estimate is None:
        return f"{measured} ({against})"
    if damage_class == DamageClass.SEVERE and deciding.probabilities[-1] < 0.5:
        chance = f"{100 * deciding.probabilities[-1]:.0f} % chance"
        return f"{measured}, and the model finds a {chance} that the {part} passed {limit}"
    if deciding.drift < axis.thresholds.limits[index - 1] * bool(index):
        against += f"; {JOINTLY}"
    return f"{measured}, and the model puts the {part} at {percent(deciding.drift)} ({against})"


def _other_grounds(damage_class: DamageClass, deciding: Judgement, result: MeasureResult) -> str:
    index, measure = GRADES.index(damage_class), result.measure
    name, way = MEASURE_WORDS[measure], axis_name(deciding.evidence.azimuth_deg)
    limit = result.limits.limits[max(index - 1, 0)]
    against = f"{GRADES[max(index, 1)]} from {amount(measure, limit)}"
    if index and (result.likely or 0.0) < limit:
        chance = f"{100 * deciding.probabilities[index:].sum():.0f} % chance"
        against += f"; the model finds a {chance} that some measure reached that class"
    lead = "" if index else "nearest to its limit, "
    estimate = amount(measure, result.likely or 0.0)
    if result.measured is None:
        return f"{lead}the model puts the {name} at {estimate} {way} ({against})"
    place = f"at channel {result.channel}" if result.channel else way
    measured = f"{lead}{name} measured {amount(measure, result.measured)} {place}"
    if result.estimate is None:
        return f"{measured} ({against})"
    return f"{measured}, and the model puts the worst at {estimate} ({against})"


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
    azimuths = [axis.azimuth_deg for axis in evidence.axes if axis.sensors]
    notes = []
    if not azimuths:
        unusable = "accelerometer" if evidence.axes else "channel"
        notes.append(f"Motion in every direction: no {unusable} could be used.")
    elif all(axis_gap_deg(azimuths[0], other) < 45 for other in azimuths):
        lacking = "accelerometer" if len(evidence.axes) > len(azimuths) else "sensor"
        notes.append(f"Motion {axis_name(azimuths[0] + 90)}: no working {lacking} points that way.")
    for axis in (axis for axis in evidence.axes if axis.sensors):
        way = axis_name(axis.azimuth_deg)
        if any(reading.measure == "drift" for reading in axis.readings):
            pass
        elif not axis.spans:
            notes.append(f"Measured drift {way}: it needs working sensors on two levels.")
        elif axis.floor_drift is None:
            notes.append(f"A measured floor {way}: the pairs' clocks or signals are not trusted.")
        if structure.isolation and axis.isolator is None:
            notes.append(f"Isolator travel {way}: it needs sensors below and on top of them.")
    if azimuths and not modelled:
        notes.append("Storeys between sensors: the model was not applied to this structure.")
    if structure.kind == "bridge":
        notes.append("Unseating of spans, and settlement of piers and abutments.")
    return [*notes, *_ungauged(structure, evidence, modelled)]


def _ungauged(structure: Structure, evidence: Evidence, modelled: bool) -> Iterator[str]:
    channels = structure.at(evidence.start).channels
    if names := [c.name for c in channels if c.quantity == "strain" and not c.is_gauge]:
        yield f"Strain at {listed(names)}: no yield strain is given to grade it against."
    if names := [report.name for report in evidence.channels if "slow" in report.flags]:
        yield f"The peak at {listed(names)}: the readings are too far apart to follow the shaking."
    read = {"acceleration", "strain", "displacement"}
    if structure.kind == "timber-hall" and evidence.axes:
        read |= {"temperature", "humidity"} if modelled else set()
        gauged = {reading.measure for axis in evidence.axes for reading in axis.readings}
        then = "the model estimates it" if modelled else "it is not graded"
        for measure in ("strain", "residual"):
            if measure not in gauged:
                yield f"Measured {MEASURE_WORDS[measure]}: no gauge could be used, so {then}."
        if not modelled:
            yield "Frequency drop: without the model, it sets no class."
    if others := sorted({c.quantity for c in channels} - read):
        yield f"Channels of {', '.join(others)}: they are stored but not graded."
