"""Keeps everything but the dashboard's own page, on this machine, from reading it or acting through it."""

import hmac
import re
import socket
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler

from ...stream.errors import InputError

_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:; style-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
SAFETY_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_HOST = re.compile(r"(?:\[([^]]+)\]|([^:]+))(?::[0-9]{1,5})?")


def loopback_socket(host: str, port: int) -> socket.socket:
    """Listening. Raises InputError for any address that another machine could reach."""
    if not _is_loopback(host):
        raise InputError(
            f"--host {host}: reading needs no login, so the dashboard serves only on loopback; from another "
            f"machine use an SSH tunnel: ssh -N -L {port}:127.0.0.1:{port} THIS_MACHINE"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server(("127.0.0.1" if host == "localhost" else host, port), family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise InputError(f"--port {port}: cannot serve on {host} ({cause}); 0 takes any free port") from None


@web.middleware
async def own_page_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    # A page can point a name of its own at loopback. Any port will do, since a tunnel may change it.
    host = _HOST.fullmatch(request.headers.get("Host", "").lower())
    if not host or not _is_loopback(host[1] or host[2]):
        raise web.HTTPForbidden(text="Ask for 127.0.0.1 or localhost.\n")
    # Browsers name the origin of every POST, and of whatever a script asks of another origin.
    own = f"http://{host[0]}"
    origin = request.headers.get("Origin", own if request.method in ("GET", "HEAD") else "")
    # Images and scripts come without one. A link to the page is harmless: its owner cannot read it.
    is_link = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
    is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if origin != own or (is_foreign and not is_link):
        raise web.HTTPForbidden(text="Only the dashboard's own page may ask this.\n")
    return await handler(request)


def has_token(request: web.Request, token: str) -> bool:
    given = request.headers.get("Authorization", "")
    return given.isascii() and hmac.compare_digest(given, f"Bearer {token}")


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
