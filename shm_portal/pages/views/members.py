"""What an admin manages: members, invitations and the agency's settings."""

from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.text import capfirst
from django.views.decorators.http import require_POST, require_safe

from domain.errors import InputError
from shm_portal.agencies import accounts, invitations, members, passwords, tokens
from shm_portal.agencies.models import User
from shm_portal.pages.forms.accounts import AgencyForm, InvitationForm, MemberForm, faults_on
from shm_portal.pages.views.access import admin, posted, user_of
from shm_portal.reports import lists

COLUMNS: lists.Columns[User] = {
    "username": lambda member: member.username,
    "name": lambda member: member.name,
    "email": lambda member: member.email,
    "role": lambda member: member.role,
    "is_active": lambda member: member.is_active,
    "last_login": lambda member: member.last_login,
}


def index(request: HttpRequest) -> HttpResponse:
    user = admin(request)
    form = InvitationForm(posted(request))
    if form.is_valid():
        with faults_on(form):
            invitation, link = invitations.invite(user, **form.cleaned_data, request=request)
            if link:
                context = {"invitation": invitation, "link": link}
                context["has_failed"] = settings.CAN_SEND_EMAIL
                return render(request, "members/invited.html", context)
            messages.success(request, f"An invitation is on its way to {invitation.email}.")
            return redirect("members")
    waiting = user.agency.invitations.filter(accepted_at=None, revoked_at=None)
    lately = timezone.now() - invitations.LIFE
    return render(
        request,
        "members/index.html",
        {
            "form": form,
            "members": sorted(user.agency.members(), key=lambda member: not member.is_active),
            "invitations": waiting.filter(expires_at__gt=lately).order_by("-created_at"),
            "can_send_email": settings.CAN_SEND_EMAIL,
        },
    )


@require_safe
def download(request: HttpRequest, form: str) -> HttpResponseBase:
    return lists.download("members", form, COLUMNS, admin(request).agency.members())


def _member_of(request: HttpRequest, member_id: int) -> User:
    return get_object_or_404(user_of(request).agency.members(), pk=member_id)


def detail(request: HttpRequest, member_id: int) -> HttpResponse:
    member, user = _member_of(request, member_id), admin(request)
    form = MemberForm(posted(request), initial={"role": member.role})
    if form.is_valid():
        try:
            members.change(member, user, **form.cleaned_data)
        except InputError as error:
            messages.error(request, f"Nothing was changed: {error.cause}.")
            return redirect("member", member.pk)
        standing = f"has the role of {member.role}" if member.is_active else "is deactivated"
        messages.success(request, f"{member.display_name} {standing}.")
        return redirect("portfolio" if member == user and not member.is_admin else "members")
    context = {
        "member": member,
        "form": form,
        "logger_count": tokens.loggers_from(member).count(),
        "needs_link": member.is_active and not passwords.can_reset_by_email(member),
    }
    return render(request, "members/detail.html", context)


@require_POST
def reset_link(request: HttpRequest, member_id: int) -> HttpResponse:
    member = _member_of(request, member_id)
    try:
        link = passwords.link_to_pass_on(member, admin(request), request)
    except InputError as error:
        messages.error(request, f"No link was made: {error.cause}.")
        return redirect("member", member.pk)
    context = {"member": member, "link": link, "until": timezone.now() + passwords.link_life()}
    return render(request, "members/reset_link.html", context)


@require_POST
def revoke_invitation(request: HttpRequest, invitation_id: UUID) -> HttpResponse:
    invitation = get_object_or_404(user_of(request).agency.invitations, pk=invitation_id)
    try:
        invitations.revoke(invitation, admin(request))
    except InputError as error:
        messages.error(request, f"{capfirst(error.cause)}.")
    else:
        messages.success(request, f"The invitation to {invitation.email} is revoked.")
    return redirect("members")


def agency(request: HttpRequest) -> HttpResponse:
    user = admin(request)
    form = AgencyForm(posted(request), initial=vars(user.agency))
    if form.is_valid():
        with faults_on(form):
            accounts.change_agency(user, **form.cleaned_data)
            messages.success(request, "The agency's settings are saved.")
            return redirect("agency")
    return render(request, "members/agency.html", {"form": form})
