from django.urls import path

from shm_portal.api import agencies, tokens

urlpatterns = [
    path("me/", agencies.Me.as_view(), name="me"),
    path("agency/", agencies.OwnAgency.as_view(), name="agency"),
    path("members/", agencies.Members.as_view(), name="members"),
    path("members/<int:member_id>/", agencies.OneMember.as_view(), name="member"),
    path("members/<int:member_id>/reset-link/", agencies.ResetLink.as_view(), name="reset-link"),
    path("invitations/", agencies.Invitations.as_view(), name="invitations"),
    path(
        "invitations/<uuid:invitation_id>/revoke/",
        agencies.RevokeInvitation.as_view(),
        name="invitation-revoke",
    ),
    path("tokens/", tokens.Tokens.as_view(), name="tokens"),
    path("tokens/<uuid:token_id>/", tokens.OneToken.as_view(), name="token"),
    path("tokens/<uuid:token_id>/revoke/", tokens.RevokeToken.as_view(), name="token-revoke"),
]
