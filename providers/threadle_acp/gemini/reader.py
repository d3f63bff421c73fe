"""Finds the chats that Gemini CLI keeps. Decoding is imported only when one is read."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from threadle import Scan, SessionReader, Source, TranscriptPage
from threadle.agents.stored import Bookmark
from threadle.sdk.transcripts.files import entries_of, file_source, is_plain_name, jsonl_below

_ID = re.compile(rb'"sessionId":\s*"([\w-]+)"')
_SAID = re.compile(
    rb'"type":\s*"(user|gemini)"(?!,\s*"content":\s*\[\{"text":\s*"<session_context>)'
)
_FIRST_LINES = 8


def gemini_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini").absolute()


class GeminiReader(SessionReader):
    def __init__(self) -> None:
        self._projects = gemini_folder() / "tmp"
        self._ids: dict[str, str] = {}

    def folders(self) -> Sequence[Path]:
        return [self._projects]

    def sources(self) -> Iterable[Source]:
        return self._sources(path for chats in self._chats() for _, path in jsonl_below(chats))

    def source(self, session: str) -> Source | None:
        found = self._sources(self._files_named(session)) if is_plain_name(session) else ()
        return next((each for each in found if each.session == session), None)

    def family(self, session: str) -> list[Source]:
        """A session and its subagents."""
        if not (source := self.source(session)):
            return []
        below = jsonl_below(Path(source.path).with_name(session))
        return [source, *self._sources(path for _, path in below)]

    def scan(self, source: Source, bookmark: Bookmark = None) -> Scan:
        from threadle_acp.gemini.records import scan

        return scan(source, bookmark)

    def pages(self, source: Source, bookmark: Bookmark = None) -> Iterator[TranscriptPage]:
        from threadle_acp.gemini.records import pages

        return pages(source, bookmark)

    def _chats(self) -> list[Path]:
        return [Path(project.path, "chats") for project in entries_of(self._projects, root=True)]

    def _files_named(self, session: str) -> Iterator[str]:
        """A chat's name has only the beginning of its id, and a subagent's has all of it."""
        for chats in self._chats():
            for stem, path in jsonl_below(chats):
                if stem == session or stem.endswith(f"-{session[:8]}"):
                    yield path

    def _sources(self, paths: Iterable[str]) -> list[Source]:
        named = {session: path for path in paths if (session := self._id_in(path))}
        return list(filter(None, itertools.starmap(file_source, named.items())))

    def _id_in(self, path: str) -> str | None:
        """None for a chat in which nothing was said: each start of the CLI leaves one."""
        if path not in self._ids and os.path.isfile(path):  # noqa: PTH113 (never raises)
            try:
                with Path(path).open("rb") as file:
                    head = b"".join(file.readline(1 << 20) for _ in range(_FIRST_LINES))
            except OSError:
                return None
            if (found := _ID.search(head)) and _SAID.search(head):
                self._ids[path] = found[1].decode()
        return self._ids.get(path)
