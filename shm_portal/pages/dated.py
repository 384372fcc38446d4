"""A channel's dated settings in words."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from domain.channel import Change, Channel
from shm_portal.display import units
from shm_portal.display.quantities import bearing, length

DATED = {
    "height_m": "height",
    "azimuth_deg": "azimuth",
    "line": "line",
    "unit": "unit",
    "rate_hz": "sample rate",
    "sensitivity": "sensitivity",
    "gain": "gain",
    "offset": "offset",
    "polarity": "polarity",
}


def setting_words(name: str, value: Any) -> str:
    if value is None:
        return "not set"
    if name == "polarity":
        return "normal" if value == 1 else "reversed"
    if name == "azimuth_deg":
        return bearing(value)
    if name == "height_m":
        return length(value)
    words = value if isinstance(value, str) else f"{value:.10g}"
    return f"{words}\N{NO-BREAK SPACE}Hz" if name == "rate_hz" else words


def settings_words(settings: Channel | Change) -> str:
    """Those that are set."""
    values = {name: getattr(settings, name) for name in DATED}
    return ", ".join(
        f"{DATED[name]} {setting_words(name, value)}"
        for name, value in values.items()
        if value is not None
    )


def toml_remarks(channels: Sequence[Channel], now: datetime) -> str:
    """Comments for a description's file, in which a channel's own settings are its first ones."""
    with units.shown_in(units.System.SI):  # as the file is
        lines = [f"{c.name}: {settings_words(c.at(now))}" for c in channels if c.changes]
    if not lines:
        return ""
    heading = f"A channel's own settings hold until its first change. On {now:%Y-%m-%d} they are:"
    text = "".join(f"# {line}\n" for line in (heading, *lines))
    return text.replace("\x7f", "") + "\n"  # the one control that a name may hold and TOML may not
