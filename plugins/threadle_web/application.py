"""The Quart application: the routes of all plugins, behind one guard."""

from __future__ import annotations

import json
import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from quart import Response, request
from quart_trio import QuartTrio
from quart_trio.wrappers import TrioRequest
from werkzeug.exceptions import HTTPException, NotFound, RequestEntityTooLarge

from threadle import App, Route, ThreadleError
from threadle.sdk.routes import RawRequest
from threadle_web import bundle, guard
from threadle_web.credentials import Credentials
from threadle_web.endpoint import Endpoint
from threadle_web.failures import as_reply

MAX_BODY_BYTES = 20 << 20
_PAGES = (
    "/",
    "/file",
    "/map",
    "/timeline",
    "/lineage",
    "/diff",
    "/<any(graph, run, blueprint):_>/<path:__>",
)
_log = logging.getLogger("threadle")


def endpoints_of(app: App, own: Iterable[Route]) -> list[Endpoint]:
    """A plugin's route that cannot be served is reported and skipped."""
    endpoints = {route.id: Endpoint(route) for route in own}
    for route in app.registry.all(Route).values():
        try:
            endpoints.setdefault(route.id, Endpoint(route))
        except Exception as error:
            app.registry.problems.append(f'the route "{route.id}" was skipped: {error}')
    return list(endpoints.values())


def make_application(
    app: App, endpoints: Sequence[Endpoint], port: int, credentials: Credentials
) -> QuartTrio:
    web = QuartTrio("threadle_web", static_folder=None)
    web.config.update(PROVIDE_AUTOMATIC_OPTIONS=False)
    web.request_class = _limited_request(endpoints)
    web.url_map.merge_slashes = False
    self_guarded = {each.route.id for each in endpoints if each.route.admits}

    @web.before_request
    async def check() -> None:
        guard.check(request, port, credentials, needs_token=request.endpoint not in self_guarded)
        # Even if nothing wants it: a reply before the body's end leaves the connection stuck.
        await request.get_data()

    async def page(**_: str) -> Response:
        return await bundle.send_page(request)

    async def asset(name: str) -> Response:
        return await bundle.send_asset(request, name)

    web.after_request(guard.with_headers)
    web.register_error_handler(Exception, _failure)
    web.add_url_rule("/static/<path:name>", "static", asset)
    for rule in _PAGES:
        web.add_url_rule(rule, "page", page)
    for each in endpoints:
        web.add_url_rule(each.rule, each.route.id, _view(app, each), methods=[each.method])
    return web


def _limited_request(endpoints: Sequence[Endpoint]) -> type[TrioRequest]:
    """Quart settles a body's limit before it looks for the route."""
    larger = {
        each.route.id: most
        for each in endpoints
        if (most := each.route.most_bytes) and most > MAX_BODY_BYTES
    }

    class LimitedRequest(TrioRequest):
        def __init__(self, method: str, scheme: str, path: str, *rest: Any, **named: Any) -> None:
            most = named["max_content_length"] = larger.get(f"{method} {path}", MAX_BODY_BYTES)
            super().__init__(method, scheme, path, *rest, **named)
            self.max_content_length = most

    return LimitedRequest


def _view(app: App, endpoint: Endpoint) -> Callable[..., Awaitable[Response]]:
    async def view(**parts: str) -> Response:
        content = await request.get_data(False, False, False)
        raw = RawRequest({name.lower(): text for name, text in request.headers.items()}, content)
        await endpoint.check(app, parts, raw)
        reply = await endpoint.call(app.fresh(), parts, request.args.to_dict(), raw)
        return reply if isinstance(reply, Response) else _json(reply, endpoint.route.status)

    return view


async def _failure(error: Exception) -> Response:
    reply: dict[str, Any]
    if isinstance(error, ThreadleError | OSError):
        reply, status = as_reply(error)
        return _json(json.dumps(reply), status)
    if not isinstance(error, HTTPException):
        _log.error("%s %a failed", request.method, request.path, exc_info=error)
        reply = {"error": f"the server failed: {error!r}. Its log has more.", "code": "failed"}
        return _json(json.dumps(reply), 500)
    message = error.description
    if message == RequestEntityTooLarge.description:
        most = request.max_content_length or MAX_BODY_BYTES
        message = f"the request is over {most >> 20} MiB, which the server refuses"
    elif isinstance(error, NotFound):
        message = "there is no such route. /api/openapi.json lists them."
    reply = {"error": message, "code": error.name.lower().replace(" ", "-")}
    response = _json(json.dumps(reply), error.code or 400)
    response.headers.update([each for each in error.get_headers() if each[0] != "Content-Type"])
    # The rest of the body may still be on its way, and would be taken for the next request.
    response.headers["Connection"] = "close"
    return response


def _json(text: str, status: int) -> Response:
    return QuartTrio.response_class(text, status, mimetype="application/json")
