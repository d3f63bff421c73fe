"""Runs one step of an `mcp-tool` node."""

from __future__ import annotations

import importlib
import time
from typing import TYPE_CHECKING, Any

import trio

from threadle import BLANK_LINE, Step, StepError, Value, shortened, suggest
from threadle.process.confinement import confining
from threadle_mcp.client.arguments import Schema, arguments_for, input_name
from threadle_mcp.client.preflight import Prepared
from threadle_mcp.client.results import text_of
from threadle_mcp.client.servers import Server
from threadle_mcp.client.tools import remember
from threadle_mcp.node_config import ToolConfig

if TYPE_CHECKING:
    from threadle_mcp.client.connection import Connection

_ERROR_CHARS = 2000
_NAMES_SHOWN = 30


class _Connections(dict[str, "Connection"]):
    """The connections of one run, by server."""

    def close(self) -> None:
        """Each has ended already, with the task that held it."""

    def to(self, server: Server, step: Step) -> Connection:
        from threadle_mcp.client.connection import Connection

        before = self.get(server.name)
        if before is None or not before.is_usable:
            again = " again; what it held in memory is lost" if before else ""
            step.log(f"⚒ connecting to {server.name}{again}")
            self[server.name] = Connection(server, step.job_id)
            # It serves the whole run from the project, and so is in no step's sandbox.
            with confining(None):
                step.alongside(self[server.name].hold)
        return self[server.name]


async def run(prepared: Prepared, step: Step) -> str:
    config, server = prepared
    step.reusable = "no"
    # The SDK takes a second to load, for which other steps and jobs should not wait.
    await trio.to_thread.run_sync(importlib.import_module, f"{__package__}.connection")
    async with step.slot():
        connection = step.shared(_Connections, _Connections).to(server, step)
        with connection.in_use():
            arguments = _arguments(config, await _schema(config, connection, step), step)
            await _note_the_call(step)
            started = time.perf_counter()
            result = await connection.call(config.tool, arguments, config.timeout_ms / 1000)
    parts = [p.model_dump(mode="json", by_alias=True, exclude_none=True) for p in result.content]
    whole = text_of(parts, result.structured_content)
    if result.is_error:
        why = shortened(connection.masks.message(whole), _ERROR_CHARS) or "it gave no reason"
        raise StepError(f"{step.title} reported an error: {why}")
    if (text := connection.masks.data(whole)) != whole:
        step.log(f"⚠ {step.title}: its result held a secret from {server.source}, now masked")
    took = (time.perf_counter() - started) * 1000
    step.log(f"⚒ {step.title} finished in {took:.0f}ms ({len(text)} chars)")
    return text


async def _schema(config: ToolConfig, connection: Connection, step: Step) -> Schema:
    if config.tool not in connection.tools:
        await connection.list_tools(config.timeout_ms / 1000)
        remember(step.app, connection)
    if config.tool not in (tools := connection.tools):
        raise StepError(
            f'the MCP server "{connection.server.name}" has no tool "{config.tool}"'
            f"{suggest(config.tool, tools)} It has: {', '.join([*tools][:_NAMES_SHOWN])}",
            retry=False,
        )
    return tools[config.tool].input_schema


async def _note_the_call(step: Step) -> None:
    """Record the call, so that a retry or a resume can say that it repeats one."""
    first = False

    async def note() -> Value:
        nonlocal first
        first = True
        return Value("")

    await step.once("call", note)
    if not first:
        step.log(f"⚠ {step.title} is called again; the earlier call may have taken effect")


def _arguments(config: ToolConfig, schema: Schema, step: Step) -> dict[str, Any]:
    def warn(message: str) -> None:
        step.log(f"⚠ {step.title}: {message}")

    given = {name: _filled(value, step) for name, value in config.params.items()}
    if step.texts and (config.arg_port or not given):
        given[config.arg_port or input_name(schema)] = BLANK_LINE.join(step.texts)
    elif step.texts:
        warn("the text from its wire is not used. Name an argument for it as argPort.")
    try:
        return arguments_for(schema, given, warn)
    except StepError as error:
        raise StepError(f"{step.title}: {error}", retry=False) from None


def _filled(value: object, step: Step) -> object:
    if isinstance(value, dict):
        return {key: _filled(each, step) for key, each in value.items()}
    if isinstance(value, list):
        return [_filled(each, step) for each in value]
    return step.fill(value) if isinstance(value, str) else value
