"""What the templates of signals and their limits use."""

from django import template

from domain.windows import Kind
from ingest import limits
from shm_portal.display import quantities, units
from shm_portal.pages import signal_plots
from shm_portal.records.models import StoredTrace, Window

register = template.Library()
register.filter("limit_size", limits.size)
register.filter(signal_plots.sampling)


@register.filter
def recorded_peak(row: StoredTrace) -> str:
    unit = units.of_samples(row.unit)
    return quantities.figure(None if row.peak is None else unit.from_m(row.peak), unit.symbol)


@register.filter
def window_tone(window: Window) -> str:
    return signal_plots.KIND_TONES[Kind(window.kind)]


@register.filter
def range_query(window: Window) -> str:
    return f"?from={window.offset_s:.6f}&to={window.end_s:.6f}"
