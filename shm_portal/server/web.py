"""The web server. A request's body waits on disk, so that a slow upload holds no thread."""

import gc
import sys
from collections.abc import Callable

from django.conf import settings
from django.urls import resolve
from waitress import create_server
from waitress.channel import HTTPChannel

from ingest import limits
from shm_portal.health import lookout
from shm_portal.server.bodies import Parser
from shm_portal.wsgi import application

THREADS = 16  # an export holds one for as long as it is being downloaded
CONNECTIONS = 4000  # each streaming logger holds one open; past it, nobody is answered
GC_OBJECTS = 15_000  # at 700 every page is slowed, and at 50,000 one in ten pauses for 50 ms
MULTIPART_OVERHEAD_BYTES = 1 << 20


class _Channel(HTTPChannel):
    parser_class = Parser

    def writable(self) -> bool:
        if self.total_outbufs_len:
            # A thread is sending its own answer. Waitress would spin until it had finished.
            with self.outbuf_lock:
                pass
        return super().writable()


def serve(host: str, port: int, on_listening: Callable[[], None]) -> None:
    _allow_open_files(THREADS * limits.MAX_FILES + CONNECTIONS + 1024)
    resolve("/healthz")  # imports every view now, and not during the first request
    gc.freeze()  # so that no request waits while a collection walks them
    gc.set_threshold(GC_OBJECTS)
    server = create_server(
        application,
        host=host,
        port=port,
        threads=THREADS,
        connection_limit=CONNECTIONS,
        url_scheme=settings.PUBLIC_URL.scheme or "http",
        # Refused on its Content-Length, before any of it is read.
        max_request_body_size=limits.MAX_RECORD_BYTES + MULTIPART_OVERHEAD_BYTES,
        recv_bytes=1 << 18,
        asyncore_use_poll=True,
        **proxy_trust(),
    )
    server.channel_class = _Channel
    lookout.start()
    on_listening()
    server.run()


def proxy_trust() -> dict[str, object]:
    """Only a proxy can reach the port, and its own address changes with a container's network."""
    if not settings.PROXIES:
        return {}
    return {
        "trusted_proxy": "*",
        "trusted_proxy_count": settings.PROXIES,  # from the right, so not what a caller wrote
        "trusted_proxy_headers": {"x-forwarded-for"},
    }


def _allow_open_files(count: int) -> None:
    """Django holds each file of an upload open, and a login shell may allow only 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < count else count, hard))
