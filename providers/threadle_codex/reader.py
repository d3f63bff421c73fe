"""Finds the rollouts that Codex keeps. Decoding is imported only when one is read."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from threadle import Scan, SessionReader, Source, TranscriptPage
from threadle.agents.stored import Bookmark, LiveStatus
from threadle.sdk.transcripts.files import file_source, is_plain_name, jsonl_below
from threadle_codex.rollouts import sessions_dir

_ROLLOUT = re.compile(r"rollout-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-([\w-]+)", re.ASCII)
"""It ends in the thread's id. Once turns are taken back, `_` and the rollout's own id follow."""


class CodexReader(SessionReader):
    def __init__(self) -> None:
        self._sessions = sessions_dir().absolute()
        self._archive = self._sessions.with_name("archived_sessions")
        self._locks = self._sessions.with_name("thread-writer-locks")
        self._followed: dict[str, Bookmark] = {}

    def folders(self) -> Sequence[Path]:
        return [self._sessions, self._archive, self._locks]

    def sources(self) -> Iterable[Source]:
        names = self._names()
        return list(filter(None, (_source(*found, names) for found in self._paths().items())))

    def source(self, session: str) -> Source | None:
        path = self._paths().get(session) if is_plain_name(session) else None
        return _source(session, path, self._names()) if path else None

    def scan(self, source: Source, bookmark: Bookmark = None) -> Scan:
        from threadle_codex.scan import scan

        name = self._names().get(source.session)
        latest = scan(source, bookmark, name)
        if _rollout_id(source.path) == source.session:
            return latest
        # Turns that were taken back have been paid for all the same.
        earlier = [
            scan(source._replace(path=path), None, name)
            for thread, path in self._rollouts()
            if thread == source.session and path != source.path
        ]
        first = (earlier or [latest])[0].facts
        paid = [charge for old in earlier if latest.from_start for charge in old.charges]
        facts = latest.facts._replace(
            title=first.title,
            created=first.created,
            model=latest.facts.model or first.model,
        )
        return latest._replace(facts=facts, charges=[*paid, *latest.charges])

    def pages(self, source: Source, bookmark: Bookmark = None) -> Iterator[TranscriptPage]:
        from threadle_codex.lineage import pages

        def by_rollout() -> dict[str, str]:
            return {_rollout_id(path): path for _, path in self._rollouts()}

        return pages(source, _rollout_id(source.path), bookmark, by_rollout)

    def statuses(self) -> Mapping[str, LiveStatus]:
        from threadle_codex.live import statuses

        return statuses(self._locks, self._paths, self._followed)

    def _paths(self) -> dict[str, str]:
        """The rollout in which each thread goes on."""
        return dict(self._rollouts())

    def _rollouts(self) -> list[tuple[str, str]]:
        """Threads and their files, older ones first: ids begin with their time."""
        found = {
            named[1]: path
            for folder in (self._archive, self._sessions)
            for stem, path in jsonl_below(folder, root=True, compressed=True)
            if (named := _ROLLOUT.fullmatch(stem))
        }
        return [(ids.partition("_")[0], found[ids]) for ids in sorted(found)]

    def _names(self) -> Mapping[str, str]:
        index = file_source("", str(self._sessions.with_name("session_index.jsonl")))
        if index is None:
            return {}
        from threadle_codex.records import thread_names

        return thread_names(index)


def _rollout_id(path: str) -> str:
    named = _ROLLOUT.match(Path(path).name)
    return named[1].rpartition("_")[2] if named else ""


def _source(session: str, path: str, names: Mapping[str, str]) -> Source | None:
    source = file_source(session, path)
    if source and session in names:
        return source._replace(stamp=f"{source.stamp}:{zlib.crc32(names[session].encode())}")
    return source
