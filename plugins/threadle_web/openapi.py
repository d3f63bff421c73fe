"""The OpenAPI document, made from the routes' classes."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from typing import Any, get_args, get_origin

import attrs

import threadle
from threadle.sdk.json_schema import schema_of
from threadle_web.endpoint import Endpoint
from threadle_web.guard import PUBLIC
from threadle_web.messages import Message
from threadle_web.shapes import Failure

Json = dict[str, Any]


def openapi_document(endpoints: Iterable[Endpoint]) -> Json:
    paths: dict[str, Json] = {}
    schemas = _Schemas()
    for endpoint in endpoints:
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "threadle", "version": threadle.__version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": {name: schema_of(cls) for cls, name in schemas.names.items()},
        },
    }


class _Schemas:
    def __init__(self) -> None:
        self.names: dict[type, str] = {}

    def content(self, cls: Any) -> Json:
        media = "text/event-stream" if cls is Message else "application/json"
        return {"content": {media: {"schema": self._reference(cls)}}}

    def _reference(self, cls: Any) -> Json:
        if get_origin(cls) is list:
            return {"type": "array", "items": self._reference(get_args(cls)[0])}
        if not attrs.has(cls):
            return schema_of(cls)
        if cls not in self.names:
            taken = cls.__name__ in self.names.values()
            self.names[cls] = f"{cls.__module__}.{cls.__name__}" if taken else cls.__name__
        return {"$ref": f"#/components/schemas/{self.names[cls]}"}


def _operation(endpoint: Endpoint, schemas: _Schemas) -> Json:
    route = endpoint.route
    summary, _, rest = (inspect.getdoc(route.handle) or route.id).partition("\n\n")
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in endpoint.path_parts
    ]
    query = schema_of(endpoint.query) if endpoint.query else {"properties": {}}
    for name, schema in query["properties"].items():
        given = {"name": name, "in": "query", "required": name in query["required"]}
        parameters.append({**given, "schema": _not_null(schema)})
    operation = {
        "summary": summary,
        **({"description": rest} if rest else {}),
        **({"security": []} if endpoint.path in PUBLIC or route.admits else {}),
        "tags": [endpoint.path.split("/")[2]],
        "parameters": parameters,
        "responses": {
            str(route.status): {"description": "Success.", **schemas.content(endpoint.returns)},
            "default": {"description": "A refusal or a failure.", **schemas.content(Failure)},
        },
    }
    if endpoint.body:
        operation["requestBody"] = {"required": True, **schemas.content(endpoint.body)}
    return operation


def _not_null(schema: Json) -> Json:
    """A query leaves a value out; it cannot say null."""
    return {**schema, "type": schema["type"][0]} if isinstance(schema.get("type"), list) else schema
