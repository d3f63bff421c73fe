"""Reads a session's messages from its agent's store, at any offset."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from typing import Any

from threadle import Message, NotFound, Source, ThreadleError, TranscriptPage
from threadle.agents.stored import Bookmark
from threadle_sessions.backlog import why
from threadle_sessions.index import Index

Row = dict[str, Any]
_MOST_FLAWS = 100


def source_of(row: sqlite3.Row) -> Source:
    return Source(row["id"], os.fsdecode(row["path"]), row["stamp"], row["size"])


class Transcript:
    """One pass gives its outline: its length, its files, and bookmarks to begin reading at."""

    def __init__(self, index: Index, row: sqlite3.Row) -> None:
        if row["provider"] not in index.readers:
            raise NotFound(f'the provider "{row["provider"]}" is no longer installed')
        self._reader = index.readers[row["provider"]]
        self._source = source_of(row)
        stored = index.one("SELECT data FROM outlines WHERE session = ?", row["number"])
        self._outline: Row = json.loads(stored) if stored else {}
        if self._outline.get("stamp") != row["stamp"]:
            self._read_on()
            index.db.execute(
                "REPLACE INTO outlines SELECT number, ? FROM sessions "
                "WHERE number = ? AND NOT forgotten",
                [json.dumps(self._outline), row["number"]],
            )

    def page(self, offset: int, limit: int) -> Row:
        """A negative offset counts from the end."""
        total = self._outline["total"]
        offset = max(0, total + offset) if offset < 0 else offset
        position, bookmark = [mark for mark in self._outline["marks"] if mark[0] <= offset][-1]
        messages: list[Row] = []
        for page in self._pages(bookmark) if offset < total else ():
            position = 0 if page.from_start else position
            wanted = range(
                max(position, offset), min(position + len(page.messages), offset + limit)
            )
            messages += [_described(at, page.messages[at - position]) for at in wanted]
            if (position := position + len(page.messages)) >= offset + limit:
                break
        flaws = self._outline["flaws"]
        return {"total": total, "offset": offset, "messages": messages, "flaws": flaws}

    def files(self) -> list[Row]:
        """The touched files, in the order in which they were first touched."""
        return [{"path": path, "operations": done} for path, done in self._outline["files"].items()]

    def _read_on(self) -> None:
        # As in a scan, a flaw may be a line that has been finished since.
        if not self._outline or self._outline["flaws"]:
            self._outline = _empty_outline()
        for page in self._pages(self._outline["marks"][-1][1]):
            outline = self._outline = _empty_outline() if page.from_start else self._outline
            outline["total"] += len(page.messages)
            if page.messages:
                outline["marks"].append([outline["total"], page.bookmark])
            outline["flaws"] = [*outline["flaws"], *page.flaws][:_MOST_FLAWS]
            for path, operation in (file for message in page.messages for file in message.files):
                if operation not in outline["files"].setdefault(path, []):
                    outline["files"][path].append(operation)
        self._outline["stamp"] = self._source.stamp

    def _pages(self, bookmark: Bookmark) -> Iterator[TranscriptPage]:
        try:
            yield from self._reader.pages(self._source, bookmark)
        except Exception as error:
            raise ThreadleError(f"cannot read {self._source.session}: {why(error)}") from error


def _empty_outline() -> Row:
    return {"total": 0, "marks": [[0, None]], "files": {}, "flaws": []}


def _described(position: int, message: Message) -> Row:
    return {
        "index": position,
        "role": message.role,
        "time": message.time,
        "blocks": [block._asdict() for block in message.blocks],
        "files": [file._asdict() for file in message.files],
    }
