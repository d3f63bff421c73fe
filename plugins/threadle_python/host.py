"""One step of a `python-workflow` node: runs the code, and hands each request on."""

from __future__ import annotations

from pathlib import Path

import trio

from threadle import Step, StepError, Value
from threadle.engine.durable import NotRun
from threadle.engine.ending import Halted
from threadle.engine.item_scope import ITEM_SCOPE
from threadle.engine.script import GIVEN
from threadle.sdk.flows.link import Message
from threadle_python.config import WorkflowConfig
from threadle_python.connections import Connection, connect
from threadle_python.scopes import Scopes
from threadle_python.steps import Steps


async def run_workflow(config: WorkflowConfig, step: Step) -> Value:
    start, scopes = _start(config, step), Scopes(step)
    # The steps that it asks for are no members of any block round this node.
    item_scope, given = ITEM_SCOPE.set(None), GIVEN.set(None)
    try:
        ending = await _converse(config, step, start, scopes)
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


async def _converse(config: WorkflowConfig, step: Step, start: Message, scopes: Scopes) -> Message:
    """Calls that are under way when the code ends are left to finish, since they are paid for."""
    await step.run.flush()
    async with trio.open_nursery() as nursery, connect(step, start, config.object) as connection:
        steps = Steps(step, scopes, connection.send)
        try:
            with step.interruptible():
                ending = await _dispatch(step, connection, steps, scopes, nursery)
        except (StepError, Halted) as error:
            ending = {"error": str(error), "blamed": []}
        steps.end(ending.get("blamed", ()))
    return ending


async def _dispatch(
    step: Step, connection: Connection, steps: Steps, scopes: Scopes, nursery: trio.Nursery
) -> Message:
    while (message := await connection.receive())["op"] != "end":
        match message["op"]:
            case "step" | "function":
                nursery.start_soon(steps.serve, message)
            case "called":
                steps.called(message)
            case "map":
                await connection.send({"id": message["id"], "first": scopes.open_map(message)})
            case "enter":
                scopes.enter(message["scope"])
            case "leave":
                scopes.leave(message)
            case "log":
                step.log(message["line"], "stdout")
    return message
