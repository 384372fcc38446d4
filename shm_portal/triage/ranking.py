"""Structures in inspection order: as they stand today, or in the light of one earthquake.

The pages, the API and the reports all list through here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self
from uuid import UUID

from django.db.models import Case, Count, F, FilteredRelation, Q, QuerySet, When
from django.db.models import Value as Constant
from django.db.models.functions import Coalesce, Greatest, Least
from pydantic import AliasChoices, Field, ValidationError

import domain.structure
from domain.damage import DamageClass, Value
from domain.state import Basis, Urgency
from shm_portal.agencies.models import Agency
from shm_portal.assessments.models import Assessment
from shm_portal.display.marks import Mark, marks_of
from shm_portal.earthquakes.models import Earthquake
from shm_portal.inspections.queries import Stage, with_status
from shm_portal.records.text import storable
from shm_portal.structures.models import Structure
from shm_portal.triage import exposures, queries
from shm_portal.triage.models import DrillState, Exposure, Standing

# A changed structure leads the green ones. Elsewhere the mark only breaks a tie of scores.
ORDER = (
    *("rank_urgency", "-rank_green_changed", "-rank_score"),
    *("-rank_changed", "-rank_consequence", "slug"),
)
RECORD_WORDS = {"sent": "Sent a record", "missing": "Sent no record"}
INSPECTION_WORDS = {
    "unassigned": "Not assigned",
    "assigned": "Assigned",
    "inspected": "Inspected",
    "reopened": "Needs another visit",
}


class Filter(Value):
    """As it stands in an address."""

    q: str = Field(default="", max_length=200, description="Part of a name or slug.")
    damage_class: DamageClass | None = Field(
        default=None, validation_alias=AliasChoices("class", "damage_class")
    )
    kind: domain.structure.Kind | None = None
    record: Literal["sent", "missing"] | None = Field(
        default=None, description="Whether it sent a record of the earthquake."
    )
    inspection: Stage | None = Field(
        default=None, description="`unassigned` includes a reopened one, until it is assigned."
    )
    is_changed: bool | None = Field(
        default=None,
        validation_alias="changed",
        description="Whether an alarm of everyday monitoring marks it.",
    )

    @classmethod
    def of(cls, query: Mapping[str, Any]) -> Self:
        """Of a page's address. What makes no sense is left out, and so hides nothing."""
        names = ("q", "class", "kind", "record", "inspection", "changed")
        given = {name: query[name] for name in names if query.get(name)}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            faulty = {fault["loc"][0] for fault in error.errors()}
            return cls.model_validate({name: given[name] for name in given.keys() - faulty})

    def words(self) -> list[str]:
        """For each filter in force."""
        phrases = (
            self.q and f"name has “{storable(self.q)}”",
            self.damage_class and f"class is {self.damage_class}",
            self.kind and f"kind is {self.kind.replace('-', ' ')}",
            self.record and RECORD_WORDS[self.record].lower(),
            self.inspection and INSPECTION_WORDS[self.inspection].lower(),
            {True: "marked changed", False: "not marked changed", None: ""}[self.is_changed],
        )
        return [phrase for phrase in phrases if phrase]


@dataclass(frozen=True)
class Row:
    structure: Structure
    damage_class: DamageClass
    reason: str
    urgency: Urgency
    standing: Standing | None  # None in a drill that has not reached it
    deciding: Assessment | None  # behind the class; only its short columns are loaded
    exposure: Exposure | None
    assessment: Assessment | None  # the worst of this earthquake; likewise

    @property
    def damage(self) -> float | None:
        """Beside an unknown class, a small damage figure would read as reassurance."""
        is_known = self.standing and self.damage_class != DamageClass.UNKNOWN
        return self.standing.damage if self.standing and is_known else None

    @property
    def consequence(self) -> float:
        return self.structure.state.consequence

    @property
    def consequence_data_missing(self) -> bool:
        return self.structure.state.consequence_data_missing

    @property
    def provisional(self) -> bool:
        return bool(self.standing and self.standing.provisional)

    @property
    def record_id(self) -> UUID | None:
        """Of the record that the reason speaks of."""
        is_its_reason = self.standing and self.standing.reason == self.reason
        return self.standing.deciding_record_id if self.standing and is_its_reason else None

    @property
    def priority_weight(self) -> float | None:
        return None if self.damage is None else self.damage * self.consequence

    @property
    def confidence(self) -> float | None:
        """The model's chance of the class. An inspector's finding has none."""
        is_graded = self.damage_class != DamageClass.UNKNOWN
        is_its_class = (
            is_graded and self.deciding and self.deciding.damage_class == self.damage_class
        )
        return self.deciding.confidence if self.deciding and is_its_class else None

    @property
    def shaking_m_s2(self) -> float | None:
        """In this earthquake. There is an estimate only where its own records miss the shaking."""
        if not self.exposure:
            return None
        return self.exposure.estimate_m_s2 or self.exposure.recorded_m_s2 or None

    @property
    def shaking_source(self) -> str | None:
        """A domain.shaking.Source, or `recorded`."""
        if not (self.exposure and self.shaking_m_s2):
            return None
        return self.exposure.source if self.exposure.estimate_m_s2 else "recorded"

    @property
    def is_placed_by_upload(self) -> bool:
        """Its record has no date to trust, so it may be of another earthquake."""
        window = self.assessment and self.assessment.window
        return bool(window and not (window.is_dated or window.is_placed_by_hand))

    @property
    def marks(self) -> list[Mark]:
        return marks_of(self.standing) if self.standing else []


