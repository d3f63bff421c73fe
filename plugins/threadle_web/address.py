"""Where a server is. It is always on this machine."""

from __future__ import annotations

from urllib.parse import urlsplit

from threadle import UsageError

HOST = "127.0.0.1"
NAMES = (HOST, "localhost")
DEFAULT_PORT = 4570


def server_url(url: str | None, port: int | None) -> str:
    """Refuses any other host, since the token goes with every request."""
    if url:
        try:
            parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
            port = parts.port or 80
            sound = parts.scheme == "http" and parts.hostname in NAMES
        except ValueError:
            sound = False
        if not sound or parts.path.strip("/") or parts.query or "@" in parts.netloc:
            raise UsageError(
                f"THREADLE_URL must look like http://{HOST}:{DEFAULT_PORT}: the token is sent to "
                "this machine only. To reach another, forward its port with `ssh -L`."
            )
    return f"http://{HOST}:{DEFAULT_PORT if port is None else port}"
