"""What a logger sent, as runs of a structure's channels in SI. A fault costs only its channel."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domain.channel import Channel
from domain.errors import listed
from domain.hourly import SLOW_QUANTITIES
from domain.matching import RAW_QUANTITIES
from domain.structure import Structure
from domain.trace import SLOW_HZ, name_key
from domain.units import AS_WRITTEN, Unit, find_unit, parse_sensitivity, parse_unit
from ingest.blocks.faults import Fault, Refused, shown, when
from ingest.blocks.runs import LONGEST_NS, NS, Run, moment_of_ns
from ingest.tables.codes import without_codes

MAX_BYTES = 2_500_000
MAX_SAMPLES = 2_000_000
MAX_BLOCKS = 2_000  # each of at most a minute
MIN_RATE_HZ, MAX_RATE_HZ = 1e-6, 10_000.0
MOST_AHEAD_S = 120
EARLIEST_NS = 978_307_200 * NS  # 2001: clocks restart at 1970, 1980, 1999 or 2000
LARGEST_VALUE = 1e30  # past it, a logger's mark for "over range"


class TooMuch(Exception):
    """The whole push is refused."""

    def __init__(self, limit: str) -> None:
        super().__init__(f"A push takes at most {limit}; send it in shorter parts.")


class Names:
    """A structure's channels by each of their names."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self._channels = {key: c for c in structure.channels for key in c.name_keys}
        self._ignored = {name_key(name) for name in structure.ignored_channels}

    def find(self, name: str) -> Channel | None:
        """Whether or not it is in service."""
        return self._channels.get(name_key(name))

    def channel(self, name: str, moment: datetime) -> Channel:
        key = name_key(name)
        if channel := self._channels.get(key):
            if not channel.in_service(moment.date()):
                raise Refused("not_used", "was not in service on that day")
            return channel.at(moment) if channel.changes else channel
        if key in self._ignored:
            raise Refused("not_used", "is among the structure's ignored channels")
        own = listed([channel.name for channel in self.structure.channels])
        raise Refused(
            "unknown_channel",
            f"is not among the structure's channels ({own}); "
            "add it, make it an alias of one, or list it among the ignored channels",
        )


@dataclass(frozen=True)
class Sent:
    """One channel of one block, as it came."""

    name: str
    values: NDArray[Any]
    unit: str | None = None  # said of this channel
    block_unit: str | None = None  # said of them all, which a thermometer among them need not share
    is_digitised: bool = False  # a digitiser's integers
    is_whole: bool = False  # whole numbers in floating point


