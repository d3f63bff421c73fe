"""`--detach`: hands a job to the running server."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

import trio

from threadle.actions.targets import target_as_written
from threadle.cli.command import Command
from threadle.errors import Refused, Unconfirmed, UsageError

Fields = dict[str, Any]


def start_detached(command: Command, name: str, fields: Fields) -> int:
    server, target = command.server(), target_as_written(command.app, name, command.directory)
    fields = {**fields, "directory": command.directory}
    return _hand_over(command, lambda more: server.start(target, fields | more))


def resume_detached(command: Command, job_id: str, fields: Fields) -> int:
    server = command.server()
    return _hand_over(command, lambda more: server.resume(job_id, fields | more))


def _hand_over(command: Command, send: Callable[[Fields], dict[str, Any]]) -> int:
    if command.option("print") is not False:
        raise UsageError("--print cannot go with --detach. Use `threadle attach JOB --json`.")
    try:
        job = send({})
    except Unconfirmed as refusal:
        if not (command.err.is_terminal and sys.stdin and sys.stdin.isatty()):
            raise
        from threadle.cli.keyboard import ask_to_run

        if not trio.run(ask_to_run, command.err, refusal.why, refusal.lines, trio.Event()):
            raise Refused("it was not confirmed, so nothing was run") from None
        job = send({"accept_imported": True})
    log = command.err if command.option("json") else command.out
    port = "" if os.environ.get("THREADLE_URL") or not command.port else f" --port {command.port}"
    job_id = job["jobId"]
    log.line(f'≫ detached "{job["name"]}" ({job["graphId"]})', "bold")
    log.line(f"· job {job_id}")
    if job["gates"]:
        places = ", ".join(gate["place"] for gate in job["gates"])
        log.line(f"· will wait at {places} — answer with: threadle approve {job_id}{port}")
    log.line(f"· follow it: threadle attach {job_id}{port}", "dim")
    log.line(f"· stop it: threadle stop {job_id}{port}", "dim")
    if command.option("json"):
        command.out.json(job)
    return 0
