"""The dashboard over HTTP. A page asks for each view when it has drawn the last, so nothing queues for it."""

import asyncio
import socket
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from aiohttp import web

from ...stream.errors import InputError
from .. import handling
from ..daemon.signals import on_stop
from ..store.database import default_state
from .access import dashboard_token, link_with
from .guard import has_token, loopback_socket, own_page_only, safety_headers
from .lookout import Lookout
from .view import view_of

_HERE = Path(__file__).parent
_FILES = {
    "/": _HERE / "page.html",
    "/palette.css": _HERE.parent / "charts" / "palette.css",
    "/plotly.min.js": Path(str(files("plotly") / "package_data" / "plotly.min.js")),
} | {f"/{path.name}": path for path in _HERE.iterdir() if path.suffix in (".css", ".js", ".svg")}
_PACE_S = 0.4  # kept here, because browsers slow the timers of a hidden tab to one a minute
_FAREWELL_S = 0.5


def serve_dashboard(
    lookout: Lookout, host: str, port: int, read_only: bool = False, announce: Callable[[str], object] = print
) -> None:
    """Until Ctrl-C or SIGTERM. `announce` is given the page's link. The daemon may come and go.

    Unless `read_only`, the link holds the state folder's token, without which a page can change nothing.
    """
    stops: list[int] = []
    with on_stop(stops.append), loopback_socket(host, port) as listener:
        address, port = listener.getsockname()[:2]
        page = f"http://{f'[{address}]' if ':' in address else address}:{port}/"
        token = None if read_only else dashboard_token(lookout.state or default_state())
        announce(page if token is None else link_with(token, page))
        asyncio.run(_serve(_application(lookout, token), listener, lambda: lookout.keep_watch(stops)))


async def _serve(application: web.Application, listener: socket.socket, work: Callable[[], None]) -> None:
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=_FAREWELL_S)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        await asyncio.to_thread(work)
    finally:
        await runner.cleanup()


def _application(lookout: Lookout, token: str | None) -> web.Application:
    """Without a `token`, nobody can change anything."""
    headers = safety_headers(_FILES["/plotly.min.js"])

    async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers)
        response.headers.setdefault("Cache-Control", "no-store")

    async def file(request: web.Request) -> web.FileResponse:
        return web.FileResponse(_FILES[request.path], headers={"Cache-Control": "no-cache"})

    async def view(request: web.Request) -> web.Response:
        query = request.query
        await asyncio.sleep(_PACE_S if "paced" in query else 0)
        read_only = token is None or not has_token(request, token)
        seen = await asyncio.to_thread(view_of, lookout, query.get("source"), query.get("channel"), read_only)
        response = web.json_response(seen | {"needs_token": read_only and token is not None})
        response.enable_compression()  # for a tunnel: the states of thousands of channels are mostly alike
        return response

    async def act(request: web.Request) -> web.Response:
        if token is None:
            raise web.HTTPForbidden(text="This dashboard is read-only.")
        if not has_token(request, token):
            raise web.HTTPForbidden(text="Changes need the whole link that `aeromon dashboard` prints.")
        form = {name: str(value) for name, value in (await request.post()).items()}
        try:
            await asyncio.to_thread(_act, lookout, request.match_info["action"], form)
        except InputError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        return web.Response(status=204)

    application = web.Application(middlewares=[own_page_only])
    application.on_response_prepare.append(add_headers)
    application.add_routes(web.get(path, file) for path in _FILES)
    application.add_routes([web.get("/view", view), web.post("/{action:acknowledge|shelve|unshelve}", act)])
    return application


def _act(lookout: Lookout, action: str, form: dict[str, str]) -> None:
    if (state := lookout.state) is None:
        raise InputError("alarms are handled in the daemon's folder; start the dashboard with --state")
    ids = handling.parse_ids([form.get("ids", "")])
    if action == "shelve":
        handling.shelve(state, ids, handling.parse_span(form.get("for", "")))
    else:
        (handling.acknowledge if action == "acknowledge" else handling.unshelve)(state, ids)
    with lookout.lock:
        lookout.alarms.read(state)
