"""Default drift thresholds for each structural system, and limits of the other measures.

Building figures are the median drifts of FEMA's Hazus Earthquake Model (slight, moderate,
extensive, complete), as tabulated by storey in the NHERI SimCenter Damage and Loss Model
Library 3.2. A timber hall's strain, residual and frequency limits were published for one hall.
The rest are the portal's own defaults.
"""

from domain.damage import Measure, Thresholds

BUILDING_SYSTEMS = {
    "W1": "Light wood frame",
    "W2": "Commercial wood frame",
    "S1": "Steel moment frame",
    "S2": "Steel braced frame",
    "S3": "Light steel frame",
    "S4": "Steel frame with concrete walls",
    "S5": "Steel frame with masonry infill",
    "C1": "Concrete moment frame",
    "C2": "Concrete shear walls",
    "C3": "Concrete frame with masonry infill",
    "PC1": "Precast tilt-up walls",
    "PC2": "Precast frame with concrete walls",
    "RM1": "Reinforced masonry, flexible floors",
    "RM2": "Reinforced masonry, precast floors",
    "URM": "Unreinforced masonry",
    "MH": "Mobile home",
}
BRIDGE_SYSTEMS = {"conventional": "Conventional design", "seismic": "Seismic design"}

_HAZUS_BY_GROUP = {
    "W1 W2": {
        "high": (0.004, 0.012, 0.04, 0.1),
        "moderate": (0.004, 0.0099, 0.0306, 0.075),
        "low": (0.004, 0.0099, 0.0306, 0.075),
        "pre": (0.0032, 0.0079, 0.0245, 0.06),
    },
    "S1": {
        "high": (0.006, 0.012, 0.03, 0.08),
        "moderate": (0.006, 0.0104, 0.0235, 0.06),
        "low": (0.006, 0.0096, 0.0203, 0.05),
        "pre": (0.0048, 0.0076, 0.0162, 0.04),
    },
    "S2 C1": {
        "high": (0.005, 0.01, 0.03, 0.08),
        "moderate": (0.005, 0.0087, 0.0233, 0.06),
        "low": (0.005, 0.008, 0.02, 0.05),
        "pre": (0.004, 0.0064, 0.016, 0.04),
    },
    "S3 PC1": {
        "high": (0.004, 0.008, 0.024, 0.07),
        "moderate": (0.004, 0.007, 0.0187, 0.0525),
        "low": (0.004, 0.0064, 0.0161, 0.0438),
        "pre": (0.0032, 0.0051, 0.0128, 0.035),
    },
    "S4 PC2 RM1 RM2": {
        "high": (0.004, 0.008, 0.024, 0.07),
        "moderate": (0.004, 0.0069, 0.0187, 0.0525),
        "low": (0.004, 0.0064, 0.0161, 0.0438),
        "pre": (0.0032, 0.0051, 0.0128, 0.035),
    },
    "S5 C3 URM": {
        "low": (0.003, 0.006, 0.015, 0.035),
        "pre": (0.0024, 0.0048, 0.012, 0.028),
    },
    "C2": {
        "high": (0.004, 0.01, 0.03, 0.08),
        "moderate": (0.004, 0.0084, 0.0232, 0.06),
        "low": (0.004, 0.0076, 0.0197, 0.05),
        "pre": (0.0032, 0.0061, 0.0158, 0.04),
    },
    "MH": {
        "high": (0.004, 0.008, 0.024, 0.07),
        "moderate": (0.004, 0.008, 0.024, 0.07),
        "low": (0.004, 0.008, 0.024, 0.07),
        "pre": (0.0032, 0.0064, 0.0192, 0.056),
    },
}

BUILDING_THRESHOLDS = {
    system: {
        level: Thresholds(minor=row[0], moderate=row[1], severe=row[2], complete=row[3])
        for level, row in levels.items()
    }
    for group, levels in _HAZUS_BY_GROUP.items()
    for system in group.split()
}
BRIDGE_THRESHOLDS = {
    "conventional": Thresholds(minor=0.005, moderate=0.01, severe=0.02, complete=0.05),
    "seismic": Thresholds(minor=0.01, moderate=0.025, severe=0.05, complete=0.075),
}
# Shares of an isolator's displacement capacity at which minor, moderate and severe begin.
ISOLATOR_LIMITS = (0.7, 0.85, 1.0)

HALL_THRESHOLDS = Thresholds(minor=1 / 120, moderate=1 / 60, severe=1 / 30, complete=1 / 15)
HALL_LIMITS: dict[Measure, tuple[float, float, float]] = {
    "strain": (0.3, 0.6, 0.9),
    "residual": (0.0005, 0.002, 0.006),
    "frequency": (0.02, 0.05, 0.12),
}
# Steel and reinforcement are ductile: damage begins at yield, and rises as the Hazus drifts do.
STRAIN_LIMITS = (1.0, 2.0, 5.0)
# Shares of the height spanned, after the first three residual-drift states of FEMA P-58.
RESIDUAL_DRIFT_LIMITS = (0.002, 0.005, 0.01)


def default_thresholds(kind: str, system: str | None, code_level: str | None) -> Thresholds:
    """Raises ValueError, naming the choices, when the tables have no such entry."""
    if kind == "bridge":
        if system not in BRIDGE_THRESHOLDS:
            raise ValueError(f"a bridge's system must be {' or '.join(BRIDGE_SYSTEMS)}")
        return BRIDGE_THRESHOLDS[system]
    if kind == "timber-hall" and (system is None or system in BUILDING_THRESHOLDS):
        return HALL_THRESHOLDS
    if system not in BUILDING_THRESHOLDS:
        raise ValueError(f"system must be one of {', '.join(BUILDING_SYSTEMS)}")
    levels = BUILDING_THRESHOLDS[system]
    if code_level not in levels:
        raise ValueError(f"code_level for {system} must be one of {', '.join(levels)}")
    return levels[code_level]
