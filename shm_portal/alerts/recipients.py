"""Who is alerted, and of what. The caller has already checked that the user may make a change."""

import base64
import secrets
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, get_args

from django.conf import settings
from django.db import transaction
from django.db.models import Prefetch, Q, QuerySet
from django.utils import timezone
from pydantic import AfterValidator, Field

from domain.channel import Text
from domain.damage import Value
from domain.errors import InputError, listed
from domain.notices import CHOSEN_KINDS
from domain.state import Urgency
from shm_portal.agencies.models import Agency, User
from shm_portal.alerts import addresses
from shm_portal.alerts.models import Delivery, Parcel, Recipient
from shm_portal.audit import log
from shm_portal.structures.models import Structure

MOST_WEBHOOKS = 50  # for one agency: each may hold a thread of the courier
IS_ON = Q(is_paused=False) & (Q(user=None) | Q(user__is_active=True))

ChosenKind = Literal["rise", "shaken", "unassessed", "silent", "changed"]


class Choices(Value):
    structures: list[Text] = Field(default=[], max_length=20_000, description="Slugs; [] is all.")
    kinds: list[ChosenKind] = Field(default=list(get_args(ChosenKind)), min_length=1)
    least_class: Literal["minor", "moderate", "severe"] = Field(
        default="minor", description="Applies to `rise` and `shaken`."
    )
    drills: bool = True
    escalate_after_min: int | None = Field(
        default=None,
        ge=1,
        le=1440,
        description="If given, it is told only of what no one has acknowledged by then.",
    )
    is_paused: bool = False


def _allowed(url: str) -> str:
    addresses.parsed(url)
    return url


class Webhook(Choices):
    name: Text
    url: Annotated[
        str, Field(max_length=2000, pattern=r"^[^\x00-\x20]+$"), AfterValidator(_allowed)
    ]


def of(agency: Agency) -> QuerySet[Recipient]:
    return with_choices(agency.recipients.all())


def managed_by(user: User) -> QuerySet[Recipient]:
    return of(user.agency) if user.is_admin else of(user.agency).filter(user=user)


def with_choices(rows: QuerySet[Recipient]) -> QuerySet[Recipient]:
    structures = Structure.objects.only("slug").order_by("slug")
    return rows.select_related("user").prefetch_related(Prefetch("structures", structures))


def choices_of(recipient: Recipient) -> dict[str, Any]:
    said = {name: getattr(recipient, name) for name in Choices.model_fields}
    return said | {"structures": [structure.slug for structure in recipient.structures.all()]}


def obstacle(recipient: Recipient) -> str:
    """Why nothing would reach it, if anything is known."""
    user = recipient.user
    if user and not user.is_active:
        return "the account is deactivated"
    if user and not settings.CAN_SEND_EMAIL:
        return "email is not set up on this portal"
    return "the account has no email address" if user and not user.email else ""


def reachable(agency: Agency, structure: Structure | None = None) -> list[Recipient]:
    rows = agency.recipients.filter(IS_ON).select_related("user")
    if structure:
        rows = rows.filter(Q(structures=None) | Q(structures=structure))
    return [recipient for recipient in rows.order_by("created_at") if not obstacle(recipient)]


def unwatched_count(agency: Agency, among: Iterable[Recipient]) -> int:
    """Of structures whose rise to severe would reach none of these recipients."""
    ids = [recipient.pk for recipient in among if "rise" in recipient.kinds]
    if Recipient.objects.filter(pk__in=ids, structures=None).exists():
        return 0
    chosen = Recipient.structures.through.objects.filter(recipient__in=ids)
    return agency.structures.exclude(pk__in=chosen.values("structure")).count()


@transaction.atomic
def subscribe(person: User, choices: Choices, user: User) -> Recipient:
    """A person has one subscription, which this replaces."""
    person = User.objects.select_for_update(no_key=True).get(pk=person.pk)
    if person.is_token or not person.email:
        raise InputError(person.display_name, "the account has no email address")
    known = Recipient.objects.filter(user=person).first()
    return save(known or Recipient(agency=user.agency, user=person), choices, user)


def add_webhook(webhook: Webhook, user: User) -> Recipient:
    if user.agency.recipients.filter(user=None).count() >= MOST_WEBHOOKS:
        raise InputError("webhooks", f"an agency may have {MOST_WEBHOOKS} at most")
    return save(Recipient(agency=user.agency, secret=_secret()), webhook, user)


@transaction.atomic
def save(recipient: Recipient, choices: Choices, user: User) -> Recipient:
    is_new = recipient._state.adding
    before, url_before = {} if is_new else _for_history(recipient), recipient.url
    structure_ids = _structure_ids(user.agency, choices.structures)
    vars(recipient).update(choices.model_dump(include=set(Webhook.model_fields) - {"structures"}))
    recipient.kinds = [kind.value for kind in CHOSEN_KINDS if kind in choices.kinds]
    recipient.save()
    recipient.structures.set(structure_ids)
    recipient = of(user.agency).get(pk=recipient.pk)
    changes = log.differences(before, _for_history(recipient))
    if changes or recipient.url != url_before:
        verb = "added" if is_new else "changed"
        _log(recipient, user, verb, f"{verb.capitalize()} the alerts of {recipient}.", changes)
    return recipient


@transaction.atomic
def remove(recipient: Recipient, user: User) -> None:
    """Its lines in the delivery log stay."""
    _log(recipient, user, "removed", f"Stopped the alerts of {recipient}.")
    Parcel.objects.filter(recipient=recipient, delivery=None).delete()
    recipient.delete()


@transaction.atomic
def replace_secret(recipient: Recipient, user: User) -> None:
    if recipient.user:
        raise InputError(str(recipient), "only a webhook has a secret")
    recipient.secret = _secret()
    recipient.save(update_fields=["secret", "updated_at"])
    _log(recipient, user, "rekeyed", f"Replaced the signing secret of {recipient}.")


def send_test(recipient: Recipient) -> Delivery:
    """It goes by the courier, as an alert would."""
    if fault := obstacle(recipient):
        raise InputError(str(recipient), fault)
    waiting = recipient.deliveries.filter(alert_count=0, status=Delivery.Status.WAITING).first()
    return waiting or Delivery.objects.create(
        agency_id=recipient.agency_id,
        recipient=recipient,
        to=str(recipient),
        is_email=recipient.user is not None,
        alert_count=0,
        urgency=Urgency.NONE,
        due_at=timezone.now(),
    )


def _structure_ids(agency: Agency, wanted: Sequence[str]) -> set[int]:
    """By slug, or else by name."""
    if not wanted:
        return set()
    rows = list(agency.structures.values_list("pk", "slug", "name"))
    known: dict[str, list[int]] = {}
    for pk, _, name in rows:
        known.setdefault(name.casefold(), []).append(pk)
    known |= {slug: [pk] for pk, slug, _ in rows}
    found = {text: known.get(text) or known.get(text.casefold(), []) for text in wanted}
    if missing := [text for text, ids in found.items() if not ids]:
        raise InputError("structures", f"there is none called {listed(missing)}")
    return {pk for ids in found.values() for pk in ids}


def _secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def _for_history(recipient: Recipient) -> dict[str, Any]:
    """A webhook's path may be a secret."""
    return choices_of(recipient) | {"name": recipient.name or None, "host": recipient.host or None}


def _log(
    recipient: Recipient, user: User, verb: str, summary: str, changes: Sequence[log.Change] = ()
) -> None:
    action = f"recipient.{verb}"
    log.entry(user.agency_id, user, action, summary, target=recipient.pk, changes=changes).save()
