"""What the name of a slow series says of it, where its file gives no unit."""

import re
from typing import Literal

from domain.trace import Quantity

Meaning = Literal["temperature", "humidity", "frequency", "other weather", "bookkeeping"]
USUAL_UNITS: dict[Meaning | Quantity | None, str] = {
    "temperature": "degC",
    "humidity": "%",
    "frequency": "Hz",
}

_STATISTIC = r"(?:avg|mean|average|min|max|smp|med|\d+)"
_PLACE = (
    r"(?:air|amb|ambient|ext|int|in|out|indoor|outdoor|inside|outside|env|deck|wall|soil|water"
    r"|surf|surface|conc|concrete|steel|top|bottom|north|south|east|west|room|dry|dew|c|f|k)"
)
_GAUGE = r"strain|crack|tilt|disp|incl|defl|settle|joint|width|stress|load|force|freq|micro|sg\b"
_PATTERNS: dict[Meaning, str] = {
    "bookkeeping": (
        r"\b(?:labels?|class|truth|scenario|anomaly|anomalous|outlier|flags?|status|quality|qc|checksum"
        r"|batt\w*|vbat\w*|supply|rssi|snr|uptime)\b"
        r"|^(?:is |damage )?(?:damaged?|healthy|state|condition|target|alarm|event|case|phase|id"
        r"|index|no|record|row|sample|seq|counter|year|month|week|day|doy|hour|minute)$"
    ),
    "humidity": rf"umid|\b(?:rh{_PLACE}?|hum|relhum|hygro\w*)\b|feuchte|humedad|湿度|습도",
    "temperature": (
        r"\btemp(?:s|era\w*|ér\w*|c|f)?\b|\b(?:air|[pw]|tc)temp\b|\btherm(?:o\w*|istor)?\b|温度|気温|온도"
        rf"|\b(?:tc|tmp|rtd|pt 100|degc|celsius)\b|^(?:t ?{_PLACE}|{_PLACE} ?t)(?: \w+)*$"
        rf"|^t(?: ?{_STATISTIC})*$|^t 2 m$|temperatu"
    ),
    "other weather": (
        r"\b(?:wind(?:speed|dir\w*)?|ws|wd|gusts?|rain\w*|precip\w*|solar|radiation|irradiance"
        r"|snow|baro\w*)\b"
    ),
    "frequency": r"\b(?:\w*freq\w*|hz)\b|^(?:f|fn|mode) \d+$",
}


def names_a_gauge(name: str) -> bool:
    return bool(re.search(_GAUGE, _words(name)))


def meaning_of(name: str) -> Meaning | None:
    words = _words(name)
    found = next((m for m, pattern in _PATTERNS.items() if re.search(pattern, words)), None)
    # "Temp-compensated strain" is a strain, and "crack 1 temp" a temperature.
    is_named = re.search(r"\b(?:temp\w*|therm\w*|humid\w*|rh)\b(?! (?:comp|corr))", words)
    if found in ("temperature", "humidity") and names_a_gauge(name) and not is_named:
        return None
    return found


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced))
