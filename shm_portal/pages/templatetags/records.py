"""What the templates of a record use."""

from collections import defaultdict
from collections.abc import Mapping

from django import template

from domain.errors import listed

register = template.Library()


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
