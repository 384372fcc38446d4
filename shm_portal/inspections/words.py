"""What the parts of a finding are called, on a page, in a report and in the history."""

from domain.inspection import Areas, Placard, Rating

PLACARDS: dict[str, str] = {
    Placard.INSPECTED: "Inspected",
    Placard.RESTRICTED: "Restricted use",
    Placard.UNSAFE: "Unsafe",
}
AREAS: dict[str, str] = {Areas.EXTERIOR: "Exterior only", Areas.BOTH: "Exterior and interior"}
RATINGS: dict[str, str] = {
    Rating.SLIGHT: "Minor or none",
    Rating.MODERATE: "Moderate",
    Rating.SEVERE: "Severe",
}
CONDITIONS = {
    "collapse": "Collapse, whole or partial, or off its foundation or bearings",
    "leaning": "Leaning structure or storey",
    "structural_damage": "Racked walls or other structural damage",
    "falling_hazard": "Falling hazard, such as a chimney or parapet",
    "ground_movement": "Ground or slope moved or cracked",
    "other_hazard": "Another hazard (say which in the notes)",
}
LAPSES = {
    "undecided": "Class not found",
    "shaken": "Shaken since",
    "worse": "Worse since",
    "softened": "Frequency stays down",
    "repaired": "Repaired since",
    "unconfirmed": "Later data in doubt",
}
