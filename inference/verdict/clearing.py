"""What keeps one axis from `none`, whatever the model says."""

from collections.abc import Iterator

from domain.assessment import Reading
from domain.damage import GRADES, Measure, grade
from domain.structure import Structure
from domain.thresholds import HALL_LIMITS, HALL_THRESHOLDS
from inference.evidence.axis import AxisEvidence
from inference.evidence.frequency import LEAST_EXPLAINED

BORDERLINE_RATIO = 1.15
FAR_PAST = BORDERLINE_RATIO**2
LASTING_FREQUENCY_LOSS = 0.3  # sound structures lose up to about a fifth, and get it back
SOUND_SHARE_OF_STATED = 0.85  # warm, damp and swaying, a sound hall's frequency may fall to this
LARGEST_NOISE_PEAK = 5.0  # standard deviations
LARGEST_CONCENTRATION = 3.0  # of drift in one storey, assumed where there is no model
NEAR_THE_TOP = 0.7  # of the height
# A hall's joints strain, slip and loosen well before it reaches its minor drift. These shares of
# that drift clear it with no model: with gauges of both kinds, and without.
HALL_SHARE_GAUGED, HALL_SHARE_UNGAUGED = 0.5, 0.25
MEASURE_WORDS: dict[Measure, str] = {
    "drift": "drift",
    "strain": "strain",
    "residual": "residual displacement",
    "frequency": "frequency drop",
}


def measured_doubts(structure: Structure, axis: AxisEvidence, is_weighed: bool) -> Iterator[str]:
    """`is_weighed` when a model has weighed the gauges' readings against their noise."""
    if structure.isolation and axis.base and axis.isolator is None:
        yield "no sensor below the isolators shows how far they travelled"
    beyond_gain = (span.drift.peak_drift - span.ground_leak for span in axis.spans)
    if max(beyond_gain, default=0.0) > FAR_PAST * axis.thresholds.minor:
        yield "the drift measured is well over the threshold, though noise may explain it"
    if loss := _lasting_frequency_loss(structure, axis) or _earlier_loss(structure, axis):
        yield loss
    limits = structure.limits_of("frequency", axis.azimuth_deg)
    # Between two upper levels, the fit is not of the first mode.
    if limits and axis.base and not loss and (drop := axis.frequency_drop or 0.0) >= limits[1]:
        yield f"the frequency measured {100 * drop:.0f} % lower after the shaking than before"
    for reading in axis.readings:
        excused = _excused_ratio(structure, axis, reading) if is_weighed else 1
        if reading.value >= reading.limits.minor * excused:
            yield _unproven(reading)
    for gauge in () if is_weighed else axis.gauges:
        limits = structure.limits_of("residual", axis.azimuth_deg, gauge.channel.span_m)
        is_graded = any(
            (r.channel, r.measure) == (gauge.channel.name, "residual") for r in axis.readings
        )
        if limits and is_graded and gauge.residual_error > limits[0]:
            yield f"channel {gauge.channel.name} is too unsteady to rule out a residual"


def _excused_ratio(structure: Structure, axis: AxisEvidence, reading: Reading) -> float:
    """Of its limit, up to which a model may put a reading down to error.

    It knows gain and noise. It takes a coarsely sampled peak, whose floor is low, for a small one.
    """
    if reading.measure == "residual":
        return FAR_PAST
    gauge = next(gauge for gauge in axis.gauges if gauge.channel.name == reading.channel)
    explained = structure.tolerances.gain + LARGEST_NOISE_PEAK * gauge.noise / (gauge.peak or 1)
    return 1 / max(1 - explained, 1 / FAR_PAST)


def excesses(axis: AxisEvidence, index: int) -> list[str]:
    """The gauges that read well into a worse class than `index`."""
    return [
        _unproven(reading)
        for reading in axis.readings
        if GRADES.index(grade(reading.value / FAR_PAST, reading.limits.limits)) > index
    ]


def _unproven(reading: Reading) -> str:
    return (
        f"the {MEASURE_WORDS[reading.measure]} at channel {reading.channel} reads past its limit, "
        "though error may explain it"
    )


def _lasting_frequency_loss(structure: Structure, axis: AxisEvidence) -> str | None:
    """It needs a driving level: a roof's own spectrum may be the ground's."""
    if not (axis.mode and axis.spans):
        return None
    before_hz, after_hz = axis.frequencies.before_hz, axis.frequencies.after_hz
    if structure.frequencies_hz and axis.base and not structure.isolation:
        # The loss may date from an earthquake that was never recorded. Stated frequencies come
        # from fainter motion, and so are higher.
        before_hz = max(before_hz or 0.0, 0.9 * min(structure.frequencies_hz))
    if not (before_hz and after_hz) or after_hz > (1 - LASTING_FREQUENCY_LOSS) * before_hz:
        return None
    return (
        f"the frequency fell from {before_hz:.2f} to {after_hz:.2f} Hz and stayed down, "
        "which so small a drift does not explain"
    )


def _earlier_loss(structure: Structure, axis: AxisEvidence) -> str | None:
    """A hall's, from earthquakes that were never recorded or that each took a little."""
    limits = structure.limits_of("frequency", axis.azimuth_deg)
    if not (limits and structure.frequencies_hz and axis.base and axis.mode):
        return None
    if structure.isolation or axis.mode.fit < LEAST_EXPLAINED:
        return None
    stated_hz = min(structure.frequencies_hz)
    highest_hz = max(axis.mode.outset_hz, axis.frequencies.before_hz or 0.0)
    if highest_hz > SOUND_SHARE_OF_STATED * (1 - limits[-1]) * stated_hz:
        return None
    return (
        f"the frequency was already {highest_hz:.2f} Hz against a stated {stated_hz:.2f} Hz, "
        "as after earlier damage"
    )


def is_cleared_by_measurement(structure: Structure, axis: AxisEvidence) -> bool:
    reaches_top = axis.spans and axis.levels[-1][0].height_m > NEAR_THE_TOP * structure.height_m
    if not (axis.base and reaches_top) or any(r.value >= r.limits.minor for r in axis.readings):
        return False
    limits = structure.limits_of("frequency", axis.azimuth_deg)
    if limits and (axis.frequency_drop or 0.0) >= limits[0]:
        return False
    is_gauged = {"strain", "residual"} <= {reading.measure for reading in axis.readings}
    share = cleared_share(structure, axis.azimuth_deg, is_gauged)
    return all(
        span.drift.peak_drift * min(span.storeys, LARGEST_CONCENTRATION)
        < share * axis.thresholds.minor
        for span in axis.spans
    )


def cleared_share(structure: Structure, azimuth_deg: float, is_gauged: bool) -> float:
    """Of the minor drift, under which drift clears it. A hall's stricter limits lower it."""
    if structure.kind != "timber-hall":
        return 1.0
    own = {measure: structure.own_limits(measure) for measure in HALL_LIMITS}
    shares = [mine.minor / HALL_LIMITS[measure][0] for measure, mine in own.items() if mine]
    drift = HALL_THRESHOLDS.minor * min([1.0, *shares])
    drift *= HALL_SHARE_GAUGED if is_gauged else HALL_SHARE_UNGAUGED
    return min(drift / structure.thresholds_along(azimuth_deg).minor, 1.0)
