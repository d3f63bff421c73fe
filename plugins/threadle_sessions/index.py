"""The ledger of sessions and usage, and how it is brought up to date."""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from threadle import App, Provider, SessionReader, ThreadleError, UsageError, suggest
from threadle.agents.stored import LiveStatus
from threadle_sessions import accounts, scanning
from threadle_sessions.backlog import (
    Outcome,
    Progress,
    Task,
    is_small,
    quietly,
    turn,
    why,
    work_through,
)
from threadle_sessions.database import lock_folder
from threadle_sessions.schema import LEDGER

_MOST_WARNINGS = 10


def readers_of(app: App, problems: list[str]) -> dict[str, SessionReader]:
    readers = {}
    for name, provider in app.registry.all(Provider).items():
        with noting(problems, name):
            if reader := provider.reader():
                readers[name] = reader
    return readers


@contextlib.contextmanager
def noting(problems: list[str], provider: str) -> Iterator[None]:
    """One provider's failure costs no other."""
    try:
        yield
    except Exception as error:
        problems.append(f"the sessions of {provider} were not read: {why(error)}")


class Index:
    """One connection, for one thread and the length of a `with` block."""

    def __init__(self, app: App, progress: Progress = quietly) -> None:
        self.app = app
        self.progress = progress
        self.problems: list[str] = []
        """What could not be read this time."""
        self._statuses: dict[str, Mapping[str, LiveStatus]] = {}

    def __enter__(self) -> Self:
        self._opened = LEDGER.opened(self.app)
        self.db = self._opened.__enter__()
        return self

    def __exit__(self, *failure: Any) -> bool | None:
        return self._opened.__exit__(*failure)

    @functools.cached_property
    def readers(self) -> dict[str, SessionReader]:
        return readers_of(self.app, self.problems)

    def one(self, query: str, *arguments: object) -> Any:
        """The first field of the first row, if there is one."""
        return next((row[0] for row in self.db.execute(query, arguments).fetchall()), None)

    def status(self, provider: str, session: str) -> LiveStatus:
        if provider not in self._statuses:
            self._statuses[provider] = {}
            if reader := self.readers.get(provider):
                with noting(self.problems, provider):
                    self._statuses[provider] = reader.statuses()
        return self._statuses[provider].get(session, "idle")

    def update(
        self,
        provider: str | None = None,
        *,
        stores: bool = True,
        if_quick: bool = False,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> Outcome:
        """Read what has changed."""
        with turn(lock_folder(self.app, "index"), self.progress, not if_quick) as ours:
            if not ours:
                return "busy"
            try:
                accounts.take_in_calls(self.app, self.db)
            except ThreadleError as error:
                if not stores:
                    raise
                self.problems.append(f"workflow runs were not read: {error}")
            tasks = self._backlog(provider) if stores else []
            if if_quick and not is_small(tasks):
                return "too much"
            progress = functools.partial(self.progress, "reading sessions")
            if tasks:
                with scanning.storing(self.db) as store:
                    self.problems += work_through(tasks, scanning.scan, store, progress, meanwhile)
            accounts.settle(self.db)
            return "done"

    def warnings(self) -> list[str]:
        """All that the figures may lack."""
        found = list(self.problems)
        for provider, session, stored in self.db.execute(
            "SELECT provider, id, flaws FROM sessions WHERE flaws IS NOT NULL AND here "
            "ORDER BY updated DESC"
        ):
            first, *others = json.loads(stored)
            more = " (`threadle sessions show` lists more)" if others else ""
            found.append(f"{provider}:{session}: {first}{more}")
        if len(found) > _MOST_WARNINGS:
            found[_MOST_WARNINGS:] = [f"and {len(found) - _MOST_WARNINGS} more like these"]
        return found

    def _backlog(self, only: str | None) -> list[Task]:
        tasks = []
        for provider, reader in self.readers.items():
            if only in (None, provider):
                sources = None
                with noting(self.problems, provider):
                    sources, folders = list(reader.sources()), reader.folders()
                if sources is not None:
                    tasks += scanning.changed_sources(self.db, provider, reader, sources, folders)
        return tasks


@contextlib.contextmanager
def current_index(
    app: App, provider: str | None = None, progress: Progress = quietly
) -> Iterator[Index]:
    """Up to date for that provider, or for all."""
    known = app.registry.all(Provider)
    if provider is not None and provider not in known:
        raise UsageError(
            f'unknown provider "{provider[:100]}"{suggest(provider, known)} '
            f"There are: {', '.join(known)}."
        )
    with Index(app, progress) as index:
        index.update(provider)
        yield index
