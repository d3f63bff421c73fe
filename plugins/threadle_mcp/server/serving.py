"""The MCP server on stdin and stdout."""

from __future__ import annotations

import contextlib
import signal
import sys
from typing import Any

import trio
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.types import (
    INTERNAL_ERROR,
    CallToolRequestParams,
    CallToolResult,
    ListToolsResult,
    TextContent,
    Tool,
)

import threadle
from threadle import App, NotFound, Refused, RunOptions, ThreadleError, suggest
from threadle.process.variables import passing_on
from threadle_mcp.server.nesting import NODE_META, PARENT_NODE, inherited_nesting
from threadle_mcp.server.publishing import offer, published
from threadle_mcp.server.session_tools import SessionTools
from threadle_mcp.server.workflow_tools import Call, answer_of, params_from, tool_for
from threadle_mcp.settings import McpSettings

Context = ServerRequestContext[Any]


class Tools:
    """Settings and graphs are read anew for each request."""

    def __init__(self, app: App, directory: str) -> None:
        self._app = app
        self._directory = directory
        self._nesting = inherited_nesting()
        self._calls: set[Call] = set()

    async def list(self, context: Context, _: object) -> ListToolsResult:
        app = self._app.fresh()
        tools: dict[str, Tool] = {}
        try:
            for each in published(app):
                if (found := offer(app, each, self._directory)).target:
                    tools.setdefault(each.tool, tool_for(app, each, found.target.graph))
                else:
                    _log(f"⚠ {each.tool} is left out: {found.error}")
            sessions = SessionTools(app, self._directory).tools()
        except ThreadleError as error:
            raise MCPError(INTERNAL_ERROR, str(error)) from None
        return ListToolsResult(tools=[*tools.values(), *sessions])

    async def call(self, context: Context, params: CallToolRequestParams) -> CallToolResult:
        try:
            text, failed = await self._answer(context, params.name, params.arguments or {}), False
        except (ThreadleError, OSError) as error:
            text, failed = str(error), True
        # Half of a surrogate pair would end the connection.
        content = TextContent(text=text.encode(errors="replace").decode())
        return CallToolResult(content=[content], is_error=failed)

    async def _answer(self, context: Context, name: str, arguments: dict[str, Any]) -> str:
        app = self._app.fresh()
        if name in (sessions := SessionTools(app, self._directory)).names:
            return await trio.to_thread.run_sync(
                sessions.call, name, arguments, abandon_on_cancel=True
            )
        workflows = {each.tool: each for each in reversed(published(app))}
        if name not in workflows:
            raise NotFound(
                f'there is no tool "{name}"{suggest(name, [*workflows, *sessions.names])}'
            )
        each, target, error = offer(app, workflows[name], self._directory)
        if target is None:
            raise Refused(str(error))
        options = RunOptions(params_from(app, target.graph, arguments), self._directory)
        if target.graph.settings.spend_tripwire_usd is None:
            # An agent chooses the params, and nobody may be watching.
            options = options._replace(max_spend=app.settings.section(McpSettings).mcp_max_spend)
        variables = self._nesting.variables_for(each.id)
        if isinstance(node := (context.meta or {}).get(NODE_META), str):
            variables[PARENT_NODE] = node
        self._calls.add(call := Call())
        try:
            with passing_on(variables):
                result = await call.run(app, each, target, options, context.session.report_progress)
        finally:
            self._calls.remove(call)
        _log(f"{name}: job {result.job_id} {result.status}")
        return answer_of(result)

    async def stop_all(self) -> None:
        while self._calls:
            for call in self._calls:
                call.stop.set()
            await trio.sleep(0.01)


async def serve(app: App, directory: str) -> None:
    """Serve until the client closes our input, which stops the calls under way, as a signal
    does."""
    tools = Tools(app, directory)
    server: Server[Any] = Server(
        "threadle", version=threadle.__version__, on_list_tools=tools.list, on_call_tool=tools.call
    )

    async def end_on_signal() -> None:
        async for number in signals:
            await tools.stop_all()
            # The SDK reads in a thread that nothing can cancel, so there is no way to return.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(end_on_signal)
                # While this is open, whatever else prints to stdout goes to stderr.
                async with stdio_server() as (incoming, outgoing):
                    await server.run(incoming, outgoing, server.create_initialization_options())
                    sys.stdout.flush()
                nursery.cancel_scope.cancel()
        except* BrokenPipeError:
            _log("the client has gone")


def _log(line: str) -> None:
    with contextlib.suppress(OSError):
        print(line, file=sys.stderr, flush=True)
