"""The parts of an assessment's report that show what was measured and what was estimated."""

from collections.abc import Callable

from django.utils.text import capfirst

from domain.assessment import Assessment, DirectionResult, DriftEstimate, MeasureResult
from domain.damage import GRADES, DamageClass, Measure
from domain.flags import FLAGS
from domain.lasting import LastingChange
from inference.verdict.wording import axis_name
from shm_portal.assessments import models, signals
from shm_portal.display import damage_index, lasting, measures, panels
from shm_portal.display.measures import amount, measure_name
from shm_portal.display.quantities import DASH, chance, figure, in_g, percent, small_length, weight
from shm_portal.reports.pdf.blocks import (
    Story,
    bullets,
    note,
    paragraph,
    section,
    table,
)
from shm_portal.reports.pdf.plots import DriftBars, signal_plots
from shm_portal.reports.pdf.style import badge

MOST_RESETS = 20
_OF_AN_ISOLATOR = {"travel": "peak_m", "travel, floor": "floor_m", "capacity": "capacity_m"}


def without_reassurance(result: Assessment) -> Assessment:
    """Where damage cannot be ruled out, figures worked out from the data would reassure."""
    unknown = DamageClass.UNKNOWN
    is_unknown = result.damage_class == unknown
    withheld: dict[str, object] = {"damage_class": unknown, "estimated_peak_drift": None}
    directions = tuple(
        d.model_copy(update=withheld | {"measures": _unestimated(d.measures)})
        if is_unknown or d.damage_class == unknown
        else d
        for d in result.directions
    )
    result = result.model_copy(update={"directions": directions})
    blank = withheld | {"probabilities": None, "priority_weight": None}
    blank |= {"measures": _unestimated(result.measures)}
    return result.model_copy(update=blank) if is_unknown else result


def _unestimated(results: tuple[MeasureResult, ...]) -> tuple[MeasureResult, ...]:
    return tuple(result.model_copy(update={"estimate": None}) for result in results)


def lasting_change(change: LastingChange | None, zone_name: str) -> Story:
    if not change:
        return []
    shown = lasting.shown(change, zone_name)
    cells = [
        [row.name, "\n".join([row.finding, *row.notes]), *row.figures.values()]
        for row in shown.rows
    ]
    return section(
        shown.title,
        paragraph(shown.answer),
        table(
            ["Series", "Finding", *shown.headings], cells, [3, 4, 2.2, 2, 4.2, 2.8, 2.8], "llrrrrr"
        ),
        note(shown.method),
    )


def side_by_side(result: Assessment) -> Story:
    measured, factors = result.measured, result.priority
    is_unknown = result.damage_class == DamageClass.UNKNOWN
    floor = (
        "no floor" if measured.floor_drift is None else f"at least {percent(measured.floor_drift)}"
    )
    left = [
        "No drift was measured"
        if measured.peak_drift is None
        else f"Largest drift {percent(measured.peak_drift)}, {floor}",
        f"Peak acceleration {in_g(measured.peak_acceleration_m_s2)}; "
        f"at the base {in_g(measured.peak_base_acceleration_m_s2)}",
    ]
    others: dict[Measure, float | None] = {
        "strain": measured.peak_strain_ratio,
        "residual": measured.residual_displacement_m,
        "frequency": measured.frequency_drop,
    }
    left[1:1] = [f"{measure_name(m)} {amount(v, m)}" for m, v in others.items() if v is not None]
    if is_unknown:
        left.append("These come from the usable signals alone, and do not rule out damage.")
        right = ["Not shown. This record cannot rule out damage, and an estimate, probabilities or "
                 "a weight worked out from it would reassure without grounds."]  # fmt: skip
    elif result.model and result.probabilities:
        chances = (
            f"{grade} {chance(result.probabilities.get(grade, 0))}" for grade in GRADES[::-1]
        )
        right = [
            f"Worst drift {_estimate(result.estimated_peak_drift)}",
            *(
                f"{measure_name(m.measure)} {_estimate(m.estimate, m.measure)}"
                for m in result.measures[1:]
                if m.estimate
            ),
            capfirst(", ".join(chances)),
        ]
    else:
        right = ["The model was not used, so the class rests on the measurements alone."]
    if measured.damage_class in GRADES[1:]:
        left.append(f"These alone prove {measured.damage_class} damage")
    cells = [[*map(paragraph, left)], [*map(paragraph, right)]]
    story = [table(["Measured by the sensors", "Estimated by the model"], [cells], [1, 1], "ll")]
    if result.priority_weight is not None:
        lacking = ", with no data on the people exposed" * factors.consequence_data_missing
        story.append(
            paragraph(
                f"Priority weight {weight(result.priority_weight)}: damage "
                f"{weight(factors.damage)} × consequence {figure(factors.consequence)}{lacking}."
            )
        )
    story += map(paragraph, damage_index.sentences(result))
    return section("Evidence", *story)


