"""What an inspector reports, on the lines of ATC-20's rapid evaluation, and when it adds up."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field

from domain.damage import GRADES, DamageClass, Value
from domain.errors import InputError

NOTE_CHARACTERS = 5000
RESTRICTION_CHARACTERS = 600  # they must fit on the placard


class Placard(StrEnum):
    """From the mildest to the strictest."""

    INSPECTED = "inspected"
    RESTRICTED = "restricted"
    UNSAFE = "unsafe"

    @property
    def strictness(self) -> int:
        return list(Placard).index(self)


class Areas(StrEnum):
    EXTERIOR = "exterior"
    BOTH = "exterior-and-interior"


class Rating(StrEnum):
    SLIGHT = "minor-or-none"
    MODERATE = "moderate"
    SEVERE = "severe"


class FindingError(InputError):
    """Faults by field."""

    def __init__(self, faults: dict[str, str]) -> None:
        super().__init__(", ".join(faults), "; ".join(faults.values()))
        self.faults = faults


def _plausible(moment: datetime) -> datetime:
    if not 1900 <= moment.year <= 2999:
        raise ValueError("the time must be between the years 1900 and 2999")
    return moment.astimezone(UTC)


def _plain_lines(text: object) -> object:
    return text.replace("\r\n", "\n") if isinstance(text, str) else text


_PRINTABLE = r"^[^\x00-\x08\x0b\x0c\x0e-\x1f]*$"
Moment = Annotated[AwareDatetime, AfterValidator(_plausible)]
Note = Annotated[
    str, Field(max_length=NOTE_CHARACTERS, pattern=_PRINTABLE), BeforeValidator(_plain_lines)
]
Restrictions = Annotated[
    str, Field(max_length=RESTRICTION_CHARACTERS, pattern=_PRINTABLE), BeforeValidator(_plain_lines)
]
Grade = Literal["none", "minor", "moderate", "severe"]


class Conditions(Value):
    """Null is not rated, which is not the same as none."""

    collapse: Rating | None = None
    leaning: Rating | None = None
    structural_damage: Rating | None = None
    falling_hazard: Rating | None = None
    ground_movement: Rating | None = None
    other_hazard: Rating | None = None

    @property
    def ratings(self) -> set[Rating | None]:
        return {rating for _, rating in self}

    @property
    def of_the_structure(self) -> set[Rating | None]:
        return {self.collapse, self.leaning, self.structural_damage}


class Finding(Value):
    """A draft may lack any part. `faults` says why it could not be signed."""

    seen_at: Moment | None = Field(
        default=None, description="When the walk began. Shaking after it reopens the inspection."
    )
    areas: Areas | None = None
    conditions: Conditions = Conditions()
    damage_class: DamageClass | None = Field(
        default=None, description="`unknown` if the inspector could not tell."
    )
    placard: Placard | None = None
    restrictions: Restrictions = Field(default="", description="As written on the placard.")
    needs_barricades: bool = False
    needs_detailed_evaluation: bool = False
    repairs_needed: Note = ""
    notes: Note = ""

    def faults(self) -> dict[str, str]:
        return dict(self._faults())

    def _faults(self) -> Iterator[tuple[str, str]]:
        for name, lack in _NEEDED.items():
            if getattr(self, name) is None:
                yield name, lack
        found, own = self.damage_class, self.conditions.of_the_structure
        if found == DamageClass.NONE and Rating.MODERATE in own:
            yield "damage_class", "the class cannot be none where the structure is rated as damaged"
        if found in GRADES[:2] and Rating.SEVERE in own:
            yield "damage_class", f"the class cannot be {found} where the damage is rated severe"
        if self.placard == Placard.INSPECTED:
            yield from self._faults_of_green()
        if self.placard == Placard.RESTRICTED and not self.restrictions:
            yield "restrictions", "say how entry and use are restricted"
        has_hazard = self.conditions.ratings & {Rating.MODERATE, Rating.SEVERE}
        is_unexplained = found == DamageClass.NONE and not (has_hazard or self.notes)
        if self.placard == Placard.UNSAFE and is_unexplained:
            yield "notes", "say why it is unsafe though undamaged"

    def _faults_of_green(self) -> Iterator[tuple[str, str]]:
        ratings = self.conditions.ratings
        if self.damage_class == DamageClass.SEVERE or Rating.SEVERE in ratings:
            yield "placard", "a green placard cannot go with severe damage or a severe hazard"
        elif self.damage_class == DamageClass.UNKNOWN:
            yield "placard", "a green placard cannot go on a structure whose damage is not known"
        elif self.restrictions:
            yield "restrictions", "a green placard has none; clear them or post restricted use"
        elif not self.notes and "moderate" in (self.damage_class, *ratings):
            yield "notes", "say why moderate damage or a moderate hazard needs no restriction"


_NEEDED = {
    "seen_at": "say when the structure was seen",
    "areas": "say which areas were inspected",
    "damage_class": "choose the class that was found",
    "placard": "choose a placard",
}


class RepairReport(Value):
    repaired_at: Moment = Field(description="When it was finished. Later shaking still counts.")
    description: Annotated[Note, Field(min_length=1)]
    damage_class: Grade = Field(description="The damage that is left.")


class Sighting(NamedTuple):
    seen_at: datetime
    severity: int


def counting_times(signed: Sequence[Sighting], repairs: Sequence[datetime]) -> list[datetime]:
    """When each takes effect, of findings in the order in which they were signed.

    That is when it was seen, unless a milder one was seen later but signed first. Its inspector
    cannot have known of this one, which therefore counts just after it.
    """
    counted: list[Sighting] = []
    for seen_at, severity in signed:
        in_force = max(counted, default=None)
        if in_force and seen_at <= in_force.seen_at and severity > in_force.severity:
            was_repaired = any(seen_at < at <= in_force.seen_at for at in repairs)
            seen_at = seen_at if was_repaired else in_force.seen_at + timedelta.resolution
        counted.append(Sighting(seen_at, severity))
    return [sighting.seen_at for sighting in counted]
