"""Making, renewing and revoking API tokens."""

from datetime import datetime
from typing import Literal, Self
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from domain.damage import Value
from shm_portal.agencies import expiry, tokens
from shm_portal.agencies.acting import FieldFault
from shm_portal.agencies.models import Role, Token
from shm_portal.api.base import (
    PAGE_PARAMETERS,
    REFUSALS,
    AgencyView,
    Moment,
    Since,
    answer,
    page_of,
    parameters_of,
)
from shm_portal.api.errors import validated

RoleName = Literal["viewer", "inspector", "engineer", "admin"]


class StoredToken(BaseModel):
    id: UUID
    name: str
    ending: str = Field(description="The secret's last four characters.")
    role: RoleName | None = Field(description="Null for a logger's.")
    read_only: bool
    structure: str | None = Field(description="For a logger's: the one that it uploads for.")
    status: Literal["active", "expired", "revoked"]
    is_orphaned: bool = Field(description="A logger's, whose maker has left or been demoted.")
    made_by: str | None = Field(description="Null: the command line.")
    expires_at: datetime | None
    last_used_at: datetime | None = Field(description="To within ten minutes.")
    last_refused_at: datetime | None = Field(description="A call after it ended.")
    created_at: datetime
    updated_at: datetime

    @classmethod
    def of(cls, token: Token) -> Self:
        worked_out = {
            "name": token.user.name,
            "role": None if token.is_logger else token.user.role,
            "structure": token.structure and token.structure.slug,
            "made_by": token.made_by and token.made_by.display_name,
        }
        own = {name: getattr(token, name) for name in cls.model_fields if name not in worked_out}
        return cls.model_validate(own | worked_out)


class NewToken(StoredToken):
    secret: str = Field(description="Given only once.")


class TokenOrder(Value):
    name: str
    role: RoleName = Field(default="viewer", description="At most the caller's own.")
    read_only: bool = False
    structure: str | None = Field(
        default=None, description="A slug. Makes a logger's token, which takes no role."
    )
    expires_at: Moment | None = Field(
        default=None,
        description="Null is never. Left out: in a year, or never for a logger's. "
        "No later than the calling token's.",
    )


class TokenChange(Value):
    expires_at: Moment | None = Field(description="Null is never.")


class TokenFilter(Since):
    structure: str | None = Field(default=None, description="Its loggers' tokens, by its slug.")
    running_out: bool = Field(default=False, description="Only those that should be renewed.")


class TokenView(AgencyView):
    writers = Role.VIEWER

    def token(self, token_id: UUID) -> Token:
        return get_object_or_404(tokens.managed_by(self.user), pk=token_id)


class Tokens(TokenView):
    @extend_schema(
        "list_tokens",
        [*parameters_of(TokenFilter), *PAGE_PARAMETERS],
        responses={200: page_of(StoredToken), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The caller's own, the loggers' too for an engineer, and all for an admin."""
        wanted = self.query(TokenFilter)
        rows = wanted.changed(tokens.managed_by(self.user))
        if wanted.structure:
            rows = rows.filter(structure__slug=wanted.structure)
        if wanted.running_out:
            rows = expiry.running_out(rows)
        return self.page(rows, StoredToken.of, order=("-created_at", "id"))

    @extend_schema("make_token", request=TokenOrder, responses={201: NewToken, **REFUSALS})
    def post(self, request: Request) -> Response:
        """A token no stronger and no longer-lived than its maker."""
        asked, agency = validated(TokenOrder, request.data), self.user.agency
        structure = None
        if asked.structure is not None:
            structure = agency.structures.filter(slug=asked.structure).first()
            if not structure:
                raise FieldFault("structure", "the agency has no structure with this slug")
        ends: tokens.Expiry = "usual"
        if "expires_at" in asked.model_fields_set:
            ends = asked.expires_at
        token, secret = tokens.issue(
            agency, self.user, asked.name, asked.role, asked.read_only, ends, structure
        )
        return answer(NewToken(**dict(StoredToken.of(token)), secret=secret), 201)


class OneToken(TokenView):
    @extend_schema("get_token", responses={200: StoredToken, **REFUSALS})
    def get(self, request: Request, token_id: UUID) -> Response:
        """All but its secret."""
        return answer(StoredToken.of(self.token(token_id)))

    @extend_schema("renew_token", request=TokenChange, responses={200: StoredToken, **REFUSALS})
    def patch(self, request: Request, token_id: UUID) -> Response:
        """Moves its expiry, even once that has passed. The secret stays the same."""
        token = self.token(token_id)
        tokens.set_expiry(token, self.user, validated(TokenChange, request.data).expires_at)
        return answer(StoredToken.of(token))


class RevokeToken(TokenView):
    @extend_schema("revoke_token", request=None, responses={200: StoredToken, **REFUSALS})
    def post(self, request: Request, token_id: UUID) -> Response:
        """For good. The tokens that it made end with it, except loggers'."""
        token = self.token(token_id)
        tokens.revoke(token, self.user)
        return answer(StoredToken.of(token))
