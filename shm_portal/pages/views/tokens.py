"""Making, renewing and revoking API tokens."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Case, Q, QuerySet, When
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from shm_portal.agencies import expiry, mail, tokens
from shm_portal.agencies.models import Token
from shm_portal.pages.forms.accounts import ExpiryForm, LoggerForm, TokenForm, faults_on
from shm_portal.pages.views.access import editor, posted, user_of
from shm_portal.reports import lists

TOKENS_PER_PAGE = 50
COLUMNS: lists.Columns[Token] = {
    "name": lambda token: token.user.name,
    "ending": lambda token: token.ending,
    "role": lambda token: "logger" if token.is_logger else token.user.role,
    "read_only": lambda token: token.read_only,
    "structure": lambda token: token.structure and token.structure.slug,
    "status": lambda token: token.status,
    "made_by": lambda token: token.made_by and token.made_by.display_name,
    "expires_at": lambda token: token.expires_at,
    "last_used_at": lambda token: token.last_used_at,
}


def _listed(request: HttpRequest) -> QuerySet[Token]:
    """Those that need renewing first, and the revoked last."""
    rows = tokens.managed_by(user_of(request))
    if sought := request.GET.get("q", "").replace("\0", "").strip():
        names = Q(user__name__icontains=sought) | Q(structure__slug__icontains=sought)
        rows = rows.filter(names | Q(ending=sought[-4:]))
    place = Case(When(expiry.is_running_out(), then=0), When(revoked_at=None, then=1), default=2)
    return rows.annotate(place=place).order_by("place", "-created_at")


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    page = Paginator(_listed(request), TOKENS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "tokens/index.html", {"page": page})


@require_safe
def download(request: HttpRequest, form: str) -> HttpResponseBase:
    return lists.download("tokens", form, COLUMNS, _listed(request).iterator(lists.BATCH_ROWS))


def new(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form = TokenForm(posted(request), user)
    if form.is_valid():
        with faults_on(form):
            return _show_once(request, *tokens.issue(user.agency, user, **form.cleaned_data))
    return render(request, "tokens/new.html", {"form": form})


def new_logger(request: HttpRequest) -> HttpResponse:
    user = editor(request)
    form = LoggerForm(posted(request), user, request.GET.get("structure", ""))
    if form.is_valid():
        asked = form.cleaned_data
        asked["name"] = asked["name"] or f"Logger of {asked['structure'].slug}"
        with faults_on(form):
            return _show_once(request, *tokens.issue(user.agency, user, **asked))
    context = {"form": form, "slugs": form.structures.values_list("slug", flat=True)}
    return render(request, "tokens/new_logger.html", context)


def _show_once(request: HttpRequest, token: Token, secret: str) -> HttpResponse:
    """In the answer itself: a redirect would have to store the secret on the way."""
    context = {"token": token, "secret": secret, "api": mail.link(request, "/api/v1/")}
    return render(request, "tokens/made.html", context)


def _token_of(request: HttpRequest, token_id: UUID) -> Token:
    return get_object_or_404(tokens.managed_by(user_of(request)), pk=token_id)


def detail(request: HttpRequest, token_id: UUID) -> HttpResponse:
    token = _token_of(request, token_id)
    form = ExpiryForm(posted(request), initial={"expires_at": "never"} if token.is_logger else {})
    if form.is_valid():
        with faults_on(form):
            tokens.set_expiry(token, user_of(request), form.cleaned_data["expires_at"])
            messages.success(request, "The token's expiry is saved.")
            return redirect("token", token.pk)
    return render(request, "tokens/detail.html", {"token": token, "form": form})


@require_POST
def revoke(request: HttpRequest, token_id: UUID) -> HttpResponse:
    token = _token_of(request, token_id)
    tokens.revoke(token, user_of(request))
    messages.success(request, f"{token} is revoked.")
    return redirect("tokens")
