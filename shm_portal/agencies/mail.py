"""Emails to one person, and the links in them."""

import logging
from email.errors import MessageError
from typing import Any

from django.conf import settings
from django.core.mail import send_mail
from django.http import HttpRequest
from django.template.loader import render_to_string

logger = logging.getLogger(__name__)


def site() -> str:
    """What goes before a path. Empty if the portal has no public address."""
    public = settings.PUBLIC_URL
    return f"{public.scheme}://{public.netloc}" if public.netloc else ""


def link(request: HttpRequest, path: str) -> str:
    """Never from the Host header, which the sender of a request chooses."""
    return (site() or f"http://127.0.0.1:{request.get_port()}") + path


def send(address: str, subject: str, template: str, context: dict[str, Any]) -> bool:
    """Whether a mail server took it."""
    if not settings.CAN_SEND_EMAIL:
        return False
    body = render_to_string(f"mail/{template}.txt", context)
    try:
        return bool(send_mail(subject, body, None, [address]))
    except (OSError, ValueError, MessageError) as error:
        logger.warning("The email “%s” was not sent: %s", subject, error)
        return False
