"""What a record takes from an upload of the same bytes. A retry must not change its verdict."""

from collections.abc import Sequence
from typing import Any

from domain.errors import InputError
from domain.matching import candidates
from domain.trace import name_key
from domain.units import find_unit
from ingest.names import file_names
from shm_portal.assessments import history
from shm_portal.records import samples
from shm_portal.records.models import Record, RecordFile
from shm_portal.triage.queries import STUCK

_WORDS = {"unit": "unit", "rate_hz": "rate", "timezone": "time zone", "date_order": "date order"}


class AlreadyRead(InputError):
    def __init__(self, record: Record, differences: str) -> None:
        cause = f"these files were assessed before with {differences}, and that verdict stands"
        super().__init__(f"record {record.pk}", cause)
        self.record = record


def hints_to_take(record: Record, supplied: dict[str, Any]) -> dict[str, Any]:
    """All of them until it has a verdict. After that, one that differs raises AlreadyRead."""
    if not history.current(record):
        return supplied
    differences = [
        f"the {_WORDS[name]} {used}, not {supplied[name]}"
        for name, values in _in_force(record).items()
        for used in values
        if name in supplied and _meaning(name, used) != _meaning(name, supplied[name])
    ]
    if differences:
        raise AlreadyRead(record, " and ".join(differences[:4]))
    if record.status in STUCK:
        return supplied
    return {name: value for name, value in supplied.items() if name not in _WORDS}


def has_corrected_names(record: Record, resent: Sequence[RecordFile]) -> bool:
    """One-channel files are matched by name, so a stray "roof (1).smc" must not undo a verdict."""
    kept = list(record.files.all())
    if {(f.name, f.sha256) for f in kept} == {(f.name, f.sha256) for f in resent}:
        return False
    channels = {key: c.name for c in record.structure.describe().channels for key in c.name_keys}

    def named_channels(files: Sequence[RecordFile]) -> int:
        keys = {name_key(name) for file in files for name in file_names(file.name)}
        return len({channels[key] for key in keys & channels.keys()})

    needed = named_channels(kept) or (0 if record.status in STUCK else 1)
    return named_channels(resent) >= needed


def _in_force(record: Record) -> dict[str, list[Any]]:
    """The settings that may have stood in for the files' own word."""
    description = record.structure.describe()
    found = candidates(description.channels, list(samples.current(record).defer("preview")))
    pairs = [(c, found[c.name][0]) for c in description.channels if c.name in found]
    unit, rate_hz = record.hints.get("unit"), record.hints.get("rate_hz")
    units = {t.source_unit for c, t in pairs if t.source_unit in (unit, c.unit)}
    if unit in units:  # the others' saved units were not the hint's business
        units = {unit}
    settings: dict[str, set[Any]] = {
        "unit": units,
        "rate_hz": {t.rate_hz for c, t in pairs if t.rate_hz == (rate_hz or c.rate_hz)},
        "timezone": {record.hints.get("timezone", description.timezone)},
        "date_order": {record.hints.get("date_order", description.date_order)},
    }
    return {name: sorted(filter(None, values)) for name, values in settings.items()}


def _meaning(name: str, value: Any) -> Any:
    return find_unit(value) if name == "unit" else value
