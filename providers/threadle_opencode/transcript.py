"""A stored session's messages: one for each part, so that a running response only adds to them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from threadle import Message, MessageBlock, Source, StoredDatabase, TranscriptPage
from threadle.agents.stored import Bookmark
from threadle.sdk.transcripts.records import call_block, touched_files
from threadle_opencode.rows import Info, Part, Row, checksum, parts, standing_messages

_PAGE_CHARS = 1 << 20
_FILE_TOOLS: dict[str, tuple[Literal["read", "write", "edit", "patch"], str]] = {
    "read": ("read", "filePath"),
    "write": ("write", "filePath"),
    "edit": ("edit", "filePath"),
    "multiedit": ("edit", "filePath"),
    "patch": ("patch", "patchText"),
    "apply_patch": ("patch", "patchText"),
}
_IGNORED_PARTS = ("agent", "compaction", "patch", "retry", "snapshot", "step-finish", "step-start")

_Entry = Message | str
"""A message, or a flaw."""


def pages(source: Source, bookmark: Bookmark) -> Iterator[TranscriptPage]:
    """The bookmark counts the rows that are done, then the entries given from the rows after.

    A checksum goes with each count.
    """
    with StoredDatabase(source.path) as stored:
        rows = standing_messages(stored, source.session)
        # The newest response may still change, whatever prompts are queued behind it.
        settled = max((at for at, row in enumerate(rows) if row.is_response), default=0)
        from_start = bookmark is None or not _holds(stored, rows, settled, *bookmark)
        done, rows_sum, given, _ = (0, 0, 0, 0) if from_start else bookmark
        page: list[_Entry] = []
        size = 0
        for row in rows[done:settled]:
            entries = list(_entries(stored, row))
            page += entries[given:]
            size += sum(len(b.text) for e in entries if isinstance(e, Message) for b in e.blocks)
            given = max(given - len(entries), 0)
            done, rows_sum = done + 1, checksum([_version(row)], rows_sum)
            if size >= _PAGE_CHARS and not given:
                yield _page(page, [done, rows_sum, 0, 0], from_start)
                page, size, from_start = [], 0, False
        tail = [entry for row in rows[done:] for entry in _entries(stored, row)]
        yield _page(page + tail[given:], [done, rows_sum, len(tail), checksum(tail)], from_start)


def _holds(stored: StoredDatabase, rows: list[Row], settled: int, *bookmark: int) -> bool:
    done, rows_sum, given, entries_sum = bookmark
    if done > settled or checksum(map(_version, rows[:done])) != rows_sum:
        return False
    after = (entry for row in rows[done:] for entry in _entries(stored, row))
    return checksum(entry for _, entry in zip(range(given), after, strict=False)) == entries_sum


def _version(row: Row) -> tuple[str, int]:
    # A prompt's row is updated with the diff of its turn.
    return row.id, row.updated if row.is_response else 0


def _page(entries: list[_Entry], bookmark: Bookmark, from_start: bool) -> TranscriptPage:
    said = [entry for entry in entries if isinstance(entry, Message)]
    return TranscriptPage(
        said, bookmark, from_start, [entry for entry in entries if isinstance(entry, str)]
    )


def _entries(stored: StoredDatabase, row: Row) -> Iterator[_Entry]:
    yield from row.flaws
    if row.info is None:
        return
    flaws: list[str] = []
    for part in parts(stored, row, flaws):
        if part.type == "tool":
            yield from _tool_use(row, row.info, part)
        elif part.type in ("text", "reasoning", "file", "subtask"):
            text = (
                f"[{part.filename or 'file'}]" if part.type == "file" else part.text or part.prompt
            )
            if text.strip() and not (part.synthetic or part.ignored):
                block = MessageBlock("thinking" if part.type == "reasoning" else "text", text)
                yield Message(row.info.role, row.created, [block])
        elif part.type not in _IGNORED_PARTS:
            place = f"{stored.path}, message {row.id}"
            yield f"{place}: skipped a part of the unknown type {part.type[:60]!r}"
    yield from flaws
    if error := row.info.error:
        detail = error.data.get("message") if isinstance(error.data, dict) else None
        text = f"{error.name}: {detail}" if detail else error.name
        yield Message(
            "system", row.info.time.completed or row.created, [MessageBlock("text", text)]
        )


def _tool_use(row: Row, info: Info, part: Part) -> Iterator[Message]:
    state = part.state
    if state is None or state.status == "pending":
        return
    yield Message("assistant", row.created, [call_block(part.tool, state.input)])
    if state.status == "running":
        return
    files = []
    if state.status == "completed" and part.tool in _FILE_TOOLS and isinstance(state.input, dict):
        operation, key = _FILE_TOOLS[part.tool]
        files = touched_files(operation, state.input.get(key), info.path.cwd if info.path else None)
    ended = state.time.end if state.time else None
    result = MessageBlock("tool_result", state.output or state.error, part.tool)
    yield Message("tool", ended or row.created, [result], tuple(files))
