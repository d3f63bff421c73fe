"""A stand-in for GitHub. Every request and reply is held to GitHub's own description of its API."""

import functools
import json
import re

import httpx
import jsonschema

from tests.forge.gitea import installed

REPOSITORY = "/repos/{owner}/{repo}"


@functools.cache
def description():
    def allow_null(schema):
        """OpenAPI 3.0 spells this in its own way."""
        return {"anyOf": [{"type": "null"}, schema]} if schema.get("nullable") is True else schema

    return json.loads(installed("api.github.com.json").read_bytes(), object_hook=allow_null)


def resolved(part):
    if "$ref" not in part:
        return part
    return resolved(functools.reduce(dict.get, part["$ref"].split("/")[1:], description()))


def validate(value, schema):
    jsonschema.Draft4Validator(
        {"components": description()["components"], "allOf": [schema]}
    ).validate(value)


def completed(value, schema):
    """The value, with the least that the schema requires where it says nothing."""
    schema = resolved(schema)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return completed(value, choices[0 if value is None else -1])
    if schema.get("type") == "array":
        return [completed(each, schema["items"]) for each in value or ()]
    if fields := schema.get("properties"):
        given = dict.fromkeys(schema.get("required", ())) | (value or {})
        return {key: completed(each, fields.get(key, {})) for key, each in given.items()}
    least = {"string": "", "integer": 0, "number": 0, "boolean": False, "object": {}}
    return schema.get("enum", [least.get(schema.get("type"))])[0] if value is None else value


class GitHub:
    def __init__(self):
        self.data = {"": {"full_name": "owner/name", "default_branch": "main"}}
        """By path below the repository's. A list is given one row a page, and takes a POST."""
        self.posted = []
        self.faults = []

    def __call__(self, request):
        try:
            return self._answer(request)
        except (AssertionError, LookupError, jsonschema.ValidationError) as fault:
            self.faults.append(f"{request.method} {request.url}: {fault!r:.500}")
            return httpx.Response(400)

    def _answer(self, request):
        assert request.headers["Authorization"] == "Bearer dummy"
        path = re.fullmatch(r"/api/v3/repos/[^/]+/[^/]+(.*)", request.url.path)[1]
        operation = next(
            methods[request.method.lower()]
            for template, methods in description()["paths"].items()
            if template.startswith(REPOSITORY)
            and re.fullmatch(re.sub(r"{[^}]+}", "[^/]+", template.removeprefix(REPOSITORY)), path)
        )
        assert set(request.url.params) <= {resolved(p)["name"] for p in operation["parameters"]}
        status = min(operation["responses"])
        if status == "302":
            return httpx.Response(200, text=self.data[path])
        value, headers = self.data[path], {}
        if request.method == "POST":
            body = json.loads(request.content)
            validate(body, operation["requestBody"]["content"]["application/json"]["schema"])
            self.posted.append(body)
            value = {"id": 9, "number": 1, "body": body["body"]}
        elif isinstance(value, list):
            page = int(request.url.params["page"])
            headers = {"Link": '<next>; rel="next"'} if page < len(value) else {}
            value = value[page - 1 : page]
        schema = resolved(operation["responses"][status])["content"]["application/json"]["schema"]
        validate(reply := completed(value, schema), schema)
        return httpx.Response(int(status), json=reply, headers=headers)
