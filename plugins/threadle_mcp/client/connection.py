"""One connection to a server, whose every failure is a `StepError` with no secret in it."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar

import httpx2
import trio
from mcp import Client, MCPError
from mcp.types import CONNECTION_CLOSED, CallToolResult, Implementation, Tool

import threadle
from threadle import StepError
from threadle.process.variables import inherited_variable
from threadle_mcp.client.masking import Masks
from threadle_mcp.client.servers import Server
from threadle_mcp.client.transports import Link
from threadle_mcp.server.nesting import NODE_META, PARENT_NODE

T = TypeVar("T")

_STDERR_LINES = 15
_QUOTED_CHARS = 2000
_JUNK_CHARS = 200

# Without a handler Python prints the SDK's warnings, which have tracebacks and whole URLs.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Connection:
    """`hold` must be running in some task. No request is ever sent twice."""

    def __init__(self, server: Server, owner: str | None) -> None:
        self.server = server
        self._owner = owner
        self.masks = Masks(server.usable)
        self._link = Link(server.usable, owner)
        self._client: Client | None = None
        self._error: BaseException | None = None
        self.tools: dict[str, Tool] = {}
        """The server's tools, as of the last `list_tools`."""
        self._settled = trio.Event()
        self._scope = trio.CancelScope()
        self._users = 0
        self._retired = False
        self.closed = trio.Event()

    @property
    def is_usable(self) -> bool:
        return not (self._retired or self._link.fault or self.closed.is_set())

    async def hold(self) -> None:
        """Connect, and stay so until this is cancelled or the server fails. It never raises."""
        info = Implementation(name="threadle", version=threadle.__version__)
        try:
            with self._scope:
                async with Client(self._link.opened(), client_info=info, cache=None) as client:
                    self._client = client
                    self._settled.set()
                    await trio.sleep_forever()
        except Exception as error:
            self._error = error
        except BaseExceptionGroup as group:
            self._error, cancelled = group.split(Exception)
            if cancelled:
                raise cancelled from None
        finally:
            self._settled.set()
            self.closed.set()

    async def list_tools(self, timeout_s: float) -> None:
        async def list_all(client: Client) -> dict[str, Tool]:
            found: dict[str, Tool] = {}
            cursor = None
            while True:
                page = await client.list_tools(cursor=cursor)
                found |= {t.name: t for t in page.tools if self.server.usable.allows(t.name)}
                if not (cursor := page.next_cursor):
                    return found

        self.tools = await self._ask(list_all, "list its tools", timeout_s)

    async def call(self, tool: str, arguments: dict[str, Any], timeout_s: float) -> CallToolResult:
        meta: Any = None
        if self.server.usable.transport == "stdio":
            meta = {NODE_META: inherited_variable(PARENT_NODE, from_ancestors=False)}
        return await self._ask(
            lambda client: client.call_tool(tool, arguments, meta=meta),
            f'answer "{tool}"',
            timeout_s,
        )

    async def _ask(
        self, request: Callable[[Client], Awaitable[T]], task: str, timeout_s: float
    ) -> T:
        with self.in_use():
            with trio.move_on_after(timeout_s):
                await self._settled.wait()
                if self._client is None or self.closed.is_set():
                    raise self._failure(self._error, task if self._client else "start")
                try:
                    return await request(self._client)
                except Exception as error:
                    if isinstance(error, MCPError) and error.code == CONNECTION_CLOSED:
                        self._retired = True
                        # The cause of a broken HTTP link comes out of `hold`.
                        with trio.move_on_after(0 if self._link.fault else 1):
                            await self.closed.wait()
                    self._retired = self._retired or self._link.http_status == 404
                    raise self._failure(self._error or error, task) from None
            # Only ending the server makes sure that the tool stops.
            self._retired = True
            what = f"did not {task if self._client else 'start'} within {timeout_s:g} s"
            raise self._error_saying(what + (" (the node's timeoutMs)" if self._owner else ""))

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """A connection that has failed one call is closed once the others have their answers."""
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            if not (self._users or self.is_usable):
                self._scope.cancel()

    def _failure(self, error: BaseException | None, task: str) -> StepError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        link, mask = self._link, self.masks.message
        if link.junk:
            return self._error_saying(f"{link.fault}: {mask(link.junk)[:_JUNK_CHARS]}")
        if link.fault:
            return self._error_saying(f"{link.fault} before it could {task}")
        if link.http_status in (401, 403):
            return self._error_saying(
                f"refused the request (HTTP {link.http_status}). Give it a token in its headers, "
                f"in {self.server.source}; threadle does not sign in with OAuth."
            )
        why = mask(str(error) or type(error).__name__)[:_QUOTED_CHARS] if error else "it was closed"
        if link.http_status:
            why = f"HTTP {link.http_status} from {self.masks.target}"
        elif isinstance(error, httpx2.TransportError):
            why = f"no connection to {self.masks.target} ({why})"
        return self._error_saying(f"failed to {task}: {why}")

    def _error_saying(self, what: str) -> StepError:
        # Masked before it is cut, so that no half of a secret is left.
        said = self.masks.message(self._link.stderr.decode(errors="replace")).strip()
        tail = "\n".join(said[-_QUOTED_CHARS:].splitlines()[-_STDERR_LINES:])
        stderr = f"\nThe end of its stderr:\n{tail}" if tail else ""
        return StepError(f'the MCP server "{self.server.name}" {what}{stderr}')
