"""One step of a `python-workflow` node: runs the code, and hands each request on."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from threadle import Step, StepError, Value
from threadle.engine.durable import NotRun
from threadle.engine.ending import Halted
from threadle.engine.item_scope import ITEM_SCOPE
from threadle.engine.script import GIVEN
from threadle.sdk.flows.link import Message
from threadle_python.caught import Failures
from threadle_python.config import WorkflowConfig
from threadle_python.connections import Connection, connect
from threadle_python.functions import Functions
from threadle_python.scopes import Scopes
from threadle_python.unpaid import Unpaid

if TYPE_CHECKING:
    from threadle_python.steps import Steps


async def run_workflow(config: WorkflowConfig, step: Step) -> Value:
    start, scopes = _start(config, step), Scopes(step)
    # The steps that it asks for are no members of any block round this node.
    item_scope, given = ITEM_SCOPE.set(None), GIVEN.set(None)
    try:
        ending = await _Conversation(step, scopes).hold(start, config.object)
    finally:
        scopes.close()
        ITEM_SCOPE.reset(item_scope)
        GIVEN.reset(given)
    step.run.raise_if_halted()
    if "error" in ending:
        raise StepError(ending["error"])
    if "stopped" in ending:
        raise NotRun if step.run.forecast else StepError("its code raised `Stopped`")
    return Value(ending["text"] or "", attachments=ending["attachments"])


def _start(config: WorkflowConfig, step: Step) -> Message:
    run, file = step.run, Path(step.options.directory, config.file)
    # Editing the workflow is no change to the project that its checks have passed on.
    run.graph_files = [*dict.fromkeys([*run.graph_files, file])]
    assert run.scratch is not None
    run.scratch.mkdir(parents=True, exist_ok=True)
    params = {name: step.fill(text) for name, text in config.params.items()}
    return {
        "file": str(file),
        "function": config.function,
        "params": {k: text for k, text in params.items() if text or k not in config.optional},
        "job": step.job_id,
        "directory": step.options.directory,
        "scratch": str(run.scratch),
        "isDryRun": step.is_inert,
        "attachments": step.attachments,
    }


class _Conversation:
    def __init__(self, host: Step, scopes: Scopes) -> None:
        self._host = host
        self._scopes = scopes
        self._failures = Failures(host)
        self._functions = Functions(host, scopes, self._failures)
        self._unpaid = Unpaid()

    async def hold(self, start: Message, token: str | None) -> Message:
        """Calls that are under way when the code ends are left to finish: they are paid for."""
        host, functions = self._host, self._functions
        start = {**start, "resultsFile": str(functions.file), "asksFirst": functions.asks_first}
        await host.run.flush()
        try:
            async with trio.open_nursery() as nursery, connect(host, start, token) as connection:
                try:
                    with host.interruptible():
                        ending = await self._dispatch(connection, nursery)
                except (StepError, Halted) as error:
                    ending = {"error": str(error), "blamed": []}
                self._failures.ended_the_workflow(ending.get("blamed", ()))
                self._unpaid.cancel()
        finally:
            await functions.close()
        return ending

    async def _dispatch(self, connection: Connection, nursery: trio.Nursery) -> Message:
        async def reply(answer: Callable[[Message], Awaitable[Message]], message: Message) -> None:
            # If the run is ending, the code is ended instead.
            with contextlib.suppress(Halted):
                await connection.send({**await answer(message), "id": message["id"]})

        while (message := await connection.receive())["op"] != "end":
            match message["op"]:
                case "step":
                    nursery.start_soon(reply, self._steps.answer, message)
                case "function" if "id" in message:
                    nursery.start_soon(reply, self._answer_function, message)
                case "function":
                    self._functions.began(message)
                case "called":
                    node = self._functions.ended(message)
                    if "id" in message:
                        await connection.send({"id": message["id"], "step": node})
                case "map":
                    first = self._scopes.open_map(message)
                    await connection.send({"id": message["id"], "first": first})
                case "enter":
                    self._scopes.enter(message["scope"])
                case "leave":
                    self._scopes.leave(message)
                case "log":
                    self._host.log(message["line"], message.get("lane", "stdout"))
        return message

    async def _answer_function(self, message: Message) -> Message:
        with self._unpaid.work():
            return await self._functions.answer(message)

    @cached_property
    def _steps(self) -> Steps:
        from threadle_python.steps import Steps  # Slow, and `flow.step` alone needs none of it.

        return Steps(self._host, self._scopes, self._failures, self._unpaid)
