"""Where a call works: in which project, on which machine, and alone in its session."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from threadle.agents.ask import Ask
from threadle.agents.contract import Provider, cannot_fork
from threadle.agents.kept_session import KeptSession
from threadle.agents.session_lock import SessionLock
from threadle.engine.local_launcher import LOCAL
from threadle.engine.run import Run
from threadle.errors import StepError
from threadle.graph.values import Session
from threadle.process.launcher import Need, Workplace

if TYPE_CHECKING:
    from threadle.engine.step import Step


async def project_of(step: Step, session: Session, fork: bool) -> str | None:
    """Where a session has to be continued. Raises if it cannot be."""
    assert step.agent is not None
    is_own = step.previous and step.previous.session == session and not step.agent.link
    # The session of another step is the job's own, and goes on wherever this step works.
    named = (step.named(key) for key in step.planned.type.names_steps)
    is_named = any(value and value.session == session for value in named)
    if step.is_rehearsal or is_named or (is_own and not fork) or _worker_with(step.run, session.id):
        return None
    if fork and not step.app.registry.all(Provider)[session.provider].can_fork:
        raise StepError(cannot_fork(session.provider), retry=False)

    def look_up() -> str | None:
        kept = KeptSession.find(step.app, session)
        return kept.scan().facts.directory if kept else None

    directory = await trio.to_thread.run_sync(look_up) or step.directory
    name = f"session {session.full_name}"
    if not Path(directory).is_dir():
        raise StepError(
            f"{name} belongs to {directory}, which is gone. Put the project back, or carry "
            "the session elsewhere by a handoff (in a terminal: `threadle handoff --dir`).",
            retry=False,
        )
    is_isolated = step.directory != step.options.directory
    if is_isolated and not Path(directory).samefile(step.directory):
        raise StepError(
            f"{name} works in {directory}, so it cannot be kept to {step.directory}. Do "
            "without isolation, or give a new session its context with a context node.",
            retry=False,
        )
    return directory


def without_stranded_session(step: Step, ask: Ask) -> Ask:
    """The request, in a new session if need be. After the job's folders have moved, some providers
    need a new session to work in them."""
    assert step.agent is not None
    provider = step.run.plan.stand_in or step.app.registry.all(Provider)[step.agent.provider]
    if provider.sessions_can_move or not ask.session or ask.directory or step.agent.empty_workspace:
        return ask
    own = (c for c in step.run.calls.values() if c.session == ask.session and not c.worker_id)
    if (first := next(own, None)) and first.request.directory != step.directory:
        step.log(f"⚠ {step.title} begins a new session: {provider.id} cannot move one to here")
        return ask._replace(session=None, fork=False)
    return ask


def _worker_with(run: Run, session: str | None) -> str | None:
    """Where a session is that this job began on another machine, if the run still has those."""
    calls = run.calls.values() if session and not run.plan.launcher.is_local else ()
    return next((call.worker_id for call in calls if call.session == session), None)


def workplace_for(
    step: Step, ask: Ask, max_calls: int
) -> contextlib.AbstractAsyncContextManager[Workplace]:
    """A session stays on the machine that has it."""
    agent, worker_id = step.agent, _worker_with(step.run, ask.session)
    assert agent is not None
    session_is_here = (ask.session or agent.link) and not worker_id
    launcher = LOCAL if session_is_here else step.run.plan.launcher
    need = Need(agent.provider, None, worker_id, not agent.empty_workspace, max_calls)
    return launcher.workplace(step, need)


@contextlib.asynccontextmanager
async def sole_writer(step: Step, provider: str, ask: Ask) -> AsyncIterator[Callable[[str], None]]:
    if ask.session is None or ask.fork or step.is_rehearsal:
        yield lambda folder: None
        return
    lock = SessionLock(step, Session(provider, ask.session))
    async with lock.held(open_to_user=ask.directory is not None):
        yield lock.note_call
