"""Email and webhooks. docs/alerts.md describes the environment variables."""

from ipaddress import ip_network

import environ

_env = environ.Env()

# Without a server of its own, Django would try port 25 of this machine.
_email_url = _env.str("EMAIL_URL", "")
_email = _env.email_url_config(_email_url or "dummymail://")
CAN_SEND_EMAIL = bool(_email_url)
EMAIL_BACKEND = _email["EMAIL_BACKEND"]
EMAIL_HOST = _email["EMAIL_HOST"]
EMAIL_PORT = _email["EMAIL_PORT"]
EMAIL_HOST_USER = _email["EMAIL_HOST_USER"]
EMAIL_HOST_PASSWORD = _email["EMAIL_HOST_PASSWORD"]
EMAIL_USE_TLS = _email.get("EMAIL_USE_TLS", False)
EMAIL_USE_SSL = _email.get("EMAIL_USE_SSL", False)
EMAIL_FILE_PATH = _email["EMAIL_FILE_PATH"]
EMAIL_TIMEOUT = 20  # seconds, for each answer of the server
DEFAULT_FROM_EMAIL = _env.str("SHM_FROM_EMAIL", "") or "SHM Portal <shm-portal@localhost>"

# Where webhooks may lead although it is not the public internet.
WEBHOOK_NETWORKS = [
    ip_network(network.strip(), strict=False)
    for network in _env.list("SHM_WEBHOOK_NETWORKS", default=[])
]
