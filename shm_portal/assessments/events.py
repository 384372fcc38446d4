"""One earthquake is one event, however many records of it a structure has."""

from datetime import timedelta
from math import isclose
from uuid import UUID, uuid4

import domain.assessment
from domain.state import Outcome
from domain.windows import Kind
from shm_portal.assessments.models import Assessment
from shm_portal.records.models import Window

ALIKE = 0.01  # two formats round the same samples differently


def event_of(window: Window, result: domain.assessment.Assessment) -> UUID:
    """That of another record's window with the same time or, if undated, the same motion."""
    others = (
        Assessment.objects.filter(
            window__record__structure=window.record.structure_id,
            window__record__drill=window.record.drill_id,
            window__kind=Kind.EARTHQUAKE,
            superseded=False,
        )
        .exclude(window__record=window.record)
        .select_related("window")
        .order_by("created_at")
    )
    if window.start:
        reach = timedelta(days=1)
        near = others.filter(window__start__range=(window.start - reach, window.start + reach))
        for other in near.defer("result", "description"):
            shorter_s = min(window.duration_s, other.window.duration_s)
            if _shared_s(window, other.window) > shorter_s / 2:
                return other.window.event
        others = others.filter(window__start=None)
    shaking_m_s2 = Outcome.of(result).shaking_m_s2
    as_strong = (shaking_m_s2 * (1 - ALIKE), shaking_m_s2 * (1 + ALIKE))
    for other in others.filter(shaking_m_s2__gt=0, shaking_m_s2__range=as_strong):
        if _same_motion(result, other.outcome()):
            return other.window.event
    # A corrected time may have parted it from the others; alone, it keeps its id.
    was_shared = (
        window.pk and Window.objects.filter(event=window.event).exclude(pk=window.pk).exists()
    )
    return uuid4() if was_shared else window.event


def _shared_s(first: Window, second: Window) -> float:
    assert first.start and second.start
    apart_s = (second.start - first.start).total_seconds()
    return min(first.duration_s, apart_s + second.duration_s) - max(apart_s, 0)


def _same_motion(*results: domain.assessment.Assessment) -> bool:
    """Two earthquakes may share a peak by chance, but not every peak and their spectra."""
    first, second = (
        [
            size or 0.0
            for axis in result.directions
            for size in (
                axis.peak_drift,
                axis.peak_base_acceleration_m_s2,
                axis.peak_top_acceleration_m_s2,
                *axis.spectral_acceleration_m_s2.values(),
            )
        ]
        for result in results
    )
    return len(first) == len(second) and all(
        isclose(a, b, rel_tol=ALIKE) for a, b in zip(first, second, strict=True)
    )
