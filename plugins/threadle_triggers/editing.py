"""Whether a step may edit the project, and which files it says that it has edited."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from threadle import Session, Step, ThreadleError, Value
from threadle.agents.kept_session import KeptSession
from threadle.sdk.calls import agent_calls

_READING = ("Glob", "Grep", "Read", "WebFetch", "WebSearch")


def may_edit(step: Step) -> bool:
    """A program can write anywhere, be it one that an agent may run or a worktree's set-up."""
    agent = step.agent
    if not agent or any(rule.partition("(")[0] not in _READING for rule in agent.allowed_tools):
        return True
    is_apart = step.node.data.get("isolation") in ("worktree", "sandbox")
    if is_apart and step.app.settings.values.get("worktreeSetup"):
        return True
    return agent.effective_access == "full" or not (is_apart or agent.effective_access == "read")


def reports_edits(step: Step) -> bool:
    return bool(step.agent) or step.node.type == "apply-patch"


def reported_edits(step: Step, value: Value | None, since: float) -> Callable[[Path], bool] | None:
    """An agent's session names what its tools wrote, and the result of `apply-patch` its files.

    None for an agent whose sessions cannot be read.
    """
    if not step.agent:
        return lambda path: path.name in ((value and value.text) or "")
    edited: set[str] = set()
    try:
        calls = (call for call in agent_calls(step.app, step.job_id) if call.step == step.key.path)
        sessions = {Session(call.provider, call.session) for call in calls if call.session}
        found = [kept for each in sessions if (kept := KeptSession.find(step.app, each))]
        for message in (message for kept in found for message in kept.messages()):
            if message.time is None or message.time >= int(since * 1000):
                paths = (path for path, operation in message.files if operation != "read")
                edited.update(os.path.realpath(Path(step.directory, path)) for path in paths)
    except (ThreadleError, OSError):
        return None
    return (lambda path: os.path.realpath(path) in edited) if found else None
