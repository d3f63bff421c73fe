"""Finds the sessions that Claude Code keeps. Decoding is imported only when one is read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from threadle import Scan, SessionReader, Source, TranscriptPage
from threadle.agents.stored import Bookmark, LiveStatus
from threadle.sdk.transcripts.files import entries_of, file_source, is_plain_name, jsonl_below
from threadle_claude.home import config_dir


class ClaudeReader(SessionReader):
    """A subagent's id is `agent-<its id>@<its parent's>`."""

    def __init__(self) -> None:
        self._projects = config_dir().absolute() / "projects"
        self._live = config_dir().absolute() / "sessions"

    def folders(self) -> Sequence[Path]:
        return [self._projects, self._live]

    def sources(self) -> Iterable[Source]:
        return _fullest(
            found
            for project in entries_of(self._projects, root=True)
            for entry in entries_of(project.path)
            for found in _sources_at(entry.name, entry.path)
        ).values()

    def source(self, session: str) -> Source | None:
        agent, _, main = session.rpartition("@")
        if not is_plain_name(main):
            return None
        return self._named(main if agent else f"{main}.jsonl").get(session)

    def scan(self, source: Source, bookmark: Bookmark = None) -> Scan:
        from threadle_claude.scan import scan

        return scan(source, bookmark)

    def pages(self, source: Source, bookmark: Bookmark = None) -> Iterator[TranscriptPage]:
        from threadle_claude.transcript import pages

        return pages(source, bookmark)

    def statuses(self) -> Mapping[str, LiveStatus]:
        from threadle_claude.live import statuses

        return statuses(self._live, lambda session: self._named(session).values())

    def _named(self, name: str) -> dict[str, Source]:
        projects = entries_of(self._projects, root=True)
        return _fullest(found for p in projects for found in _sources_at(name, f"{p.path}/{name}"))


def _sources_at(name: str, path: str) -> Iterator[Source | None]:
    """A project's entry is a session's file, or the folder that holds its subagents."""
    if name.endswith(".jsonl"):
        if is_plain_name(session := name.removesuffix(".jsonl")):
            yield file_source(session, path)
    elif is_plain_name(name):
        for stem, file in jsonl_below(f"{path}/subagents"):
            if stem.startswith("agent-"):
                yield file_source(f"{stem}@{name}", file)


def _fullest(sources: Iterable[Source | None]) -> dict[str, Source]:
    """Users copy a project's folder when they move the project. The copy in use grows."""
    found: dict[str, Source] = {}
    for source in filter(None, sources):
        if source.size >= found.get(source.session, source).size:
            found[source.session] = source
    return found
