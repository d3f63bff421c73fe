"""A stored session's messages.

A chat has tool results and thinking, which a transcript lacks. But it loses its beginning when
Cursor summarises it, so it is used only while it begins as the transcript does.
"""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Iterator

from threadle import JsonLines, Message, Source, ThreadleError, TranscriptPage
from threadle.agents.stored import Bookmark
from threadle_cursor.chat import Chat
from threadle_cursor.records import Line, first_prompt

_PAGE_CHARS = 1 << 20


def pages(source: Source, folder: str | None, bookmark: Bookmark) -> Iterator[TranscriptPage]:
    """The bookmark has one key, which says where the messages came from."""
    places = bookmark or {}
    has_transcript = source.path.endswith(".jsonl")
    flaws: list[str] = []
    with contextlib.ExitStack() as opened:
        try:
            chat = opened.enter_context(Chat.open(folder, flaws))
        except ThreadleError as error:
            if not has_transcript:
                raise
            chat, flaws = None, [str(error)]
        if chat and not (has_transcript and (flaws or _has_lost_its_start(chat, source.path))):
            yield from _from_chat(chat, places.get("chat"), flaws)
        elif has_transcript:
            lines = opened.enter_context(JsonLines(source.path, places.get("transcript")))
            lines.flaws += flaws if lines.from_start else []
            for page in lines.pages(Line, Line.messages):
                yield page._replace(bookmark={"transcript": page.bookmark})
        else:
            yield TranscriptPage([], {"empty": True}, "empty" not in places, [])


def _has_lost_its_start(chat: Chat, transcript: str) -> bool:
    with JsonLines(transcript) as lines:
        opening = first_prompt(
            message for line in lines.records(Line) for message in line.messages()
        )
    return opening is not None and opening != first_prompt(chat.all_messages())


def _from_chat(chat: Chat, bookmark: Bookmark, flaws: list[str]) -> Iterator[TranscriptPage]:
    """A message's id is the hash of its content, so the ids so far vouch for all of it."""

    def after(count: int) -> Bookmark:
        return [count, zlib.crc32("".join(chat.ids[:count]).encode())]

    from_start = bookmark is None or after(bookmark[0]) != list(bookmark)
    flaws = flaws if from_start else []
    messages: list[Message] = []
    size = 0
    for at in range(0 if from_start else bookmark[0], len(chat.ids)):
        for message in chat.messages(chat.ids[at], flaws):
            messages.append(message)
            size += sum(len(block.text) for block in message.blocks)
        if size >= _PAGE_CHARS:
            yield TranscriptPage(messages, {"chat": after(at + 1)}, from_start, flaws)
            messages, flaws, size, from_start = [], [], 0, False
    yield TranscriptPage(messages, {"chat": after(len(chat.ids))}, from_start, flaws)
