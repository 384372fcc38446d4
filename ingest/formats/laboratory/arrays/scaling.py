"""Scale attributes: those with one meaning are applied, and any other is never ignored."""

from dataclasses import replace

import numpy as np

from domain.errors import InputError
from domain.units import find_unit
from ingest.formats.laboratory.facts import Facts
from ingest.reading import Reading
from ingest.tables.codes import without_codes

_FACTORS = {"scale", "scales", "scaling", "gain", "gains", "multiplier", "slope", "lsb", "sf"}
_FACTORS |= {"conversion", "channelconversion", "calibration", "calib", "cal"}
_FACTORS |= {f"{word}factor{plural}" for word in _FACTORS for plural in ("", "s")}
_OFFSETS = {"offset", "offsets", "addoffset", "intercept", "bias"}
_SENSITIVITIES = {"sensitivity", "sensitivities"}
_PACKING = ("scale_factor", "add_offset")
_MISSING = ("fillvalue", "missingvalue", "nodata")
KEYS = frozenset({*_FACTORS, *_OFFSETS, *_SENSITIVITIES})


def scaled(reading: Reading, facts: Facts, attributes: set[str]) -> Reading:
    """Only netCDF's scale_factor and add_offset, on the array itself, say how they apply."""
    values, own = reading.values, replace(facts, scopes=facts.scopes[:1])
    packing = {name: own.first(name.replace("_", "")) for name in _PACKING if name in attributes}
    if not all(isinstance(value, np.number) for value in packing.values()):
        packing = {}
    is_raw = values.dtype.kind in "iu" and not packing
    known = find_unit(reading.unit or "")
    # A sensor's sensitivity beside real numbers only tells how they were made.
    doubts = _doubts(facts, KEYS if is_raw else KEYS - _SENSITIVITIES, set(packing))
    if known and known.quantity == "voltage" and not is_raw:
        doubts = [doubt for doubt in doubts if "gain" not in doubt.casefold()]
    if doubts and is_raw and (not reading.unit or (known and known.quantity == "counts")):
        reading = replace(reading, unit="counts")
    elif doubts:
        raise InputError(
            reading.source,
            f"gives {reading.name} {' and '.join(doubts[:3])}, which may or may not have been "
            "applied; save the scaled values without it, or as integers in counts",
        )

    codes = [code for name in _MISSING if isinstance(code := own.first(name), np.number)]
    if codes and (is_missing := np.isin(values, codes)).any():
        values = np.where(is_missing, np.nan, values.astype(np.float64))
    values = without_codes(values)
    if packing:
        values = np.multiply(values, packing.get("scale_factor", 1.0), dtype=np.float64)
        values += packing.get("add_offset", 0.0)
    return replace(reading, values=values, is_counts=is_raw)


def _doubts(facts: Facts, keys: frozenset[str], applied: set[str]) -> list[str]:
    doubts = []
    for depth, known in enumerate(facts.scopes):
        for name in sorted(known.keys() & keys):
            fact = known[name]
            if depth == 0 and fact.name in applied:
                continue
            value = facts.value(fact)
            # A list that fits no column may still be meant for them.
            for each in fact.value if value is None else [value]:
                number = _number(each) if isinstance(each, str) else each
                if isinstance(number, float | np.number) and number != (name not in _OFFSETS):
                    doubts.append(f"{fact.name} = {number:g}")
                    break
    return doubts


def _number(text: str) -> float | None:
    try:
        return float(text.partition(" ")[0])
    except ValueError:
        return None
