"""Finds the session that a user or a wire means."""

from __future__ import annotations

from threadle import App, NotFound, Provider, Refused, Session, Setup, UsageError
from threadle.agents.contract import unknown_provider
from threadle.agents.kept_session import KeptSession
from threadle.services import Sessions

_NEVER_HAVE_A_SESSION = ("prompt", "prompt-convert", "data", "delay", "iterator", "knot", "rules")


def from_full_name(name: str) -> Session:
    provider, _, session_id = name.partition(":")
    return Session(provider, session_id)


def session_named(app: App, name: str, directory: str) -> Session:
    """The session for `PROVIDER:ID`, an id, its unique start, or `last` in `directory`."""
    session = from_full_name(name := name.strip())
    # A whole name needs no index, which may have gigabytes to catch up on.
    if session.id and why_absent(app, session) is None:
        return session
    if index := app.registry.service(Sessions):
        return index.named(app, name, directory)
    if session.id:
        raise NotFound(why_absent(app, session))
    raise Refused(f'without the sessions plugin, "{name}" must be given as PROVIDER:ID')


def why_absent(app: App, session: Session) -> str | None:
    """Why the session cannot be found. None if it is there, or if its provider cannot tell."""
    providers = app.registry.all(Provider)
    if session.provider not in providers:
        return unknown_provider(app.registry, session.provider)
    reader = providers[session.provider].reader()
    if reader and not reader.source(session.id):
        return f'{session.provider} has no session "{session.id}". `threadle sessions` lists them.'
    return None


def readable(app: App, session: Session) -> KeptSession:
    if kept := KeptSession.find(app, session):
        return kept
    if why := why_absent(app, session):
        raise NotFound(why)
    raise UsageError(f"the provider {session.provider} has no way to read its sessions")


def may_get_a_session(setup: Setup) -> bool:
    return any(source.type not in _NEVER_HAVE_A_SESSION for source in setup.sources)
