"""Changes to an agency's people."""

from django.contrib.auth.hashers import check_password

from shm_portal.agencies import invitations, tokens
from shm_portal.agencies.acting import FieldFault, Fields, acting, clean_email, clean_name, note
from shm_portal.agencies.models import Role, User


def change(
    member: User,
    by: User | None,
    role: str | None = None,
    is_active: bool | None = None,
    revoke_loggers: bool = False,
) -> None:
    """Their tokens and invitations follow them down. The agency always keeps an admin."""
    agency = member.agency
    with acting(agency, by, Role.ADMIN):
        member.refresh_from_db()
        was_role, was_active = member.role, member.is_active
        member.role = str(role or was_role)
        member.is_active = was_active if is_active is None else is_active
        if not (member.is_admin and member.is_active):
            others = agency.people().filter(role=Role.ADMIN).exclude(pk=member.pk)
            if was_active and was_role == Role.ADMIN and not others.exists():
                field = "role" if member.is_active else "is_active"
                member.role, member.is_active = was_role, was_active
                raise FieldFault(field, "the agency needs an admin; make someone else one first")
            invitations.end_those_from(member, by)
        who = member.display_name
        if member.role != was_role:
            summary = f"Changed the role of {who} from {was_role} to {member.role}."
            before, after = {"role": was_role}, {"role": member.role}
            note(agency.pk, by, "member.role_changed", summary, member.pk, before, after)
        if member.is_active != was_active:
            verb = "reactivated" if member.is_active else "deactivated"
            member.deactivations += was_active
            note(agency.pk, by, f"member.{verb}", f"{verb.capitalize()} {who}.", member.pk)
        if (member.role, member.is_active) != (was_role, was_active):
            member.save(update_fields=["role", "is_active", "deactivations", "updated_at"])
            tokens.follow_owner(member, by)
        for token in tokens.loggers_from(member) if revoke_loggers else ():
            tokens.end(token, by)


def change_profile(
    user: User,
    name: str | None = None,
    email: str | None = None,
    units: str | None = None,
    password: str = "",
) -> None:
    """Blank units are the agency's. A new address needs the password, as it can reset it."""
    after = _profile(user)
    if name is not None:
        after["name"] = clean_name(name, least=0)
    if units is not None:
        after["units"] = str(units)
    if email is not None:
        after["email"] = email.strip() and clean_email(email)
    if after["email"] != user.email and not check_password(password, user.password):
        raise FieldFault("password", "give your present password to change your address")
    with acting(user.agency, user):
        others = user.agency.members().exclude(pk=user.pk).exclude(email="")
        if after["email"] != user.email and others.filter(email__iexact=after["email"]).exists():
            raise FieldFault("email", "another member has this address")
        if (before := _profile(user)) != after:
            user.name, user.email, user.own_units = after["name"], after["email"], after["units"]
            user.save(update_fields=["name", "email", "own_units", "updated_at"])
            summary = "Changed their own profile."
            note(user.agency_id, user, "member.profile_changed", summary, user.pk, before, after)


def _profile(user: User) -> Fields:
    return {"name": user.name, "email": user.email, "units": user.own_units}
