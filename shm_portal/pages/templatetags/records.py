"""What the templates of a record use."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, cast

from django import template
from django.core.paginator import Paginator
from django.utils.html import format_html

from domain.channel import Channel
from domain.errors import listed
from domain.hourly import SLOW_QUANTITIES
from domain.trace import STANDARD_GRAVITY_M_S2, Header, Quantity
from domain.windows import KIND_WORDS, Kind
from shm_portal.assessments import history
from shm_portal.display import quantities, slow, units
from shm_portal.modal.models import Identification
from shm_portal.records.models import Record, StoredTrace
from shm_portal.records.readings import effect_on
from shm_portal.structures.models import Structure
from shm_portal.triage import events

register = template.Library()
register.filter(effect_on)

ENTRIES_PER_PAGE = 25
PLOT_HEIGHT = 40


@register.filter
def first_identification(record: Record) -> Identification | None:
    found = record.identifications.filter(record__withdrawn_at=None)
    return found.only("record").order_by("offset_s").first()


@register.filter
def small_plot(preview: Sequence[Sequence[float] | None]) -> str:
    """One stroke from each span's least to its greatest value, and none in a gap."""
    spans = [(at, *span) for at, span in enumerate(preview) if span]
    if not spans:
        return format_html('<span class="note">{}</span>', "No samples")
    top, bottom = max(span[2] for span in spans), min(span[1] for span in spans)

    def y(value: float) -> int:
        share = (top / 2 - value / 2) / (top / 2 - bottom / 2) if top / 2 > bottom / 2 else 0.5
        return round(share * (PLOT_HEIGHT - 1))

    return format_html(
        '<svg class="small-plot" viewBox="-.5 0 {} {}" preserveAspectRatio="none" '
        'aria-hidden="true"><path d="{}"/></svg>',
        len(preview),
        PLOT_HEIGHT,
        "".join(f"M{at} {y(high)}V{y(low) + 1}" for at, low, high in spans),
    )


@register.filter
def peak(row: StoredTrace, is_slow: bool = False) -> str:
    if row.peak is None:
        return quantities.DASH
    if row.quantity == "acceleration":
        return f"{row.peak / STANDARD_GRAVITY_M_S2:.3g}\N{NO-BREAK SPACE}g"
    if is_slow and row.quantity in SLOW_QUANTITIES:
        return slow.amount(row.peak, cast(Quantity, row.quantity), digits=4)
    unit = units.of_samples(row.unit)
    return f"{unit.from_m(row.peak):.4g}\N{NO-BREAK SPACE}{unit.symbol}".strip()


@register.filter
def header_words(header: Header) -> str:
    azimuth = "" if header.azimuth_deg is None else quantities.bearing(header.azimuth_deg)
    direction = "up" if header.vertical else azimuth or header.direction
    return " · ".join(filter(None, (header.place, direction, header.logger, header.sensitivity)))


@register.filter
def placing(channel: Channel) -> str:
    azimuth = "" if channel.azimuth_deg is None else quantities.bearing(channel.azimuth_deg)
    direction = "vertical" if channel.vertical else azimuth or channel.quantity
    parts = (f"At {quantities.length(channel.height_m)}", direction, channel.role, channel.line)
    return ", ".join(filter(None, parts)) + "."


@register.filter
def kind_words(kind: str) -> str:
    return KIND_WORDS[Kind(kind)]


@register.filter
def file_names(record: Record) -> str:
    return listed([file.name for file in record.files.all()], most=2)


@register.filter
def holds(record: Record) -> str:
    """What a record with no earthquake holds, as "ambient vibration, a knock"."""
    kinds = (Kind(window.kind) for window in record.windows.all() if not window.superseded)
    return ", ".join(KIND_WORDS[kind] for kind in dict.fromkeys(kinds))


@register.simple_tag
def history_page(structure: Structure, number: str | None) -> dict[str, Any]:
    """Earthquakes and the records that hold none, by their own time."""
    others = events.without_earthquake(structure)
    timed = [*events.latest_first(structure), *others.values_list("pk", "at")]
    ids = [pk for pk, _ in sorted(timed, key=lambda pair: (pair[1], pair[0]), reverse=True)]
    page = Paginator(ids, ENTRIES_PER_PAGE).get_page(number)
    quakes = events.load(list(page))
    records = history.with_current(others.filter(pk__in=list(page))).in_bulk()
    entries = [(quakes.get(pk), records.get(pk)) for pk in page if pk in quakes or pk in records]
    return {"page": page, "entries": entries}


@register.filter
def clock_moves(shifts_s: Mapping[str, float]) -> list[tuple[str, str]]:
    """(channels, how far they move), with those that move alike together."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, shift_s in shifts_s.items():
        if shift_s:
            names[_move(shift_s)].append(name)
    return [(listed(channels, most=40), move) for move, channels in names.items()]


def _move(shift_s: float) -> str:
    minutes, seconds = divmod(round(abs(shift_s), 2), 60)
    hours, minutes = divmod(minutes, 60)
    parts = ((hours, "h"), (minutes, "min"), (round(seconds, 2), "s"))
    size = " ".join(f"{count:.10g}\N{NO-BREAK SPACE}{unit}" for count, unit in parts if count)
    return f"{size or 'under 0.01 s'} {'later' if shift_s > 0 else 'earlier'}"
