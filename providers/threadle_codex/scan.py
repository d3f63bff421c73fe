"""A rollout's facts and charges."""

from __future__ import annotations

import zlib
from typing import Any

import msgspec

from threadle import Charge, JsonLines, Scan, SessionFacts, Source
from threadle.agents.stored import Bookmark
from threadle.sdk.transcripts.records import StoredRecord, TokenCount, as_title
from threadle_codex.records import Line, Meta, Said, Turn
from threadle_codex.spend import is_billed_search, mode_of


class _Tokens(StoredRecord):
    input_tokens: TokenCount = 0
    """The input tokens, with those read from and written to the cache."""
    output_tokens: TokenCount = 0
    cached_input_tokens: TokenCount = 0
    cache_write_input_tokens: TokenCount = 0

    @property
    def counts(self) -> list[int]:
        return list(msgspec.structs.astuple(self))


class _Response(StoredRecord):
    usage: _Tokens
    response_id: str | None = None
    thread_id: str | None = None
    model: str | None = None


class _Totals(StoredRecord):
    total_token_usage: _Tokens
    last_token_usage: _Tokens | None = None


class _Count(StoredRecord):
    info: _Totals | None = None


class _Tier(StoredRecord):
    service_tier: str | None = None


class _Settings(StoredRecord):
    thread_settings: _Tier


class _Item(StoredRecord):
    type: str
    role: str | None = None


class _State(msgspec.Struct):
    thread: str | None = None
    directory: str | None = None
    agent: str | None = None
    parent: str | None = None
    forked_from: str | None = None
    first_own_ordinal: int = 0
    created: int | None = None
    updated: int | None = None
    model: str | None = None
    title: str | None = None
    mode: str = ""
    searches: int = 0
    """The searches of the response that is under way."""

    root: str = ""
    """The thread that began the history in this file."""
    turn: str = ""
    prompt_sum: int = 0
    total: list[int] | None = None
    total_is_inherited: bool = False
    """A fork's first total may be its parent's last."""
    turn_has_records: bool = False


def scan(source: Source, bookmark: Bookmark, name: str | None) -> Scan:
    with JsonLines(source.path, bookmark) as lines:
        rollout = _Rollout(source.session, lines, msgspec.convert(lines.state, _State))
        for line in lines.records(Line):
            rollout.take(line)
        state = rollout.state
        lines.state = msgspec.structs.asdict(state)
        facts = SessionFacts(
            directory=state.directory,
            title=as_title(name) or state.title,
            agent=state.agent,
            model=state.model,
            parent=state.parent,
            forked_from=None if state.parent else state.forked_from,
            created=state.created,
            updated=state.updated,
        )
        return lines.scanned(facts, list(rollout.charges.values()))


class _Rollout:
    def __init__(self, session: str, lines: JsonLines, state: _State) -> None:
        self._session = session
        self.state = state
        self.charges: dict[str, Charge] = {}
        self._lines = lines

    def take(self, line: Line) -> None:
        state, lines = self.state, self._lines
        if line.type in Line.ignored_types:
            return
        state.updated = line.time or state.updated
        state.created = state.created or state.updated
        kind = line.kind(lines) if line.type == "event_msg" else line.type
        if kind == "response_item":
            self._item(line)
        elif kind == "token_usage_record":
            self._response(line)
        elif kind == "token_count":
            self._running_total(line)
        elif kind == "thread_settings_applied" and (settings := line.read(_Settings, lines)):
            state.mode = mode_of(settings.thread_settings.service_tier)
        elif kind == "session_meta" and (meta := line.read(Meta, lines)):
            self._meta(meta)
        elif kind in ("task_started", "turn_context") and (turn := line.read(Turn, lines)):
            state.model = turn.model or state.model
            state.turn = turn.turn_id or state.turn
            if kind == "task_started":
                state.turn_has_records, state.searches = False, 0

    def _meta(self, meta: Meta) -> None:
        state = self.state
        # Copied history brings its own, after this thread's.
        state.root = meta.id
        if state.thread is None:
            state.thread, state.directory, state.agent = meta.id, meta.cwd, meta.agent_role
            state.parent, state.forked_from = meta.parent, meta.forked_from_id
            state.first_own_ordinal = meta.subagent_history_start_ordinal or 0
            state.total_is_inherited = meta.history_base is not None

    def _item(self, line: Line) -> None:
        state = self.state
        item = line.read(_Item, self._lines)
        if item is None:
            return
        if item.type == "web_search_call" and not self._is_copy(line):
            state.searches += is_billed_search(line.read(dict[str, Any], self._lines) or {})
        if item.role == "assistant" or item.type.endswith("_call") or item.type == "reasoning":
            state.total_is_inherited = False
        elif item.role == "user" and not (state.title and state.turn):
            said = line.read(Said, self._lines)
            for prompt in said.prompts() if said else ():
                state.prompt_sum = zlib.crc32(prompt.encode(), state.prompt_sum)
                if not (state.parent and self._is_copy(line)):
                    state.title = state.title or as_title(prompt)

    def _response(self, line: Line) -> None:
        state = self.state
        if response := line.read(_Response, self._lines):
            state.turn_has_records = True
            if response.thread_id in (None, state.thread, self._session):
                key = response.response_id or f"{self._session}:{line.ordinal}:{state.updated}"
                self._charge(key, response.model, response.usage.counts)
            state.searches = 0

    def _running_total(self, line: Line) -> None:
        """All that older versions record. It is repeated, and a fork goes on from its parent's."""
        state = self.state
        count = line.read(_Count, self._lines)
        if count is None or count.info is None:
            return
        total, last = count.info.total_token_usage.counts, count.info.last_token_usage
        before, state.total = state.total or [0] * len(total), total
        if total == before or state.turn_has_records or state.total_is_inherited:
            return
        if self._is_copy(line):
            return
        growth = [now - then for now, then in zip(total, before, strict=True)]
        # Some versions count from zero again on resuming.
        used = last.counts if last else growth if min(growth) >= 0 else total
        # Named by what a copy keeps: it gets new times.
        turn = state.turn if _is_timed(state.turn) else f"{state.root}:{state.prompt_sum}"
        self._charge(":".join([turn, *map(str, total)]), None, used)

    def _is_copy(self, line: Line) -> bool:
        state = self.state
        if line.ordinal is not None and line.ordinal < state.first_own_ordinal:
            return True
        thread = state.thread or ""
        is_dated = bool(state.forked_from) and _is_timed(state.turn) and _is_timed(thread)
        return is_dated and state.turn[:13] < thread[:13]

    def _charge(self, key: str, model: str | None, counts: list[int]) -> None:
        all_input, output, read, written = counts
        if any(counts):
            state = self.state
            time = state.updated or self._lines.modified
            fresh = max(all_input - read - written, 0)
            model = model or state.model or "unknown"
            searches, state.searches = state.searches, 0
            used = (fresh, output, read, written, None, 0, searches, state.mode)
            self.charges.setdefault(key, Charge(key, time, model, *used))


def _is_timed(uuid: str) -> bool:
    """A UUID of version 7 begins with the millisecond at which it was made."""
    return len(uuid) == 36 and uuid[14] == "7"
