"""One's own account: joining, the profile and the password."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.contrib.messages.views import SuccessMessageMixin
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.utils.decorators import method_decorator
from django.views.decorators.debug import sensitive_post_parameters

from shm_portal.agencies import invitations, members, passwords
from shm_portal.agencies.acting import acting
from shm_portal.agencies.models import User
from shm_portal.pages.forms.accounts import JoinForm, ProfileForm, ResetForm, faults_on
from shm_portal.pages.views.access import posted, user_of


@sensitive_post_parameters()
def profile(request: HttpRequest) -> HttpResponse:
    form = ProfileForm(posted(request), user_of(request))
    if form.is_valid():
        with faults_on(form):
            members.change_profile(user_of(request), **form.cleaned_data)
            messages.success(request, "Your profile is saved.")
            return redirect("profile")
    return render(request, "accounts/profile.html", {"form": form})


@login_not_required
@sensitive_post_parameters()
def join(request: HttpRequest, secret: str) -> HttpResponse:
    """Opening the link uses nothing up, as mail scanners open every link."""
    invitation = invitations.find(secret)
    if not invitation:
        return render(request, "accounts/join.html", status=404)
    form = JoinForm(posted(request))
    if form.is_bound:
        # Checked in turn, so that a form sent twice finds its username taken and does not fail.
        with faults_on(form), acting(invitation.agency, None):
            if form.is_valid():
                invitations.accept(invitation, form.save(commit=False))
        if not form.errors:
            login(request, form.instance, "django.contrib.auth.backends.ModelBackend")
            return redirect("portfolio")
    return render(request, "accounts/join.html", {"form": form, "invitation": invitation})


class PasswordChange(SuccessMessageMixin, auth.PasswordChangeView):
    template_name = "accounts/password.html"
    success_url = reverse_lazy("portfolio")
    success_message = "Your password is changed."

    @transaction.atomic
    def form_valid(self, form: Any) -> HttpResponse:
        passwords.note_new_password(form.user, form.user, "Changed their password.")
        return super().form_valid(form)


@method_decorator(login_not_required, name="dispatch")
class PasswordReset(SuccessMessageMixin, auth.PasswordResetView):
    template_name = "accounts/reset.html"
    form_class = ResetForm
    success_url = reverse_lazy("login")
    success_message = (
        "If a login has that address, a link is on its way. "
        f"At most {passwords.EMAILS_AN_HOUR} are sent in an hour."
    )

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not settings.CAN_SEND_EMAIL:
            return render(request, self.template_name)
        return super().dispatch(request, *args, **kwargs)


class PasswordResetConfirm(SuccessMessageMixin, auth.PasswordResetConfirmView):
    template_name = "accounts/reset_confirm.html"
    token_generator = passwords.keys
    success_url = reverse_lazy("login")
    success_message = "Your password is changed. Log in with it."

    def get_user(self, uidb64: str) -> User | None:
        user = super().get_user(uidb64)
        return user if isinstance(user, User) and user.is_active and not user.is_token else None

    @transaction.atomic
    def form_valid(self, form: Any) -> HttpResponse:
        passwords.note_new_password(form.user, form.user, "Reset their password with a link.")
        return super().form_valid(form)
