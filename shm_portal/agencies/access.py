"""Who is calling the API, and whether they may."""

from typing import TYPE_CHECKING

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from shm_portal.agencies.accounts import token_holder
from shm_portal.agencies.models import Role, User

if TYPE_CHECKING:
    from rest_framework.views import APIView


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        user = token_holder(token.strip())
        if user is None:
            raise AuthenticationFailed("This token is not valid.")
        return user, None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class ByRole(BasePermission):
    def has_permission(self, request: Request, view: "APIView") -> bool:
        user = request.user
        if request.method in SAFE_METHODS:
            least = getattr(view, "readers", Role.VIEWER)
        else:
            least = getattr(view, "writers", Role.ENGINEER)
        self.message = f"This needs the role of {least} or above."
        return isinstance(user, User) and user.has_role(least)


ReadOrEdit = ByRole
