"""An allowance of calls for each token or person, which refills at a steady rate."""

import threading
from time import monotonic
from typing import TYPE_CHECKING

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

if TYPE_CHECKING:
    from rest_framework.views import APIView

# One number for each caller, in the one web process: no cache or broker that could be down.
_full_at_s: dict[int | None, float] = {}
_lock = threading.Lock()


class Allowance(BaseThrottle):
    def allow_request(self, request: Request, view: "APIView") -> bool:
        cost = getattr(view, "costs", {}).get(request.method, 1)
        if not cost:
            return True
        caller = request.user.pk  # a token has an account of its own
        with _lock:
            now_s = monotonic()
            full_at_s = max(_full_at_s.get(caller, now_s), now_s) + cost / settings.API_CALLS_PER_S
            self.wait_s: float = full_at_s - now_s - settings.API_BURST / settings.API_CALLS_PER_S
            if self.wait_s <= 0:
                _full_at_s[caller] = full_at_s
        return self.wait_s <= 0

    def wait(self) -> float:
        return self.wait_s
