"""A lasting change of frequency in words, the same on the page, on paper and in a state."""

from typing import NamedTuple

from domain.lasting import CONFIDENCE, FrequencyChange, LastingChange
from shm_portal.display.quantities import DASH
from shm_portal.display.times import in_zone

_INTERVAL = f"{100 * CONFIDENCE:g}\N{NO-BREAK SPACE}% interval"
_HEADINGS = ("Before", "Change", _INTERVAL, "Uncorrected", "Days before, after")


class Row(NamedTuple):
    name: str
    finding: str
    notes: tuple[str, ...]
    figures: dict[str, str]  # by heading
    matters: bool


class Shown(NamedTuple):
    answer: str
    matters: bool
    rows: list[Row]
    method: str
    title: str = "Lasting change of frequency"
    headings: tuple[str, ...] = _HEADINGS


def shown(change: LastingChange, zone_name: str) -> Shown:
    until = max((one.until for one in change.frequencies if one.until), default=None)
    method = (
        f"The latest days of the month after {_shaking(change, zone_name)}, against the days "
        "before, less what temperature and humidity explain."
    )
    method += f" Readings to {in_zone(until, zone_name):%Y-%m-%d}." if until else ""
    method += (
        f" A lasting drop of {_share(change.limit)} rules out “no damage” until the "
        "structure is inspected or repaired. It never lowers a class."
    )
    rows = [_row(one) for one in change.frequencies]
    return Shown(reason(change, zone_name) or _answer(change), bool(change.deciding), rows, method)


def reason(change: LastingChange, zone_name: str) -> str:
    """Why it rules out `none`; empty if it does not."""
    if not (one := change.deciding):
        return ""
    since = f"since {_shaking(change, zone_name)}"
    if one.change is None or one.low is None or one.high is None:
        return " ".join([f"The mode {one.name} has not been found {since}.", *one.notes])
    has = "has" if one.high < 0 else "may have"
    earlier = f" Earlier earthquakes had left {_share(one.earlier, '+')}." if one.earlier else ""
    return (
        f"The frequency {one.name} {has} stayed down {since}: {_share(one.change, '+')} after "
        f"allowing for the weather ({_INTERVAL} {_share(one.low, '+')} to "
        f"{_share(one.high, '+')}), where the limit is {_share(change.limit)}.{earlier}"
    )


def _answer(change: LastingChange) -> str:
    findings = {one.finding for one in change.frequencies}
    if "stays_down" in findings:
        return f"A frequency stays down, by less than the limit of {_share(change.limit)}."
    clear = findings & {"unchanged", "recovered", "stays_up"}
    if findings == clear:
        return "No frequency is shown to stay down."
    if clear:
        return "No drop is shown, but some frequencies could not be judged."
    return "The readings cannot yet say whether a frequency stays down."


def _row(one: FrequencyChange) -> Row:
    figures = (
        DASH if one.before_hz is None else f"{one.before_hz:.3f}\N{NO-BREAK SPACE}Hz",
        _share(one.change, "+"),
        DASH if one.low is None else f"{_share(one.low, '+')} to {_share(one.high, '+')}",
        _share(one.uncorrected, "+"),
        f"{one.days_before}, {one.days_after}",
    )
    return Row(
        one.name, one.words, one.notes, dict(zip(_HEADINGS, figures, strict=True)), one.matters
    )


def _shaking(change: LastingChange, zone_name: str) -> str:
    first, last = (in_zone(at, zone_name).date() for at in (change.first_shock, change.last_shock))
    return f"the earthquake of {first}" if first == last else f"the shocks of {first} to {last}"


def _share(share: float | None, sign: str = "") -> str:
    if share is None:
        return DASH
    figure = f"{100 * share:+z.1f}" if sign else f"{100 * share:.3g}"
    return f"{figure}\N{NO-BREAK SPACE}%".replace("-", "−")
