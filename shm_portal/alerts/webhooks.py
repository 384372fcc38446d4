"""A delivery as a call of a webhook, signed as Standard Webhooks describes."""

import json
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus
from http.client import HTTPException

from standardwebhooks import Webhook
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import ConnectTimeoutError
from urllib3.util import Url

from shm_portal.alerts import addresses, queries
from shm_portal.alerts.bodies import AlertBody
from shm_portal.alerts.models import Delivery, Recipient
from shm_portal.alerts.sending import Result, Send

CONNECT_S = 5.0
ANSWER_S = 15.0
MOST_ADDRESSES = 4


def prepare(delivery: Delivery, recipient: Recipient, own_url: str) -> Send:
    alerts = queries.carried_by(delivery)
    kind = "test" if not alerts else "escalated" if delivery.is_escalation else "raised"
    payload = {
        "type": f"{'drill.' * delivery.is_drill}alerts.{kind}",
        "timestamp": f"{delivery.created_at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "data": {
            "agency": delivery.agency.name,
            "drill": delivery.is_drill,
            "alerts": [AlertBody.of(alert, own_url).model_dump(mode="json") for alert in alerts],
        },
    }
    return partial(call, recipient.url, recipient.secret, str(delivery.pk), json.dumps(payload))


def call(url: str, secret: str, message_id: str, body: str) -> Result:
    """Through no proxy, following no redirect, and keeping nothing of the answer but its status."""
    try:
        parts = addresses.parsed(url)
        checked = addresses.resolved(parts)[:MOST_ADDRESSES]
    except addresses.Refused as error:
        # Not final: a network that is failing may give a wrong address for a while.
        return Result(False, f"Not sent: {error}.")
    now = datetime.now(UTC)
    headers = {
        "Host": parts.netloc or "",
        "Content-Type": "application/json",
        "User-Agent": "SHM-Portal",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }
    with closing(_connected(parts, checked)) as connection:
        status = _post(connection, parts.request_uri, body.encode(), headers)
    words = f"HTTP {status}" + "; redirects are not followed" * (300 <= status < 400)
    return Result(200 <= status < 300, words, is_final=status == HTTPStatus.GONE)


def _connected(parts: Url, checked: Sequence[str]) -> HTTPConnection:
    for address in checked[:-1]:
        with suppress(ConnectTimeoutError):  # which a refused connection is too
            return _connect(parts, address)
    return _connect(parts, checked[-1])


def _connect(parts: Url, address: str) -> HTTPConnection:
    """The certificate is still checked against the name."""
    port, name = addresses.port_of(parts), addresses.host_of(parts)
    if parts.scheme == "https":
        connection: HTTPConnection = HTTPSConnection(
            address, port, timeout=CONNECT_S, server_hostname=name
        )
    else:
        connection = HTTPConnection(address, port, timeout=CONNECT_S)
    connection.connect()
    return connection


def _post(connection: HTTPConnection, path: str, body: bytes, headers: dict[str, str]) -> int:
    # A socket's own timeout starts again with each byte of an answer that trickles in.
    started_s = time.monotonic()
    deadline = threading.Timer(ANSWER_S, _cut, [connection.sock])
    deadline.daemon = True
    deadline.start()
    connection.timeout = 2 * ANSWER_S
    try:
        connection.request("POST", path, body, headers, preload_content=False)
        with closing(connection.getresponse()) as response:
            return response.status
    except (OSError, HTTPException) as error:
        if time.monotonic() - started_s >= ANSWER_S:
            raise TimeoutError(f"no answer within {ANSWER_S:g} s") from error
        if isinstance(error, OSError):
            raise
        raise ConnectionError("the answer was not HTTP") from error
    finally:
        deadline.cancel()


def _cut(connected: socket.socket) -> None:
    with suppress(OSError):
        connected.shutdown(socket.SHUT_RDWR)
