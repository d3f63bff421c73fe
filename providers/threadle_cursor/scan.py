"""A stored session's facts. Cursor keeps no usage, so there are no charges."""

from __future__ import annotations

import functools
import re
from pathlib import Path

from threadle import JsonLines, NotFound, Scan, SessionFacts, Source, ThreadleError
from threadle.agents.stored import Bookmark
from threadle.sdk.transcripts.files import entries_of
from threadle.sdk.transcripts.records import EpochMillis, StoredRecord, as_title
from threadle_cursor.chat import Chat, Header
from threadle_cursor.records import Line, first_prompt

_UNTITLED = (None, "New Agent", "New Chat")


class _About(StoredRecord, rename="camel"):
    cwd: str | None = None
    title: str | None = None
    created_at_ms: EpochMillis | None = None
    updated_at_ms: EpochMillis | None = None


def scan(source: Source, chat: str | None, bookmark: Bookmark) -> Scan:
    """The bookmark is a list that holds the transcript's, if there is one."""
    path = Path(source.path)
    has_transcript = path.suffix == ".jsonl"
    flaws: list[str] = []
    about = (chat and _About.from_file(Path(chat, "meta.json"), flaws)) or _About()
    header, prompt = _from_chat(chat, flaws, is_needed=not has_transcript)
    from_start, place = bookmark is None, bookmark[0] if bookmark else None
    flaws = flaws if from_start else []
    parent = header.subagent_info.parent_agent_id if header.subagent_info else None
    directory = about.cwd
    if has_transcript:
        with JsonLines(source.path, place) as lines:
            for line in lines.records(Line):
                if not lines.state.get("title"):
                    lines.state["title"] = as_title(first_prompt(line.messages()))
            from_start, place = lines.from_start, lines.bookmark()
        prompt, flaws = lines.state.get("title") or prompt, flaws + lines.flaws
        parent = path.parent.parent.name if path.parent.name == "subagents" else parent
        project = next(folder for folder in path.parents if folder.name == "agent-transcripts")
        directory = directory or _directory_called(project.parent.name)
    try:
        modified = path.stat().st_mtime_ns // 1_000_000
    except OSError as error:
        raise NotFound(f"Cannot read {path}: {error.strerror}.") from error
    named = next((title for title in (about.title, header.name) if title not in _UNTITLED), None)
    facts = SessionFacts(
        directory=directory,
        title=as_title(named or prompt),
        agent=(header.subagent_info.type_name if header.subagent_info else None) or header.mode,
        model=header.last_used_model,
        parent=parent,
        created=about.created_at_ms or header.created_at,
        updated=max(about.updated_at_ms or 0, modified if has_transcript else 0) or modified,
    )
    return Scan(facts, [], [place], from_start, flaws)


def _from_chat(
    folder: str | None, flaws: list[str], *, is_needed: bool
) -> tuple[Header, str | None]:
    try:
        with Chat.open(folder, flaws) as chat:
            if chat:
                return chat.header, first_prompt(chat.all_messages())
    except ThreadleError as error:
        if is_needed:
            raise
        flaws.append(str(error))
    return Header(), None


@functools.lru_cache(maxsize=256)
def _directory_called(slug: str, within: str = "/") -> str | None:
    """A project's folder is named after its path, with dashes for all but letters and digits."""
    for entry in entries_of(within):
        word = re.sub(r"[^a-zA-Z0-9]+", "-", entry.name).strip("-")
        if word and f"{slug}-".startswith(f"{word}-") and entry.name.isprintable():
            rest = slug[len(word) :].lstrip("-")
            if not rest and entry.is_dir():
                return entry.path
            if rest and (found := _directory_called(rest, entry.path)):
                return found
    return None
