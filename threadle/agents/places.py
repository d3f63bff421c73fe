"""Where a call works: in which project, on which machine, and alone in its session."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from threadle.agents.ask import Ask
from threadle.agents.contract import cannot_fork
from threadle.agents.machine_limit import machine_slot
from threadle.agents.session_lock import SessionLock
from threadle.engine.run import Run
from threadle.engine.workplaces import workplace_away
from threadle.errors import StepError
from threadle.graph.values import Session
from threadle.remote import Need, Workplace

if TYPE_CHECKING:
    from threadle.engine.step import Step


async def project_of(step: Step, session: Session, fork: bool) -> str | None:
    """Where a session has to be continued. Raises if it cannot be."""
    from threadle.agents.kept_session import KeptSession

    assert step.agent is not None
    is_own = step.previous and step.previous.session == session and not step.agent.link
    if step.is_rehearsal or (is_own and not fork) or _place_of(step.run, session.id):
        return None
    if fork and not step.app.registry.providers[session.provider].can_fork:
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
    """After the job's folders have moved, some providers need a new session to work in them."""
    assert step.agent is not None
    provider = step.run.plan.stand_in or step.app.registry.providers[step.agent.provider]
    if provider.sessions_can_move or not ask.session or ask.directory or step.agent.empty_workspace:
        return ask
    own = (c for c in step.run.calls.values() if c.session == ask.session and not c.worker_id)
    if (first := next(own, None)) and first.request.directory != step.directory:
        step.log(f"⚠ {step.title} begins a new session: {provider.id} cannot move one to here")
        return ask._replace(session=None, fork=False)
    return ask


def _place_of(run: Run, session: str | None) -> str | None:
    """Where a session is that this job began on another machine."""
    calls = run.calls.values() if session and run.plan.site else ()
    return next((call.worker_id for call in calls if call.session == session), None)


def machine_for(
    step: Step, ask: Ask, most_calls: int
) -> contextlib.AbstractAsyncContextManager[Workplace | None]:
    """Yields None for this one. A session stays on the machine that has it."""
    agent, place = step.agent, _place_of(step.run, ask.session)
    assert agent is not None
    if place or (step.run.plan.site and not (ask.session or agent.link)):
        need = Need(agent.provider, place=place, files=not agent.empty_workspace)
        return workplace_away(step, need)
    return machine_slot(step, most_calls)


@contextlib.asynccontextmanager
async def sole_writer(step: Step, provider: str, ask: Ask) -> AsyncIterator[Callable[[str], None]]:
    if ask.session is None or ask.fork or step.is_rehearsal:
        yield lambda folder: None
        return
    lock = SessionLock(step, Session(provider, ask.session))
    async with lock.held(open_to_user=ask.directory is not None):
        yield lock.note_call
