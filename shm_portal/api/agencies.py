"""The agency's settings, its members and their invitations."""

from datetime import datetime
from typing import Literal, Self
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request
from rest_framework.response import Response

from domain.damage import Value
from shm_portal.agencies import accounts, invitations, members, passwords
from shm_portal.agencies.models import Agency, Invitation, Role, User
from shm_portal.api.base import (
    PAGE_PARAMETERS,
    REFUSALS,
    AgencyView,
    Since,
    answer,
    page_of,
    parameters_of,
)
from shm_portal.api.errors import validated
from shm_portal.api.tokens import RoleName, StoredToken

Units = Literal["si", "us"]


class AgencySettings(BaseModel):
    name: str
    timezone: str = Field(description="For pages, where a structure has none of its own.")
    units: Units = Field(description="For pages, unless a member chooses. The API is always SI.")

    @classmethod
    def of(cls, agency: Agency) -> Self:
        return cls.model_validate(agency, from_attributes=True)


class AgencyChange(Value):
    name: str | None = None
    timezone: str | None = None
    units: Units | None = None


class AgencyMember(BaseModel):
    id: int
    username: str
    name: str
    email: str
    role: RoleName
    is_active: bool
    own_units: Units | Literal[""] = Field(description="Blank: the agency's.")
    last_login: datetime | None
    updated_at: datetime

    @classmethod
    def of(cls, user: User) -> Self:
        return cls.model_validate(user, from_attributes=True)


class MemberFilter(Since):
    role: RoleName | None = None
    is_active: bool | None = None


class MemberChange(Value):
    role: RoleName | None = None
    is_active: bool | None = None
    revoke_loggers: bool = Field(
        default=False, description="Also revoke the loggers' tokens that this member made."
    )


class Caller(BaseModel):
    agency: AgencySettings
    member: AgencyMember | None = Field(description="If the call came with a login's session.")
    token: StoredToken | None


class ProfileChange(Value):
    model_config = ConfigDict(str_strip_whitespace=False)

    name: str | None = None
    email: str | None = None
    own_units: Units | Literal[""] | None = None
    password: str = Field(default="", description="The present one, to change the address.")


class PasswordResetLink(BaseModel):
    link: str


class StoredInvitation(BaseModel):
    id: UUID
    email: str
    role: RoleName
    status: Literal["open", "accepted", "revoked", "expired"]
    expires_at: datetime
    created_at: datetime
    updated_at: datetime

    @classmethod
    def of(cls, invitation: Invitation) -> Self:
        return cls.model_validate(invitation, from_attributes=True)


class InvitationOrder(Value):
    email: str
    role: RoleName


class NewInvitation(StoredInvitation):
    link: str | None = Field(description="To pass on, if no email went out. Given only once.")


class Me(AgencyView):
    writers = Role.VIEWER

    @extend_schema("get_caller", responses={200: Caller, **REFUSALS})
    def get(self, request: Request) -> Response:
        """Who is calling, and for which agency. A token can read its own expiry here."""
        user = self.user
        return answer(
            Caller(
                agency=AgencySettings.of(user.agency),
                member=None if user.is_token else AgencyMember.of(user),
                token=StoredToken.of(user.token) if user.is_token else None,
            )
        )

    @extend_schema("change_profile", request=ProfileChange, responses={200: Caller, **REFUSALS})
    def patch(self, request: Request) -> Response:
        """Changes the caller's own profile. It takes a login's session, as a token has none."""
        if self.user.is_token:
            raise PermissionDenied("A token has no profile.")
        asked = validated(ProfileChange, request.data)
        members.change_profile(self.user, asked.name, asked.email, asked.own_units, asked.password)
        return self.get(request)


class OwnAgency(AgencyView):
    writers = Role.ADMIN

    @extend_schema("get_agency", responses={200: AgencySettings, **REFUSALS})
    def get(self, request: Request) -> Response:
        """The agency's name, time zone and units."""
        return answer(AgencySettings.of(self.user.agency))

    @extend_schema(
        "change_agency", request=AgencyChange, responses={200: AgencySettings, **REFUSALS}
    )
    def patch(self, request: Request) -> Response:
        """For an admin. What is left out stays as it is."""
        accounts.change_agency(self.user, **dict(validated(AgencyChange, request.data)))
        return self.get(request)


class AdminView(AgencyView):
    readers = writers = Role.ADMIN

    def member(self, member_id: int) -> User:
        return get_object_or_404(self.user.agency.members(), pk=member_id)


class Members(AdminView):
    @extend_schema(
        "list_members",
        [*parameters_of(MemberFilter), *PAGE_PARAMETERS],
        responses={200: page_of(AgencyMember), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The agency's people, for an admin."""
        wanted = self.query(MemberFilter)
        alike = wanted.model_dump(include={"role", "is_active"}, exclude_none=True)
        rows = wanted.changed(self.user.agency.members().filter(**alike))
        return self.page(rows, AgencyMember.of, order=("id",))


class OneMember(AdminView):
    @extend_schema("get_member", responses={200: AgencyMember, **REFUSALS})
    def get(self, request: Request, member_id: int) -> Response:
        """One member, for an admin."""
        return answer(AgencyMember.of(self.member(member_id)))

    @extend_schema("change_member", request=MemberChange, responses={200: AgencyMember, **REFUSALS})
    def patch(self, request: Request, member_id: int) -> Response:
        """Changes a role, deactivates or reactivates. The last admin cannot be lost."""
        member = self.member(member_id)
        members.change(member, self.user, **dict(validated(MemberChange, request.data)))
        return answer(AgencyMember.of(member))


class ResetLink(AdminView):
    @extend_schema("make_reset_link", request=None, responses={200: PasswordResetLink, **REFUSALS})
    def post(self, request: Request, member_id: int) -> Response:
        """A link that resets the member's password, where email cannot bring them one."""
        link = passwords.link_to_pass_on(self.member(member_id), self.user, request)
        return answer(PasswordResetLink(link=link))


class Invitations(AdminView):
    @extend_schema(
        "list_invitations",
        [*parameters_of(Since), *PAGE_PARAMETERS],
        responses={200: page_of(StoredInvitation), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The latest first, for an admin."""
        rows = self.query(Since).changed(self.user.agency.invitations.all())
        return self.page(rows, StoredInvitation.of, order=("-created_at", "id"))

    @extend_schema("invite", request=InvitationOrder, responses={201: NewInvitation, **REFUSALS})
    def post(self, request: Request) -> Response:
        """Emails a link that makes one login. It replaces any earlier one to that address."""
        asked = validated(InvitationOrder, request.data)
        invitation, link = invitations.invite(self.user, asked.email, asked.role, request)
        return answer(NewInvitation(**dict(StoredInvitation.of(invitation)), link=link), 201)


class RevokeInvitation(AdminView):
    @extend_schema("revoke_invitation", request=None, responses={200: StoredInvitation, **REFUSALS})
    def post(self, request: Request, invitation_id: UUID) -> Response:
        """Its link stops working."""
        invitation = get_object_or_404(self.user.agency.invitations, pk=invitation_id)
        invitations.revoke(invitation, self.user)
        return answer(StoredInvitation.of(invitation))
