"""A structure's likely first period, before any record has shown it."""

from domain.structure import Structure

# T = coefficient × height_m ** exponent, the form of ASCE 7's approximate period.
_STEEL_FRAME, _CONCRETE_FRAME, _OTHER = (0.0724, 0.8), (0.0466, 0.9), (0.0488, 0.75)
_BY_SYSTEM = {"S1": _STEEL_FRAME, "S3": _STEEL_FRAME, "C1": _CONCRETE_FRAME, "S2": (0.0731, 0.75)}
# The portal's own rules: on a bridge's column, and through the one published hall.
_BY_KIND = {"bridge": (0.1, 0.85), "timber-hall": (0.094, 0.75)}


def formula_period_s(kind: str, system: str | None, height_m: float) -> float:
    coefficient, exponent = _BY_KIND.get(kind) or _BY_SYSTEM.get(system or "", _OTHER)
    return float(coefficient * height_m**exponent)


def expected_period_s(structure: Structure, azimuth_deg: float) -> float:
    if structure.frequencies_hz:
        return 1 / min(structure.frequencies_hz)
    system, _ = structure.system_along(azimuth_deg)
    return formula_period_s(structure.kind, system, structure.height_m)
