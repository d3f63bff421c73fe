"""Requests to a forge, with its paging and its rate limits."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Awaitable, Callable
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx
import trio

from threadle import NotFound, ThreadleError, one_line
from threadle_forge.locating import Location

Json = dict[str, Any]
T = TypeVar("T")

PAUSES_S = (1.0, 2.0, 4.0)
"""Before each further try at a forge that is down."""
_MOST_WAIT_S = 3660
_MOST_WAITS = 5
_MOST_PAGES = 200


class Unavailable(ThreadleError):
    """The forge may or may not have carried out the request."""


class Forbidden(ThreadleError):
    pass


class Api:
    def __init__(
        self, client: httpx.AsyncClient, location: Location, log: Callable[[str], None]
    ) -> None:
        self.repository = location.repository
        self._client = client
        self._location = location
        self._log = log

    async def get(self, path: str, **query: Any) -> Any:
        """`path` goes on from the repository's own."""
        return self._json(await self.response(path, **query))

    async def response(self, path: str, **query: Any) -> httpx.Response:
        return await self.retrying(lambda: self._request("GET", path, params=query))

    async def pages(self, path: str, under: str | None = None, **query: Any) -> list[Json]:
        """Every row of a list, which the reply has as its whole or `under` a key."""
        is_github = self._location.kind == "github"
        size = {"per_page": 100} if is_github else {"limit": 50}
        rows: dict[object, Json] = {}
        for page in range(1, _MOST_PAGES + 1):
            response = await self.response(path, **query, **size, page=page)
            found, before = self._json(response), len(rows)
            rows |= {row["id"]: row for row in (found[under] if under else found) or ()}
            # Some of Gitea's lists have no Link header, and some give all their rows on each page.
            if not ("next" in response.links if is_github else len(rows) > before):
                return list(rows.values())
        raise ThreadleError(f"{self.repository}{path} has over {_MOST_PAGES} pages, the most read")

    async def send(self, method: str, path: str, body: Json) -> Json:
        """Is sent once. To try again, first look whether it was carried out: see `retrying`."""
        reply: Json = self._json(await self._request(method, path, json=body))
        return reply

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        for pause in PAUSES_S:
            with contextlib.suppress(Unavailable):
                return await attempt()
            await trio.sleep(pause)
        try:
            return await attempt()
        except Unavailable as error:
            # Of another type, so that a `retrying` round this one does not begin again.
            raise ThreadleError(f"{error}. Try again when it is back.") from None

    async def _request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        server, url = self._location.server, f"{self._location.api}/repos/{self.repository}{path}"
        for waits in itertools.count():
            try:
                # httpx drops the token on a redirect to another host, as to a job's log.
                response = await self._client.request(
                    method, url, follow_redirects=method == "GET", **arguments
                )
            except httpx.HTTPError as error:
                why = str(error) or type(error).__name__
                raise Unavailable(f"{server} cannot be reached ({why})") from None
            if (wait := _wait_asked_for(response)) is None:
                break
            if wait > _MOST_WAIT_S or waits == _MOST_WAITS:
                raise ThreadleError(f"{server} limits the token's rate. Try again in {wait:.0f} s.")
            self._log(f"{server} limits the token's rate: waiting {wait:.0f} s")
            await trio.sleep(wait)
        if response.is_success:
            return response
        status, what = response.status_code, f"{method} {self.repository}{path}"
        said = f"{status} {_complaint(response)}"
        if status >= 500:
            raise Unavailable(f"{server} is down ({said})")
        if status in (404, 410):
            raise NotFound(f"{server} has no {self.repository}{path}, or the token cannot see it")
        if status == 401:
            raise ThreadleError(f"{server} does not accept the token ({said}). Make a new one.")
        if status == 403:
            raise Forbidden(f"the token may not {what} ({said}). Give it that permission.")
        raise ThreadleError(f"{server} refused {what} ({said})")

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            why = "does not answer with JSON. Is that the forge's address?"
            raise ThreadleError(f"{self._location.api} {why}") from None


def _wait_asked_for(response: httpx.Response) -> float | None:
    """In seconds, if the request was turned away by a rate limit."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    with contextlib.suppress(KeyError, ValueError):
        if after := headers.get("retry-after"):
            if after.isdigit():
                return float(after)
            return max(parsedate_to_datetime(after).timestamp() - time.time(), 1)
        if headers["x-ratelimit-remaining"] == "0":
            return max(float(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    # GitHub's secondary limit may come with no header, and then asks for a minute.
    return 60 if response.status_code == 429 or "rate limit" in response.text else None


def _complaint(response: httpx.Response) -> str:
    try:
        reply = response.json()
        details = [
            e.get("message") if isinstance(e, dict) else e for e in reply.get("errors") or ()
        ]
        return one_line("; ".join(filter(None, [reply["message"], *details])), 400)
    except (ValueError, KeyError, AttributeError, TypeError):
        return response.reason_phrase
