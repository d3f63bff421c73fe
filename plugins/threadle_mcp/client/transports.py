"""The SDK's two streams of messages, over a child's pipes or over HTTP.

The SDK's own stdio client is not used: its child would be no job's, and it hides junk on stdout.
"""

from __future__ import annotations

import contextlib
import math
import os
import signal
from collections.abc import AsyncIterator
from typing import Any

import anyio
import httpx2
import trio
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from threadle.process.talking import PipedProcess, talking_to
from threadle_mcp.client.definitions import Definition

MAX_MESSAGE_BYTES = 64 << 20
_STDERR_BYTES = 1 << 16
_LAST_WORDS_S = 0.5
_INHERITED = (
    "HOME",
    "LOGNAME",
    "USER",
    "PATH",
    "SHELL",
    "TERM",
    "LANG",
    "LC_ALL",
    "TZ",
    "TMPDIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "THREADLE_CONFIG_DIR",
    "THREADLE_MCP_DEPTH",
    "THREADLE_MCP_STACK",
)


class Link:
    """One way to a server, and what was seen of its troubles. Nothing here is masked yet."""

    def __init__(self, definition: Definition, owner: str | None) -> None:
        self._definition = definition
        self._owner = owner
        self.stderr = b""
        self.fault: str | None = None
        """Why the link is of no more use."""
        self.junk = ""
        self.http_status: int | None = None
        """The status of the last request, if that was refused."""

    def opened(self) -> contextlib.AbstractAsyncContextManager[Any]:
        return self._over_pipes() if self._definition.transport == "stdio" else self._over_http()

    @contextlib.asynccontextmanager
    async def _over_http(self) -> AsyncIterator[Any]:
        async def note(response: httpx2.Response) -> None:
            if response.request.method == "POST" or self._definition.transport == "sse":
                self.http_status = response.status_code if response.is_error else None

        def client(headers: object = None, timeout: object = None, auth: object = None) -> Any:
            # The node's own time limit is the only one.
            hooks = {"response": [note]}
            return httpx2.AsyncClient(headers=own_headers, timeout=None, event_hooks=hooks)

        url, own_headers = self._definition.url, dict(self._definition.headers)
        limit = MAX_MESSAGE_BYTES
        if self._definition.transport == "sse":
            async with sse_client(
                url, httpx_client_factory=client, max_sse_event_size=limit
            ) as streams:
                yield streams
        else:
            async with (
                client() as http,
                streamable_http_client(url, http_client=http, max_sse_event_size=limit) as streams,
            ):
                yield streams

    @contextlib.asynccontextmanager
    async def _over_pipes(self) -> AsyncIterator[Any]:
        found = self._definition
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {**found.env}
        # No send ever waits, so a server that has stopped reading cannot hold up a cancel.
        arrived, incoming = anyio.create_memory_object_stream[SessionMessage](math.inf)
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage](math.inf)
        stderr_ended = trio.Event()

        async def write() -> None:
            assert child.stdin is not None
            with contextlib.suppress(trio.BrokenResourceError):
                async for each in to_send:
                    line = each.message.model_dump_json(by_alias=True, exclude_unset=True)
                    await child.stdin.send_all(line.encode() + b"\n")

        async def keep_stderr() -> None:
            assert child.stderr is not None
            async for chunk in child.stderr:
                self.stderr = (self.stderr + chunk)[-_STDERR_BYTES:]
            stderr_ended.set()

        async def read() -> None:
            assert child.stdout is not None
            with arrived, contextlib.suppress(anyio.BrokenResourceError):
                with reading:
                    async for message in self._messages(child.stdout):
                        await arrived.send(message)
                with trio.move_on_after(_LAST_WORDS_S):
                    await child.wait()
                    await stderr_ended.wait()
                self.fault = self.fault or _ending(child.returncode)

        with arrived, incoming, outgoing, to_send:
            async with (
                talking_to(found.argv, cwd=found.cwd, env=env, owner=self._owner) as child,
                trio.open_nursery() as nursery,
            ):
                reading = trio.CancelScope()
                for task in (write, keep_stderr, read):
                    nursery.start_soon(task)
                nursery.start_soon(_end_with, child, reading)
                yield incoming, outgoing
                nursery.cancel_scope.cancel()

    async def _messages(self, stdout: trio.abc.ReceiveStream) -> AsyncIterator[SessionMessage]:
        """The server's messages, until the end, or the first line that is none."""
        pending = bytearray()
        async for chunk in stdout:
            pending += chunk
            if len(pending) > MAX_MESSAGE_BYTES:
                self.fault = f"sent a message of over {MAX_MESSAGE_BYTES >> 20} MiB"
                return
            if b"\n" not in chunk:
                continue
            *lines, pending = pending.split(b"\n")
            for line in filter(
                None, (line.decode("utf-8-sig", "replace").strip() for line in lines)
            ):
                try:
                    message = jsonrpc_message_adapter.validate_json(line, by_name=False)
                except ValueError:
                    self.fault, self.junk = "wrote something other than MCP to its stdout", line
                    return
                yield SessionMessage(message)


async def _end_with(child: PipedProcess, reading: trio.CancelScope) -> None:
    """A helper that the server left running may hold its stdout open."""
    await child.wait()
    reading.relative_deadline = _LAST_WORDS_S


def _ending(code: int | None) -> str:
    if code is None:
        return "closed its stdout"
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with code {code}"
