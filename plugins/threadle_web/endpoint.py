"""A plugin's `Route`, made ready to serve: what its function takes, read off its signature."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import attrs
import trio
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import RequestEntityTooLarge, Unauthorized

from threadle import App, Refused, Route, suggest
from threadle.graph.json_file import parse_json_file
from threadle.sdk.routes import RawRequest
from threadle.structuring import json_keys, structure
from threadle_web.parent_job import nested_as_told

_ID = re.compile(r"(GET|POST|PUT|PATCH|DELETE) (/api/\S+)")
_PART = re.compile(r"\{(\w+)(:path)?\}")


class Endpoint:
    def __init__(self, route: Route) -> None:
        if not (parts := _ID.fullmatch(route.id)):
            raise ValueError("its id must be a method and a path under /api/")
        self.route = route
        self.method = parts[1]
        self.path = _PART.sub(r"{\1}", parts[2])
        self.rule = _PART.sub(lambda part: f"<{'path:' * bool(part[2])}{part[1]}>", parts[2])
        self.path_parts = [name for name, _ in _PART.findall(parts[2])]
        hints = get_type_hints(route.handle, include_extras=True)
        self.returns = route.returns or hints.get("return", dict[str, Any])
        self.query: type | None = hints.get("query")
        self.body: Any = hints.get("body")
        # `Annotated[dict[str, Any], Shape]` is a document that the function checks itself.
        self.takes_document = get_origin(self.body) is Annotated
        if self.takes_document:
            self.body = get_args(self.body)[1]
        self.takes_raw = "raw" in hints
        given = [*self.path_parts, *(name for name in ("query", "body", "raw") if name in hints)]
        inspect.signature(route.handle).bind(None, **dict.fromkeys(given))

    async def check(self, app: App, parts: Mapping[str, str], raw: RawRequest) -> None:
        """The route's own limit, and its own check of who may use it."""
        admits, most = self.route.admits, self.route.most_bytes
        if most is not None and len(raw.content) > most:
            raise RequestEntityTooLarge(f"the body is over this route's limit of {most:,} bytes")
        if admits and not await trio.to_thread.run_sync(lambda: admits(app, **parts, raw=raw)):
            raise Unauthorized(
                "this route takes a secret of its own, not the token. It is missing or wrong.",
                www_authenticate=WWWAuthenticate("bearer"),
            )

    async def call(
        self, app: App, parts: Mapping[str, str], query: Mapping[str, str], raw: RawRequest
    ) -> Any:
        """Returns the reply as JSON text, or the response that the function has made itself."""

        def arguments() -> dict[str, Any]:
            found: dict[str, Any] = dict(parts)
            if self.query:
                found["query"] = _query(self.query, query)
            if self.body:
                found["body"] = self._body(raw.content)
            if self.takes_raw:
                found["raw"] = raw
            return found

        handle = self.route.handle
        if not inspect.iscoroutinefunction(handle):
            return await trio.to_thread.run_sync(lambda: _encoded(handle(app, **arguments())))
        large = len(raw.content) > 1 << 16
        given = await trio.to_thread.run_sync(arguments) if large else arguments()
        # A route with a secret of its own is called by strangers, who may name no folder.
        with nested_as_told({} if self.route.admits else raw.headers):
            return _encoded(await handle(app, **given))

    def _body(self, content: bytes) -> Any:
        try:
            document = parse_json_file(content or b"{}")
        except ValueError as error:
            raise Refused(f"the body is not valid JSON: {error}") from None
        if not isinstance(document, dict):
            raise Refused("the body must be a JSON object")
        return document if self.takes_document else _strictly(self.body, document)


def _query(cls: type, texts: Mapping[str, str]) -> Any:
    hints, values = get_type_hints(cls), dict[str, Any](texts)
    for name, key in json_keys(cls).items():
        if {int, bool} & {hints[name], *get_args(hints[name])} and re.fullmatch(
            r"true|false|0|-?[1-9][0-9]{0,17}", texts.get(key, "")
        ):
            values[key] = json.loads(texts[key])
    return _strictly(cls, values)


def _strictly(cls: type, values: dict[str, Any]) -> Any:
    # Passing over a misnamed limit would spend money in silence.
    known = list(json_keys(cls).values())
    for key in values:
        if key not in known:
            raise Refused(f'unknown field "{key[:100]}"{suggest(key, known)}')
    return structure(values, cls)


def _encoded(reply: object) -> object:
    is_data = isinstance(reply, dict | list) or attrs.has(type(reply))
    return json.dumps(reply, check_circular=False, default=_fields) if is_data else reply


def _fields(record: object) -> dict[str, Any]:
    return {key: getattr(record, name) for name, key in json_keys(type(record)).items()}
