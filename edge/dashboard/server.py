"""The dashboard over HTTP. A page asks for each view when it has drawn the last, so nothing queues for it."""

import asyncio
import socket
from collections.abc import Callable
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from ...stream.errors import InputError
from .. import handling
from ..charts import SCRIPTS, STYLES
from ..daemon.signals import on_stop
from ..store.database import default_state
from .access import dashboard_token, link_with
from .guard import SAFETY_HEADERS, has_token, loopback_socket, own_page_only
from .lookout import Lookout
from .onset import onset_of
from .past_alarms import past_alarms
from .plots import Json
from .view import view_of

_HERE = Path(__file__).parent
_OWN = (path for path in _HERE.iterdir() if path.suffix in (".css", ".js", ".svg"))
_FILES = {"/": _HERE / "page.html"} | {f"/{path.name}": path for path in (*STYLES, *SCRIPTS, *_OWN)}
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
    searching = asyncio.Lock()  # one search of the disk at a time, however many pages ask

    def refusal(request: web.Request) -> str | None:
        """Why this page can change nothing."""
        if token is None:
            return "The dashboard was started with --read-only."
        if not has_token(request, token):
            return "To handle alarms, open the whole link that `aeromon dashboard` printed when it started."
        if lookout.state is None:
            return "To handle alarms, give the dashboard the daemon's folder with --state."
        return None

    async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(SAFETY_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")

    async def file(request: web.Request) -> web.FileResponse:
        return web.FileResponse(_FILES[request.path], headers={"Cache-Control": "no-cache"})

    async def view(request: web.Request) -> web.Response:
        query, why = request.query, refusal(request)
        await asyncio.sleep(_PACE_S if "paced" in query else 0)
        seen = await asyncio.to_thread(view_of, lookout, query.get("source"), query.get("channel"), bool(why))
        return _answer(seen | {"read_only": why})

    async def history(request: web.Request) -> web.Response:
        async with searching:
            return _answer(
                await asyncio.to_thread(past_alarms, lookout, request.query, bool(refusal(request)))
            )

    async def onset(request: web.Request) -> web.Response:
        alarm_id, also = next(handling.parse_ids([request.query.get("alarm", "")])), request.query.get("also")
        async with searching:
            return _answer(await asyncio.to_thread(onset_of, lookout, alarm_id, also))

    async def act(request: web.Request) -> web.Response:
        if why := refusal(request):
            raise web.HTTPForbidden(text=why)
        form = {name: str(value) for name, value in (await request.post()).items()}
        await asyncio.to_thread(_act, lookout, request.match_info["action"], form)
        return web.Response(status=204)

    application = web.Application(middlewares=[own_page_only, _explaining])
    application.on_response_prepare.append(add_headers)
    application.add_routes(web.get(path, file) for path in _FILES)
    application.add_routes([web.get("/view", view), web.get("/history", history), web.get("/onset", onset)])
    application.add_routes([web.post("/{action:acknowledge|unacknowledge|shelve|unshelve}", act)])
    return application


@web.middleware
async def _explaining(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except InputError as error:
        raise web.HTTPBadRequest(text=str(error)) from None


def _answer(content: Json) -> web.Response:
    response = web.json_response(content)
    response.enable_compression()  # for a tunnel: the states of thousands of channels are mostly alike
    return response


def _act(lookout: Lookout, action: str, form: dict[str, str]) -> None:
    state, ids = lookout.folder, handling.parse_ids([form.get("ids", "")])
    if action == "acknowledge":
        handling.acknowledge(
            state, ids, form["false"] == "true" if "false" in form else None, form.get("note")
        )
    elif action == "shelve":
        handling.shelve(state, ids, handling.parse_span(form.get("for", "")))
    else:
        (handling.unacknowledge if action == "unacknowledge" else handling.unshelve)(state, ids)
    with lookout.lock:
        lookout.alarms.read(state)
