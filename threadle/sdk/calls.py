"""A job's agent calls, as plugins may read them."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from threadle.agents.ask import given_prompt
from threadle.agents.contract import Denied, Usage
from threadle.app import App
from threadle.graph.node_type import Access
from threadle.store.journal.jobs import Journal


class AgentCall(NamedTuple):
    step: str
    provider: str
    model: str | None
    access: Access | None
    may_ask: bool
    prompt: str
    """The prompt, as the node gave it."""
    messages: list[str]
    """What the user sent while it worked."""
    ended: bool
    """False while it runs, and if it was cut short."""
    answer: str | None
    error: str | None
    session: str | None
    continued: str | None
    """The session that it was asked to continue."""
    usage: list[Usage] | None
    tools: list[str]
    denials: list[Denied]
    folder: Path
    """For a CLI, holds its `stdin`, `stdout`, `stderr` and `exit`."""


def agent_calls(app: App, job_id: str) -> list[AgentCall]:
    """The job's calls, in the order in which they began."""
    with Journal(app.home) as journal:
        records = journal.calls(journal.job(job_id)).values()
    return [
        AgentCall(
            step=record.request.step,
            provider=record.provider,
            model=record.request.model,
            access=record.request.access,
            may_ask=record.request.may_ask,
            prompt=given_prompt(record),
            messages=list(record.messages),
            ended=record.state in ("done", "failed"),
            answer=record.answer,
            error=record.error,
            session=record.session,
            continued=record.request.session,
            usage=None if record.usage is None else list(record.usage),
            tools=list(record.tools),
            denials=list(record.denials),
            folder=record.folder,
        )
        for record in records
    ]
