"""The sequence that an earthquake belongs to, and what one has done to each structure."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet

import domain.sequence
from domain.damage import DamageClass, worst
from domain.sequence import Loss, Reading
from domain.shaking import HARMFUL_M_S2
from shm_portal.earthquakes.models import Earthquake
from shm_portal.structures.models import Structure
from shm_portal.triage import exposures, queries
from shm_portal.triage.models import IS_HARMFUL, Exposure

REACH = timedelta(days=365)  # either way from the earthquake in hand
SHOCKS_SHOWN = 8
FAINT_AT_EACH_END = 4  # harmless shocks between them say nothing new of the frequency
_LONG = ("result", "description", "files", "hints")


@dataclass(frozen=True)
class Shock:
    """One earthquake at one structure."""

    exposure: Exposure
    is_missed: bool  # harmful shaking that no record of it shows

    @property
    def damage_class(self) -> DamageClass:
        assessment = self.exposure.assessment
        found = [DamageClass(assessment.damage_class)] if assessment else []
        return worst(*found, *[DamageClass.UNKNOWN] * self.is_missed)

    @property
    def is_placed_by_upload(self) -> bool:
        return bool(self.exposure.assessment_id) and not _is_dated(self.exposure)


@dataclass(frozen=True)
class Shaken:
    """A structure's latest sequence."""

    shocks: list[Shock]  # in order of time
    loss: Loss | None

    @property
    def worst_class(self) -> DamageClass:
        return worst(*(shock.damage_class for shock in self.shocks))

    @property
    def shown(self) -> list[Shock]:
        """The first of the worst class, and the latest few."""
        worst_class = self.worst_class
        first = next(shock for shock in self.shocks if shock.damage_class == worst_class)
        latest = self.shocks[-SHOCKS_SHOWN:]
        return latest if first in latest else [first, *latest]


def around(earthquake: Earthquake) -> list[Earthquake]:
    """In order of time, with itself. A drill or an undated one stands alone."""
    if earthquake.is_drill or not earthquake.is_dated:
        return [earthquake]
    near = queries.earthquakes(earthquake.agency).filter(
        is_drill=False,
        is_dated=True,
        start__range=(earthquake.start - REACH, earthquake.start + REACH),
    )
    runs = domain.sequence.sequences({earthquake, *near}, lambda shock: shock.start)
    return next(run for run in runs if earthquake in run)


def strongest(earthquakes: Sequence[Earthquake]) -> Earthquake:
    """By magnitude if each has one, and else by the shaking recorded."""
    if all(earthquake.magnitude is not None for earthquake in earthquakes):
        return max(earthquakes, key=lambda earthquake: earthquake.magnitude or 0)
    return max(earthquakes, key=lambda earthquake: earthquake.strongest_m_s2 or 0)


def frequency_lost(structure_ids: Sequence[int], sequence: Sequence[Earthquake]) -> dict[int, Loss]:
    """By structure, through all of what `around` gave, in one query."""
    ends = [*sequence[:FAINT_AT_EACH_END], *sequence[-FAINT_AT_EACH_END:]]
    own = Exposure.objects.filter(structure__in=structure_ids).values("pk")
    # A union, so that each half has its index and a long sequence's faint rows go unread.
    telling = own.filter(IS_HARMFUL, earthquake__in=list(sequence)).union(
        own.filter(earthquake__in=ends)
    )
    return _losses(Exposure.objects.filter(pk__in=telling))


def of_structure(structure: Structure) -> Shaken:
    """The real earthquakes that it recorded, or should have."""
    rows = structure.exposures.filter(
        ~Q(assessment=None) | Q(estimate_m_s2__gte=HARMFUL_M_S2), earthquake__is_drill=False
    )
    rows = rows.select_related("earthquake", "assessment")
    shocks = [
        Shock(row, exposures.is_unrecorded(row, row.earthquake, structure))
        for row in rows.defer(*(f"assessment__{name}" for name in _LONG))
    ]
    shocks = [shock for shock in shocks if shock.exposure.assessment_id or shock.is_missed]
    runs = domain.sequence.sequences(shocks, lambda shock: shock.exposure.earthquake.start)
    latest = runs[-1] if runs else []
    losses = frequency_lost([structure.pk], [shock.exposure.earthquake for shock in latest])
    return Shaken(latest, losses.get(structure.pk))


def _losses(rows: QuerySet[Exposure]) -> dict[int, Loss]:
    columns = rows.order_by("earthquake__start").values_list(
        *("structure", "strongest_at", "is_placed_by_hand", "recorded_m_s2", "estimate_m_s2"),
        *("pk", "assessment__peak_drift", "assessment__frequencies"),
        named=True,
    )
    chains: dict[tuple[int, int | None], list[Reading | None]] = defaultdict(list)
    for row in columns:
        # Without a measured drift there is no level below, and the frequency may be the ground's.
        if drift := row.assessment__peak_drift:
            # An undated record has no known place in the order, and is compared with itself alone.
            chains[row.structure, None if _is_dated(row) else row.pk] += [
                Reading(peak_drift=drift, **axis) for axis in row.assessment__frequencies
            ]
        unmeasured_m_s2 = row.estimate_m_s2 or (0 if drift else row.recorded_m_s2) or 0
        if unmeasured_m_s2 >= HARMFUL_M_S2:
            chains[row.structure, None].append(None)
    losses: dict[int, Loss] = {}
    for (structure_id, _), readings in chains.items():
        found = [losses.get(structure_id), domain.sequence.frequency_lost(readings)]
        if loss := domain.sequence.greatest(found):
            losses[structure_id] = loss
    return losses


def _is_dated(exposure: Any) -> bool:
    return bool(exposure.strongest_at or exposure.is_placed_by_hand)
