"""Asks a running server, for commands that were given THREADLE_URL, --port or --detach."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import httpx

from threadle import App, NotFound, ThreadleError
from threadle_web.failures import as_error
from threadle_web.parent_job import parent_headers
from threadle_web.transport import ProvenTransport

if TYPE_CHECKING:
    from threadle import Answer
    from threadle.actions.jobs_client import JobFilter, JobsClient
    from threadle.actions.target import Target

Row = dict[str, Any]


class Client:
    def __init__(self, app: App, url: str) -> None:
        self.url = url
        self.jobs_client: JobsClient = _RemoteJobsClient(self)
        self._http = httpx.Client(base_url=url, transport=ProvenTransport(app), trust_env=False)

    def call(self, route: str, body: object = None, /, **query: object) -> Any:
        method, path = route.split()
        headers = {"Content-Type": "application/json"}
        try:
            response = self._http.request(
                method,
                path,
                params={k: _sendable(v) for k, v in query.items() if v is not None},
                content=None if body is None else json.dumps(body),
                headers=headers | (parent_headers() if method == "POST" else {}),
            )
            reply = response.json()
            error = None if response.is_success else as_error(reply)
        except httpx.InvalidURL as failure:
            raise ThreadleError(f"this cannot be asked of a server: {failure}") from None
        except (ValueError, KeyError, TypeError):
            raise ThreadleError(f"the server at {self.url} gave an unreadable reply") from None
        if error:
            raise error
        return reply

    def start(self, target: Target, fields: Mapping[str, Any]) -> Row:
        from threadle_web.run_request import body_for, naming

        started: Row = self.call("POST /api/run/workflow", naming(target) | body_for(fields))
        return started

    def resume(self, job_id: str, fields: Mapping[str, Any]) -> Row:
        from threadle_web.run_request import body_for

        started: Row = self.call(f"POST {_job(job_id)}/resume", body_for(fields))
        return started


class _RemoteJobsClient:
    def __init__(self, client: Client) -> None:
        self._call = client.call

    def jobs(self, which: JobFilter) -> list[Row]:
        return list(self._call("GET /api/jobs", which=which))

    def job(self, job_id: str) -> Row:
        return dict(self._call(f"GET {_job(job_id)}"))

    def result(self, job_id: str) -> Row:
        return dict(self._call(f"GET {_job(job_id)}/result"))

    def log(self, job_id: str, after: int | None) -> Row:
        return dict(self._call(f"GET {_job(job_id)}/logs", after=after))

    def recent_log(self, limit: int) -> list[Row]:
        return list(self._call("GET /api/jobs/logs/all", limit=limit))

    def answer(self, job_id: str, key: str, answer: Answer) -> Row:
        body = answer._asdict()
        body["forJob"] = body.pop("for_job")
        return dict(self._call(f"POST {_job(job_id)}/gates/{key}", body))

    def steer(self, job_id: str, step: str | None, text: str) -> Row:
        return dict(self._call(f"POST {_job(job_id)}/steer", {"step": step, "text": text}))

    def stop(self, job_id: str) -> Row:
        return dict(self._call(f"DELETE {_job(job_id)}"))


def _job(job_id: str) -> str:
    # Even when escaped, a slash or dots would lead to another route.
    if "/" in job_id or not job_id.strip("."):
        raise NotFound(f'there is no job "{job_id}". `threadle jobs` lists them.')
    return f"/api/jobs/{quote(_sendable(job_id))}"


def _sendable(value: object) -> str:
    return str(value).encode(errors="replace").decode()
