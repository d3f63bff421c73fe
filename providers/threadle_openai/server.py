"""Makes the two HTTP requests: for the models, and for an answer."""

from __future__ import annotations

import contextlib
import time
from collections.abc import AsyncIterator
from typing import Any

import httpx

from threadle import StepError
from threadle.sdk.providers.failures import call_failure
from threadle.sdk.providers.strict_schemas import is_strict
from threadle_openai.conversations import Message
from threadle_openai.stream import Reply, error_text

Json = dict[str, Any]

_CONNECT_S = 10
_CHECK_KEY = "Check the key; openaiKeyVariable names the variable that holds it."
_CHECK_URL = "Check that openaiBaseUrl is right; it usually ends in /v1."
_FIXES = {401: _CHECK_KEY, 403: _CHECK_KEY, 404: f"Check the model's name. {_CHECK_URL}"}


class NotAccepted(StepError):
    """No model worked on the request."""

    def __init__(self, message: str, status: int | None = None) -> None:
        may_pass = status in (None, 408, 429)
        super().__init__(message, retry=may_pass, unavailable=may_pass)
        self.status = status


class Server:
    def __init__(self, url: str, key: str | None) -> None:
        self.url = url
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    async def models(self) -> list[str]:
        async with self._request("GET", "models", None, _CONNECT_S) as response:
            await response.aread()
        try:
            return [model["id"] for model in response.json()["data"] or ()]
        except (ValueError, LookupError, TypeError):
            raise StepError(f"{response.url} lists no models. {_CHECK_URL}", retry=False) from None

    async def chat(
        self,
        messages: list[Message],
        reply: Reply,
        schema: Json | None,
        silence_s: float,
        effort: str | None = None,
    ) -> None:
        body: Json = {
            "model": reply.model,
            "messages": messages,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if effort:
            body["reasoning_effort"] = effort
        if schema is not None:
            shape = {"name": "answer", "schema": schema, "strict": is_strict(schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        try:
            async with self._request("POST", "chat/completions", body, silence_s) as response:
                if "text/event-stream" not in response.headers.get("content-type", ""):
                    raise StepError(f"{response.url} sent no stream. {_CHECK_URL}", retry=False)
                async for received in response.aiter_bytes():
                    reply.feed(received)
        except NotAccepted as refusal:
            if schema is not None and refusal.status in (400, 422):
                # Not every server takes every schema. The prompt has it too, and the node checks.
                await self.chat(messages, reply, None, silence_s, effort)
                return
            reply.never_began()
            raise _as_a_limit(refusal) or refusal from None

    @contextlib.asynccontextmanager
    async def _request(
        self, method: str, path: str, body: object, silence_s: float
    ) -> AsyncIterator[httpx.Response]:
        timeout = httpx.Timeout(silence_s, connect=_CONNECT_S)
        try:
            async with (
                httpx.AsyncClient(headers=self._headers, timeout=timeout) as client,
                client.stream(method, f"{self.url}/{path}", json=body) as response,
            ):
                if not response.is_success:
                    raise _failure(response, await response.aread())
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            raise NotAccepted(
                f"cannot reach {self.url}: {str(error) or 'it timed out'}. "
                "Start the server, or correct openaiBaseUrl."
            ) from None
        except httpx.TimeoutException:
            raise StepError(
                f"{self.url} was silent for {silence_s:g} s", unavailable=True
            ) from None
        except httpx.HTTPError as error:
            why = f"the connection to {self.url} broke: {error!r}"
            raise StepError(why, unavailable=True) from None


def _failure(response: httpx.Response, body: bytes) -> StepError:
    status = response.status_code
    fix = _CHECK_URL if status < 400 else _FIXES.get(status, "")
    message = f"{response.url} answered {status}: {error_text(body)}. {fix}".strip()
    # A server that fails on its own side may have done the work first.
    return StepError(message, unavailable=True) if status >= 500 else NotAccepted(message, status)


def _as_a_limit(refusal: NotAccepted) -> StepError | None:
    """A hosted API gives 429 also for a usage limit and for spent credit."""
    if refusal.status not in (402, 429):
        return None
    text, status = str(refusal), refusal.status
    return call_failure("openai-compatible", text, login="", at=time.time(), status=status)
