from django.urls import path

from shm_portal.pages.views import accounts, members, tokens

urlpatterns = [
    path("profile/", accounts.profile, name="profile"),
    path("join/<str:secret>/", accounts.join, name="join"),
    path("password/reset/", accounts.PasswordReset.as_view(), name="password-reset"),
    path(
        "password/reset/<uidb64>/<token>/",
        accounts.PasswordResetConfirm.as_view(),
        name="password-reset-confirm",
    ),
    path("agency/", members.agency, name="agency"),
    path("members/", members.index, name="members"),
    path("members.<slug:form>", members.download, name="members-list"),
    path("members/<int:member_id>/", members.detail, name="member"),
    path("members/<int:member_id>/reset-link/", members.reset_link, name="member-reset-link"),
    path(
        "invitations/<uuid:invitation_id>/revoke/",
        members.revoke_invitation,
        name="invitation-revoke",
    ),
    path("tokens/", tokens.index, name="tokens"),
    path("tokens.<slug:form>", tokens.download, name="tokens-list"),
    path("tokens/new/", tokens.new, name="token-new"),
    path("tokens/new-logger/", tokens.new_logger, name="logger-new"),
    path("tokens/<uuid:token_id>/", tokens.detail, name="token"),
    path("tokens/<uuid:token_id>/revoke/", tokens.revoke, name="token-revoke"),
]
