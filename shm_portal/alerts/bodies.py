"""An alert as JSON, the same in the API and in a webhook's call."""

from datetime import datetime
from typing import Self
from uuid import UUID

from pydantic import BaseModel, Field

from domain.damage import DamageClass
from domain.notices import Kind
from domain.state import Basis
from shm_portal.alerts import queries, wording
from shm_portal.alerts.models import Alert


class AlertBody(BaseModel):
    id: UUID = Field(description="The same wherever and however often it is sent.")
    kind: Kind
    status: queries.Status
    drill: bool
    provisional: bool = Field(description="Its class comes from a stream, and is not yet final.")
    provisional_class: DamageClass | None = Field(
        description="The provisional class that it confirms, raises or lowers."
    )
    headline: str
    reason: str
    basis: Basis
    structure: str = Field(description="Its slug.")
    damage_class: DamageClass = Field(description="The structure's, when this was raised.")
    class_before: DamageClass
    earthquake: UUID | None
    record: UUID | None
    assessment: UUID | None
    alarm: UUID | None = Field(description="Of everyday monitoring, if it is `changed`.")
    alarm_url: str | None = Field(description="That alarm, on the monitoring page.")
    series: list[str] = Field(description="Those that changed in it.")
    happened_at: datetime
    undated: bool = Field(description="If so, `happened_at` is when its record was uploaded.")
    raised_at: datetime
    acknowledged_at: datetime | None
    acknowledged_by: str | None
    escalated_at: datetime | None
    ended_at: datetime | None = Field(description="When it stopped being true.")
    ended_by: UUID | None = Field(description="The alert that corrects or replaces it.")
    updated_at: datetime
    url: str

    @classmethod
    def of(cls, alert: Alert, own_url: str) -> Self:
        derived = {
            "status": queries.status_of(alert),
            "drill": alert.is_drill,
            "provisional": alert.is_provisional,
            "provisional_class": alert.provisional_class or None,
            "undated": alert.is_undated,
            "headline": wording.headline(alert),
            "structure": alert.structure.slug,
            "earthquake": alert.event and alert.event.pk,
            "record": alert.record_id,
            "assessment": alert.assessment_id,
            "alarm": alert.alarm_id,
            "alarm_url": wording.alarm_link(own_url, alert),
            "acknowledged_by": alert.acknowledged_by and alert.acknowledged_by.display_name,
            "ended_by": alert.ended_by_id,
            "url": wording.link(own_url, "alert", alert.pk),
        }
        same = {name: getattr(alert, name) for name in cls.model_fields if name not in derived}
        return cls.model_validate(same | derived)
