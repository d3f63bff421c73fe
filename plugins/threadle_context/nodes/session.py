from __future__ import annotations

from typing import NamedTuple

import trio

from threadle import AgentSpec, Provider, Refused, Session, Setup, Step, Value
from threadle.agents.kept_session import KeptSession
from threadle.engine.agent_choice import SessionLink
from threadle.errors import Missing
from threadle.graph.values import SEPARATOR
from threadle_context.node_types import SessionConfig, SubagentRunConfig
from threadle_context.sessions import from_full_name, why_absent

# Their text came out of a session, and is not to be posted into one.
_NOT_SENT = ("agent-def", "session", "subagent-run", "context")
_STAND_IN = "dry-run"


class Held(NamedTuple):
    label: str | None
    session: Session
    fork: bool = False
    has_agent: bool = False
    """An agent that feeds the node works in its session."""


def prepare(config: SessionConfig, setup: Setup) -> Held:
    flag = None if config.ref.session_id.strip() else setup.option("session")
    session = _checked(
        from_full_name(flag) if flag else Session(config.ref.provider, config.ref.session_id),
        setup,
        "it names no session. Choose one for the node (`ref.sessionId`) or for the run "
        "(in a terminal: --session PROVIDER:ID or --session last; `threadle sessions` lists them).",
    )
    link = SessionLink(session, config.mode == "fork")
    agents = [source for source in setup.sources if source.type == "agent-def"]
    linked = [
        agent for agent in agents if session.id != _STAND_IN and setup.link_source(agent, link)
    ]
    if any(source.type == "context" for source in setup.sources):
        setup.warn("a context is not sent to a session: put an agent or a converter between them")
    if any(source.type not in _NOT_SENT for source in setup.sources):
        named = config.snapshot.agent if config.snapshot and not flag else None
        spec = AgentSpec(
            provider="auto",
            name=named or _read_only_agent(setup, session),
            model=config.model or "default",
            access=config.access,
            allowed_tools=tuple(config.allowed_tools),
            timeout_ms=config.timeout_ms,
        )
        if session.id == _STAND_IN:
            setup.use_agent(spec)
        else:
            setup.use_agent(spec._replace(provider=session.provider), link=link)
    return Held(config.label, session, link.fork, bool(linked))


def prepare_subagent(config: SubagentRunConfig, setup: Setup) -> Held:
    session = Session(config.ref.provider, config.ref.session_id)
    why = (
        "it names no subagent run. Choose one as its `ref.sessionId` "
        "(in a terminal: `threadle sessions show` lists a session's)."
    )
    return Held(config.label, _checked(session, setup, why))


def _checked(session: Session, setup: Setup, if_empty: str) -> Session:
    session = session._replace(id=session.id.strip())
    name = f"session {session.full_name}" if session.id else "a session that is yet to be named"
    setup.reads(name, code=session.full_name)
    why = why_absent(setup.app, session) if session.id else if_empty
    if why is None:
        return session
    if not setup.is_rehearsal:
        raise Refused(Missing(why, option=None if session.id else "session"))
    setup.warn(f"a real run would be refused: {why}")
    return session._replace(id=_STAND_IN)


def _read_only_agent(setup: Setup, session: Session) -> str | None:
    """A session that was held in a read-only mode goes on in it."""
    if not (kept := KeptSession.find(setup.app, session)):
        return None
    agent = kept.scan().facts.agent
    return (
        agent
        if agent in setup.app.registry.all(Provider)[session.provider].read_only_agents
        else None
    )


async def run(held: Held, step: Step) -> Value:
    session, fork = held.session, held.fork
    replies = [each.value for each in step.inputs if each.source_type == "agent-def"]
    forks = [reply.session for reply in replies if reply.session]
    if fork and held.has_agent and forks:
        session, fork = forks[0], False
    else:
        session = await trio.to_thread.run_sync(_with_tokens, step, session)
    texts = [each.value.prompt_text for each in step.inputs if each.source_type not in _NOT_SENT]
    if step.agent and (message := SEPARATOR.join(filter(None, texts))):
        return await step.call_agent(message, session, fork=fork)
    return Value(session=session)


def _with_tokens(step: Step, session: Session) -> Session:
    kept = KeptSession.find(step.app, session)
    by_response: dict[str, int] = {}
    for charge in kept.scan().charges if kept else ():
        by_response[charge.id] = max(by_response.get(charge.id, 0), charge.input + charge.output)
    return session._replace(tokens=sum(by_response.values()))
