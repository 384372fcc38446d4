"""Who is alerted, and the log of what was sent to them."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from domain.errors import InputError
from shm_portal.alerts import answers, queries, recipients
from shm_portal.alerts.models import Delivery, Recipient
from shm_portal.pages.forms.alerts import ChoicesForm, PersonForm, WebhookForm
from shm_portal.pages.views import access
from shm_portal.pages.views.alerts import PAGE_ROWS, telling_refusals
from shm_portal.reports import lists

COLUMNS: lists.Columns[Delivery] = {
    "id": lambda delivery: delivery.pk,
    "drill": lambda delivery: delivery.is_drill,
    "created_at": lambda delivery: delivery.created_at,
    "to": lambda delivery: delivery.to,
    "channel": lambda delivery: "email" if delivery.is_email else "webhook",
    "escalation": lambda delivery: delivery.is_escalation,
    "alerts": lambda delivery: delivery.alert_count,
    "status": lambda delivery: delivery.status,
    "attempts": lambda delivery: delivery.tries,
    "last_result": lambda delivery: [None, *delivery.attempts.all()][-1],
    "next_attempt_at": lambda delivery: delivery.due_at,
}


@require_safe
def listing(request: HttpRequest) -> HttpResponse:
    user = access.user_of(request)
    rows = sorted(recipients.managed_by(user), key=lambda row: str(row).casefold())
    context = {"recipients": rows, "is_subscribed": any(row.user == user for row in rows)}
    return render(request, "alerts/recipients.html", context)


def mine(request: HttpRequest) -> HttpResponse:
    user = access.user_of(request)
    known = recipients.of(user.agency).filter(user=user).first()
    form = ChoicesForm(access.posted(request), recipients.choices_of(known) if known else None)
    if _saved(form, lambda: recipients.subscribe(user, form.value, user)):
        return _done(request, "Your alerts are saved.")
    return _form_page(request, form, "My alerts", known, is_mine=True)


def add_person(request: HttpRequest) -> HttpResponse:
    user = access.admin(request)
    form = PersonForm(access.posted(request), user.agency)
    if _saved(form, lambda: recipients.subscribe(form.cleaned_data["person"], form.value, user)):
        return _done(request, "The alerts are saved.")
    return _form_page(request, form, "Alert a member by email")


def add_webhook(request: HttpRequest) -> HttpResponse:
    user = access.admin(request)
    form = WebhookForm(access.posted(request))
    if added := _saved(form, lambda: recipients.add_webhook(form.value, user)):
        return render(request, "alerts/secret.html", {"recipient": added})
    return _form_page(request, form, "Add a webhook")


def edit(request: HttpRequest, recipient_id: UUID) -> HttpResponse:
    recipient = _recipient_of(request, recipient_id)
    initial = recipients.choices_of(recipient) | {"name": recipient.name, "url": recipient.url}
    form = (ChoicesForm if recipient.user else WebhookForm)(access.posted(request), initial)
    if _saved(form, lambda: recipients.save(recipient, form.value, access.user_of(request))):
        return _done(request, "The alerts are saved.")
    return _form_page(request, form, f"Alerts of {recipient}", recipient)


@require_POST
def remove(request: HttpRequest, recipient_id: UUID) -> HttpResponse:
    recipient = _recipient_of(request, recipient_id)
    recipients.remove(recipient, access.user_of(request))
    return _done(request, f"{recipient} is no longer alerted.")


@require_POST
def replace_secret(request: HttpRequest, recipient_id: UUID) -> HttpResponse:
    recipient = get_object_or_404(
        access.user_of(request).agency.recipients, pk=recipient_id, user=None
    )
    recipients.replace_secret(recipient, access.admin(request))
    return render(request, "alerts/secret.html", {"recipient": recipient})


@require_POST
def test(request: HttpRequest, recipient_id: UUID) -> HttpResponse:
    with telling_refusals(request):
        recipients.send_test(_recipient_of(request, recipient_id))
        return redirect("deliveries")
    return redirect("recipients")


@require_safe
def deliveries(request: HttpRequest) -> HttpResponse:
    page = Paginator(_log(request), PAGE_ROWS).get_page(request.GET.get("page"))
    return render(request, "alerts/deliveries.html", {"page": page})


@require_safe
def delivery_list(request: HttpRequest, form: str) -> HttpResponseBase:
    return lists.download("deliveries", form, COLUMNS, _log(request).iterator(lists.BATCH_ROWS))


@require_POST
def retry(request: HttpRequest, delivery_id: UUID) -> HttpResponse:
    user = access.user_of(request)
    delivery = get_object_or_404(user.agency.deliveries, pk=delivery_id)
    if not queries.deliveries(user).filter(pk=delivery_id).exists():
        raise PermissionDenied
    with telling_refusals(request):
        answers.retry(delivery)
    return redirect("deliveries")


def _log(request: HttpRequest) -> QuerySet[Delivery]:
    rows = queries.deliveries(access.user_of(request)).order_by("-created_at", "pk")
    status = request.GET.get("status")
    return rows.filter(status=status) if status in Delivery.Status.values else rows


def _recipient_of(request: HttpRequest, recipient_id: UUID) -> Recipient:
    user = access.user_of(request)
    recipient = get_object_or_404(recipients.of(user.agency), pk=recipient_id)
    if recipient.user != user:
        access.admin(request)
    return recipient


def _saved(form: ChoicesForm, save: Callable[[], Recipient]) -> Recipient | None:
    try:
        return save() if form.is_valid() else None
    except InputError as error:
        form.refuse(error)
        return None


def _done(request: HttpRequest, words: str) -> HttpResponse:
    messages.info(request, words)
    return redirect("recipients")


def _form_page(
    request: HttpRequest, form: ChoicesForm, title: str, known: Recipient | None = None, **more: Any
) -> HttpResponse:
    context = {"form": form, "title": title, "recipient": known, **more}
    return render(request, "alerts/recipient_form.html", context)
