"""The two HTTP requests."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator

import httpx

from threadle import StepError
from threadle_openai_compatible.conversations import Message
from threadle_openai_compatible.stream import Reply, error_text

_CONNECT_S = 10
_CHECK_KEY = "Check the key; openaiKeyVariable names the variable that holds it."
_CHECK_URL = "Check that openaiBaseUrl is right; it usually ends in /v1."
_FIXES = {401: _CHECK_KEY, 403: _CHECK_KEY, 404: f"Check the model's name. {_CHECK_URL}"}


class NotAccepted(StepError):
    """No model worked on the request."""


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

    async def chat(self, messages: list[Message], reply: Reply, silence_s: float) -> None:
        body = {
            "model": reply.model,
            "messages": messages,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        try:
            async with self._request("POST", "chat/completions", body, silence_s) as response:
                if "text/event-stream" not in response.headers.get("content-type", ""):
                    raise StepError(f"{response.url} sent no stream. {_CHECK_URL}", retry=False)
                async for received in response.aiter_bytes():
                    reply.feed(received)
        except NotAccepted:
            reply.never_began()
            raise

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
            raise StepError(f"{self.url} was silent for {silence_s:g} s") from None
        except httpx.HTTPError as error:
            raise StepError(f"the connection to {self.url} broke: {error!r}") from None


def _failure(response: httpx.Response, body: bytes) -> StepError:
    status = response.status_code
    fix = _CHECK_URL if status < 400 else _FIXES.get(status, "")
    message = f"{response.url} answered {status}: {error_text(body)}. {fix}".strip()
    # A server that fails on its own side may have done the work first.
    return StepError(message) if status >= 500 else NotAccepted(message, retry=status in (408, 429))
