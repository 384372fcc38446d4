"""Time zones as files and users name them."""

import re
from datetime import timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

# Abbreviations with more than one meaning (CST, IST, BST) are left out.
_OFFSETS_H = {
    **{"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"AKST": -9, "AKDT": -8, "HST": -10, "JST": 9, "KST": 9, "NZST": 12, "NZDT": 13},
}
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])([01]?\d)(?::?([0-5]\d))?")


def fixed_zone(name: str) -> timezone | None:
    """A zone such as UTC, PDT, +09:00 or GMT-7."""
    name = name.strip().upper()
    if name in _OFFSETS_H:
        return timezone(timedelta(hours=_OFFSETS_H[name]))
    if match := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    return None


def find_zone(name: str) -> tzinfo | None:
    """A fixed zone or an IANA one. CET and EET are both, and keep their summer time here."""
    key = name.strip().casefold()
    if ("/" in key or key in ("cet", "eet")) or not (zone := fixed_zone(name)):
        return ZoneInfo(_iana_names()[key]) if key in _iana_names() else None
    return zone


@cache
def _iana_names() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones()}