def drift_against_thresholds(result: Assessment) -> Story:
    directions = panels.deciding_first(result)
    bars = [DriftBars(f"{_way(d)}: {d.damage_class}", d) for d in directions]
    headings = ["Direction", "Measured", "Floor", "Estimated", "Minor", "Moderate", "Severe"]
    rows = [
        [
            _way(d),
            *map(percent, (d.peak_drift, d.floor_drift)),
            _estimate(d.estimated_peak_drift),
            *map(percent, (*d.thresholds.limits, d.thresholds.complete)),
        ]
        for d in directions
    ]
    return section(
        "Drift against the thresholds",
        *bars,
        table([*headings, "Complete"], rows, [70, 50, 45, 155, 42, 50, 42, 50], "lrrrrrrr"),
        note(
            "The solid bar is the floor: the measured drift less what instrument error could "
            "explain. An estimate is for the worst storey or column, with or without a sensor; it "
            "may raise the class and never lowers it. Each class is drawn equally wide."
        ),
        room=100,
    )


def other_measures(result: Assessment) -> Story:
    rows = [
        [
            f"{measure_name(m.measure)}, {axis_name(d.azimuth_deg)}",
            *(amount(value, m.measure) for value in (m.measured, m.floor)),
            _estimate(m.estimate, m.measure),
            *(amount(limit, m.measure) for limit in m.limits.limits),
        ]
        for d in panels.deciding_first(result)
        for m in d.measures[1:]
    ]
    if not rows:
        return []
    headings = ["Measure", "Measured", "Floor", "Estimated", "Minor", "Moderate", "Severe"]
    return section(
        "Other measures against their limits",
        table(headings, rows, [100, 52, 50, 150, 48, 52, 52], "lrrrrrr"),
        note(measures.NOTE),
    )


def gauges(result: Assessment) -> Story:
    rows = [
        [
            r.channel,
            measure_name(r.measure),
            *(amount(value, r.measure) for value in (r.value, r.floor, r.limits.minor)),
            "the end" if r.time_s is None else f"{r.time_s:.1f} s",
        ]
        for r in panels.readings(result.directions)
    ]
    headings = ["Channel", "Measure", "Reading", "Floor", "Minor from", "At"]
    return section("Gauges", table(headings, rows, [2, 2, 1, 1, 1, 1], "llrrrr")) if rows else []


def signals_over_time(assessment: models.Assessment, result: Assessment) -> Story:
    try:
        plots = list(signal_plots(result, signals.signals_of(assessment)))
    except signals.NotPlotted as why:
        return section("Signals over time", paragraph(str(why)))
    said = "Lines are thinned so that every peak stays. A break in a line is a gap in the data."
    if result.model:
        times = [f"{r.time_s:.1f} s {axis_name(r.azimuth_deg)}" for r in result.resets]
        if more := times[MOST_RESETS:]:
            times[MOST_RESETS:] = [f"and {len(more)} more"]
        said += (
            " ▼ Resets are where the model dropped its memory because the structure's behaviour "
            f"changed: {', '.join(times) or 'none in this record'}."
        )
    return section("Signals over time", *plots, note(said), room=160)