def ranked(agency: Agency, earthquake: Earthquake | None = None) -> QuerySet[Any]:
    """Structures with `rank_class` and the fields of ORDER, in that order.

    The present state decides, so that an aftershock's list keeps the main shock's damage on top.
    One that sent nothing, and has not been seen since, is at least `unknown`.
    """
    rows: QuerySet[Any] = queries.structures(agency)
    fields: dict[str, Any] = {name: F(f"state__{name}") for name in ("urgency", "score")}
    damage_class: Any = F("state__damage_class")
    held = "state"
    if earthquake and earthquake.is_drill:
        held = "drilled"
        rows = rows.annotate(
            drilled=FilteredRelation("drill_states", condition=Q(drill_states__drill=earthquake))
        )
        fields = {
            "urgency": Coalesce("drilled__urgency", int(Urgency.UNKNOWN)),
            "score": Coalesce("drilled__score", 0.0),
        }
        damage_class = Coalesce("drilled__damage_class", Constant(DamageClass.UNKNOWN.value))
    if earthquake:
        rows = rows.annotate(
            felt=FilteredRelation("exposures", condition=Q(exposures__earthquake=earthquake))
        )
        unseen = Q(**{f"{held}__ruled_at": None}) | Q(**{f"{held}__ruled_at__lt": earthquake.start})
        # A quiet stream counts as heard from. Its state doubts it if the shaking was harmful.
        is_unheard = Q(felt__is_quiet=None) | Q(felt__is_quiet=False)
        silent = Q(felt__assessment=None) & is_unheard & unseen
        rows = rows.alias(own_urgency=fields["urgency"], own_class=damage_class)
        estimate = Coalesce("felt__estimate_m_s2", 0.0)
        unknown = int(Urgency.UNKNOWN)
        fields = {
            "urgency": Case(
                When(silent, Least(fields["urgency"], unknown)),
                default=fields["urgency"],
                output_field=Standing._meta.get_field("urgency"),
            ),
            "score": Case(
                When(silent & Q(own_urgency__gt=unknown), estimate),
                When(silent & Q(own_urgency=unknown), Greatest(fields["score"], estimate)),
                default=fields["score"],
            ),
        }
        was_green = silent & Q(own_class=DamageClass.NONE.value)
        damage_class = Case(
            When(was_green, Constant(DamageClass.UNKNOWN.value)), default=damage_class
        )
    rows = rows.annotate(
        rank_class=damage_class,
        rank_provisional=Q(state__basis=Basis.PROVISIONAL) if held == "state" else Constant(False),
        rank_changed=Q(state__changed_since__isnull=False) if held == "state" else Constant(False),
        rank_urgency=fields["urgency"],
        rank_score=fields["score"],
        rank_consequence=F("state__consequence"),
    )
    green_changed = Q(rank_urgency=int(Urgency.NONE), rank_changed=True)
    return rows.alias(rank_green_changed=green_changed).order_by(*ORDER)


def narrowed(
    structures: QuerySet[Any], wanted: Filter, earthquake: Earthquake | None = None
) -> QuerySet[Any]:
    """Of what `ranked` gave for the same earthquake."""
    if words := storable(wanted.q):
        structures = structures.filter(Q(name__icontains=words) | Q(slug__icontains=words))
    if wanted.damage_class:
        structures = structures.filter(rank_class=wanted.damage_class.value)
    if wanted.kind:
        structures = structures.filter(kind=wanted.kind)
    if wanted.is_changed is not None:
        structures = structures.filter(rank_changed=wanted.is_changed)
    if wanted.record and "own_class" in structures.query.annotations:
        structures = structures.filter(felt__assessment__isnull=wanted.record == "missing")
    if wanted.inspection:
        drill_id = earthquake.drill_id if earthquake else None
        structures = with_status(structures, wanted.inspection, drill_id)
    return structures


def counts(structures: QuerySet[Any]) -> dict[str, int]:
    """By class."""
    return dict(structures.order_by().values_list("rank_class").annotate(Count("pk")))


def rows(structures: Sequence[Any], earthquake: Earthquake | None = None) -> list[Row]:
    """For some of what `ranked` gave, in a fixed number of queries."""
    ids = [structure.pk for structure in structures]
    standings: dict[int, Standing] = {structure.pk: structure.state for structure in structures}
    exposed: dict[int, Exposure] = {}
    if earthquake:
        exposed = {row.structure_id: row for row in earthquake.exposures.filter(structure__in=ids)}
    if earthquake and earthquake.is_drill:
        drilled = DrillState.objects.filter(drill=earthquake, structure__in=ids)
        standings = {row.structure_id: row for row in drilled}
    wanted = [row.deciding_assessment_id for row in standings.values()]
    wanted += [row.assessment_id for row in exposed.values()]
    short = Assessment.objects.defer("result", "description", "files", "hints", "window__resting")
    short = short.select_related("window__record")
    assessments: dict[Any, Assessment] = short.in_bulk(set(filter(None, wanted)))

    found = []
    for structure in structures:
        standing, exposure = standings.get(structure.pk), exposed.get(structure.pk)
        reason = standing.reason if standing else ""
        if earthquake and _is_ranked_as_silent(structure, standing, exposure):
            reason = exposures.unrecorded_reason(exposure, earthquake, structure)
        found.append(
            Row(
                structure=structure,
                damage_class=DamageClass(structure.rank_class),
                reason=reason,
                urgency=Urgency(structure.rank_urgency),
                standing=standing,
                deciding=assessments.get(standing and standing.deciding_assessment_id),
                exposure=exposure,
                assessment=assessments.get(exposure and exposure.assessment_id),
            )
        )
    return found


def _is_ranked_as_silent(
    structure: Any, standing: Standing | None, exposure: Exposure | None
) -> bool:
    if not standing or standing.damage_class != structure.rank_class:
        return True
    return standing.basis == Basis.NOTHING and not (exposure and exposure.assessment_id)
