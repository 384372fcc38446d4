"""Warnings that stand beside a structure's class, and explain its place in the order."""

from typing import NamedTuple


class Mark(NamedTuple):
    words: str
    tone: str = ""


_BY_FIELD = {
    "signal_lost": Mark("Signal lost", "alarm"),
    "reopened": Mark("Shaken since inspection", "alarm"),
    "softened": Mark("Frequency stays down", "alarm"),
    "changed": Mark("Changed", "caution"),
    "unrecorded": Mark("Shaking not recorded", "caution"),
    "overdue": Mark("Overdue", "caution"),
    "doubtful": Mark("Doubtful data", "caution"),
    "stuck": Mark("Record not assessed", "caution"),
    "pending": Mark("Assessing"),
}


def marks_of(standing: object) -> list[Mark]:
    """Of a row that has the fields of a stored state."""
    return [mark for field, mark in _BY_FIELD.items() if getattr(standing, field)]