def measurements(result: Assessment) -> Story:
    directions = panels.deciding_first(result)

    def row(name: str, read: Callable[[DirectionResult], str]) -> list[str]:
        return [name, *map(read, directions)]

    rows = [
        ["Class", *(badge(d.damage_class) for d in directions)],
        row("Peak acceleration, base", lambda d: in_g(d.peak_base_acceleration_m_s2)),
        row("Peak acceleration, top", lambda d: in_g(d.peak_top_acceleration_m_s2)),
        *(
            [f"Spectral acceleration, {period} s", *map(in_g, values)]
            for period, values in panels.spectrum(directions)
        ),
        row("Frequency before", lambda d: figure(d.frequencies.before_hz, "Hz")),
        row("Frequency during", lambda d: figure(d.frequencies.during_hz, "Hz")),
        row("Frequency after", lambda d: figure(d.frequencies.after_hz, "Hz")),
        row("High-pass filter for drift", lambda d: figure(d.high_pass_hz, "Hz")),
    ]
    isolators = [d.isolator for d in directions]
    if any(isolators):
        rows += [
            [f"Isolator {name}", *(small_length(getattr(one, field, None)) for one in isolators)]
            for name, field in _OF_AN_ISOLATOR.items()
        ]
    count = len(directions)
    story = section(
        "Shaking and frequency",
        table(["", *map(_way, directions)], rows, [2, *[1] * count], "l" + "r" * count),
        note(
            "Spectral acceleration is of the base motion, at 5 % damping. Sound structures soften "
            "while they shake, so frequency is evidence only when it stays down. A dash means that "
            "the record does not show it."
        ),
    )
    pairs = [
        [
            _way(d),
            panels.place(one),
            *map(percent, (one.peak_drift, one.floor_drift)),
            f"{one.time_s:.1f} s",
        ]
        for d in directions
        for one in reversed(d.drifts)
    ]
    if pairs:
        story += section(
            "Drift between levels",
            table(["Direction", "Levels", "Peak", "Floor", "At"], pairs, [2, 4, 1, 1, 1], "llrrr"),
            note(
                "Each is the average over the storeys between two sensors, so one storey may have "
                "drifted more. A pair that cannot be trusted sets no floor."
            ),
        )
    return story


def data_quality(result: Assessment) -> Story:
    used = [channel.name for channel in result.channels if channel.used]
    rows = [
        [channel.name, capfirst(FLAGS[flag].words), FLAGS[flag].effect]
        for channel in result.channels
        for flag in channel.flags
    ]
    story = [paragraph(f"Channels used: {', '.join(used) or 'none'}.")]
    if unused := [channel.name for channel in result.channels if not channel.used]:
        story.append(paragraph(f"Not used: {', '.join(unused)}."))
    if rows:
        story.append(table(["Channel", "Flag", "Effect"], rows, [2, 3, 4], "lll"))
    else:
        story.append(paragraph("No channel was flagged."))
    if moves := [f"{name} {by_s:+.3f} s" for name, by_s in result.clock_shifts_s.items() if by_s]:
        story.append(paragraph(f"The clocks were aligned for this result: {', '.join(moves)}."))
    return section("Data quality", *story)


def not_assessed(result: Assessment) -> Story:
    return section("Not assessed", *bullets(result.not_assessed)) if result.not_assessed else []


def _way(direction: DirectionResult) -> str:
    return capfirst(axis_name(direction.azimuth_deg))


def _estimate(estimate: DriftEstimate | None, measure: Measure = "drift") -> str:
    if estimate is None:
        return DASH
    median, low, high = (amount(v, measure) for v in (estimate.median, estimate.low, estimate.high))
    return f"{median} (90 %: {low} to {high})"