class Push:
    def __init__(self, names: Names, now_ns: int) -> None:
        self._names, self._now_ns = names, now_ns
        self._samples = self._blocks = 0
        self.runs: list[Run] = []
        self.refused: list[Fault] = []
        self.warnings: list[Fault] = []

    def add(self, first_ns: int, rate_hz: float | None, channels: Sequence[Sent]) -> None:
        """Channels that start together."""
        self._samples += sum(len(sent.values) for sent in channels)
        if self._samples > MAX_SAMPLES:
            raise TooMuch(f"{MAX_SAMPLES:,} samples")
        try:
            self._check_time(first_ns)
        except Refused as refusal:
            self.refused.append(refusal.of())
            return
        moment = moment_of_ns(first_ns)
        groups: dict[tuple[float, int], dict[str, tuple[Unit, Sent]]] = {}
        for sent in channels:
            try:
                channel = self._names.channel(sent.name, moment)
                times = _rate_hz(rate_hz, channel), len(sent.values)
                unit = _unit(sent, channel)
                if channel.name in groups.get(times, ()):
                    raise Refused("conflict", f"is {channel.name} again, in the same block")
            except Refused as refusal:
                self.refused.append(refusal.of(sent.name))
                continue
            groups.setdefault(times, {})[channel.name] = unit, sent
            if unit.quantity in RAW_QUANTITIES and not _converts(channel, unit):
                self.warnings.append(_no_sensitivity(channel, unit))
        for (own_rate_hz, samples), group in groups.items():
            if samples:
                self._add_run(_run(first_ns, own_rate_hz, group))

    def _add_run(self, run: Run) -> None:
        try:
            self._check_time(run.last_ns)
        except Refused as refusal:
            self.refused.append(refusal.of(run.names[0] if len(run.names) == 1 else None))
            return
        self._blocks += min(1 + (run.last_ns - run.first_ns) // LONGEST_NS, run.samples)
        if self._blocks > MAX_BLOCKS:
            raise TooMuch(f"{MAX_BLOCKS:,} blocks, counting a long one once for each minute")
        self.runs.append(run)

    def _check_time(self, ns: int) -> None:
        if ns < EARLIEST_NS:
            raise Refused(
                "clock_reset",
                "the samples are dated before 2001, so the logger's clock has been reset; "
                "set it, and upload old data as a record",
            )
        if (ahead_s := (ns - self._now_ns) // NS) >= MOST_AHEAD_S:
            raise Refused(
                "clock_ahead",
                f"the samples reach {ahead_s:,} s past the portal's time, {when(self._now_ns)}, "
                f"and {MOST_AHEAD_S} s is the most; check the logger's clock, zone and rate",
            )


def _run(first_ns: int, rate_hz: float, group: dict[str, tuple[Unit, Sent]]) -> Run:
    units = [unit for unit, _ in group.values()]
    with np.errstate(all="ignore"):
        values = np.array([sent.values for _, sent in group.values()], np.float64)
        values[np.abs(values) > LARGEST_VALUE] = np.nan
        for unit, row in zip(units, values, strict=True):
            if unit.quantity in SLOW_QUANTITIES or rate_hz <= SLOW_HZ:
                row[:] = without_codes(row)
            unit.to_si(row, row)
    return Run(first_ns, rate_hz, tuple(group), tuple(unit.quantity for unit in units), values)


def _rate_hz(given_hz: float | None, channel: Channel) -> float:
    rate_hz = channel.rate_hz if given_hz is None else given_hz
    if rate_hz is None:
        raise Refused("no_rate", "needs rate_hz, in the push or saved with the channel")
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        limits = f"{MIN_RATE_HZ:f} to {MAX_RATE_HZ:,.0f} Hz"
        raise Refused("no_rate", f"a stream's rate is from {limits}, and not {rate_hz:g}")
    return rate_hz


def _unit(sent: Sent, channel: Channel) -> Unit:
    """The sender's word wins. A unit that is saved for other files is not a digitiser's."""
    shared = find_unit(sent.block_unit) if sent.block_unit else None
    block_unit = None if shared and not _fits(shared, channel) else sent.block_unit
    if sent.is_digitised:
        spelling: str | None = "counts" if channel.sensitivity else block_unit or "counts"
    else:
        counts = "counts" if sent.is_whole and channel.sensitivity else None
        spelling = sent.unit or block_unit or channel.unit or counts
    if channel.quantity == "other":
        return find_unit(spelling or "") or AS_WRITTEN
    if not (spelling := spelling or sent.block_unit):
        raise Refused("no_unit", "needs a unit, in the push or saved with the channel")
    try:
        unit = parse_unit(spelling)
    except ValueError as error:
        raise Refused("wrong_unit", shown(str(error))) from error
    if not _fits(unit, channel):
        cause = f"measures {channel.quantity}, and {shown(spelling)} is a unit of {unit.quantity}"
        raise Refused("wrong_unit", cause)
    return unit


def _fits(unit: Unit, channel: Channel) -> bool:
    return unit.quantity == channel.quantity or unit.quantity in RAW_QUANTITIES


def _converts(channel: Channel, unit: Unit) -> bool:
    raw = parse_sensitivity(channel.sensitivity).raw if channel.sensitivity else channel.quantity
    return raw == unit.quantity


def _no_sensitivity(channel: Channel, unit: Unit) -> Fault:
    raw = "counts" if unit.quantity == "counts" else "volts"
    cause = f"is stored in {raw}, and cannot be judged until the channel has a sensitivity for them"
    return Fault(channel.name, "no_sensitivity", cause)
