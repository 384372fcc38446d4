"""A record's channels with their suggested matches, and confirming them."""

from datetime import datetime
from typing import Self
from uuid import UUID

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from domain.damage import Value
from domain.drafts import Draft
from domain.errors import Lack
from domain.mapping import Mapping, MappingError
from domain.suggestions import Action, Found, Status
from domain.trace import Header, Quantity
from shm_portal.api.base import REFUSALS, answer
from shm_portal.api.bodies import StoredRecord
from shm_portal.api.errors import SEVERAL_FIELDS, validated
from shm_portal.api.records import RecordView
from shm_portal.triage import actions, previews


class Suggestion(Value):
    action: Action | None = Field(description="Null when nothing supports one over the others.")
    channel: str | None = Field(description="The one to match.")
    reason: str
    draft: Draft = Field(description="What it would be as a new channel.")


class FoundChannel(Value):
    name: str
    source: str
    quantity: Quantity
    source_unit: str
    rate_hz: float | None
    start: datetime | None
    flags: tuple[str, ...]
    header: Header
    lacks: tuple[Lack, ...]
    status: Status
    channel: str | None = Field(description="The structure's channel that it is.")
    conflicts: tuple[str, ...] = Field(description="Where its header disagrees with that channel.")
    open: bool = Field(description="It waits for a decision or an answer.")
    suggestion: Suggestion | None = Field(description="For one that is unmatched.")

    @classmethod
    def of(cls, one: Found) -> Self:
        trace, channel = one.trace, one.channel.name if one.channel else None
        columns = ("name", "source", "quantity", "source_unit", "flags", "header")
        suggestion = Suggestion(
            action=one.action, channel=channel, reason=one.reason, draft=one.draft
        )
        return cls(
            **{name: getattr(trace, name) for name in columns},
            rate_hz=None if "rate" in trace.lacks else trace.rate_hz,
            start=None if trace.lacks.keys() & {"timezone", "date_order"} else trace.start,
            lacks=one.lacks,
            status=one.status,
            channel=channel if one.status == "matched" else None,
            conflicts=one.conflicts,
            open=one.is_open,
            suggestion=suggestion if one.status == "unmatched" else None,
        )


class FoundChannels(Value):
    channels: tuple[FoundChannel, ...] = Field(description="Empty until a worker has read them.")
    absent: tuple[str, ...] = Field(description="Channels in service that the record lacks.")


class RecordMapping(RecordView):
    @extend_schema("get_mapping", responses={200: FoundChannels, **REFUSALS})
    def get(self, request: Request, record_id: UUID) -> Response:
        """Each channel found in the record: which it is, or which it may be and why."""
        preview = previews.of(self.record(record_id))
        absent = tuple(channel.name for channel in preview.free if preview.found)
        channels = tuple(map(FoundChannel.of, preview.found))
        return answer(FoundChannels(channels=channels, absent=absent))

    @extend_schema("confirm_mapping", request=Mapping, responses={202: StoredRecord, **REFUSALS})
    def post(self, request: Request, record_id: UUID) -> Response:
        """Confirms all of it or none. The structure remembers, and the record is assessed."""
        record = self.record(record_id)
        try:
            actions.confirm(record, validated(Mapping, request.data), self.user)
        except MappingError as error:
            faults = error.faults.items()
            raise ValidationError(
                {f"channels.{name}" if name else SEVERAL_FIELDS: texts for name, texts in faults}
            ) from error
        return self.show(record_id, 202)
