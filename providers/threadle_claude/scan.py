"""A stored session's facts and charges. This loop sets the speed of `threadle usage`."""

from __future__ import annotations

import contextlib
import functools
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from threadle import Charge, JsonLines, Scan, SessionFacts, Source, ThreadleError
from threadle.agents.stored import Bookmark
from threadle.sdk.transcripts.files import file_source, jsonl_below
from threadle.sdk.transcripts.records import (
    Dollars,
    StoredRecord,
    TokenCount,
    as_title,
    decode_record,
    epoch_millis,
)
from threadle_claude.api_usage import billed_model, billed_parts
from threadle_claude.records import SYNTHETIC, Content, Row, parts_of, user_text
from threadle_claude.unlisted import Attempt, ModelTotals, unlisted_charges


class _CacheWrites(StoredRecord):
    ephemeral_1h_input_tokens: TokenCount | None = None


class _ServerTools(StoredRecord):
    web_search_requests: TokenCount | None = None


class _Counts(StoredRecord):
    input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    cache_read_input_tokens: TokenCount | None = None
    cache_creation_input_tokens: TokenCount | None = None
    cache_creation: _CacheWrites | None = None


class _Iteration(_Counts):
    type: str | None = None
    model: str | None = None


class _Usage(_Counts):
    server_tool_use: _ServerTools | None = None
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None
    iterations: list[_Iteration] | None = None


class _Message(StoredRecord):
    id: str | None = None
    model: str | None = None
    usage: _Usage | None = None
    content: msgspec.Raw = msgspec.Raw(b'""')


class _Fork(StoredRecord, rename="camel"):
    session_id: str | None = None


class _Row(Row, rename="camel"):
    message: _Message | None = None
    uuid: str | None = None
    cwd: str | None = None
    session_id: str | None = None
    forked_from: _Fork | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    agent_setting: str | None = None
    cost_usd: Dollars | None = msgspec.field(default=None, name="costUSD")
    model_usage: dict[str, ModelTotals] | None = None
    requested_model: str | None = None
    data: msgspec.Raw = msgspec.Raw(b"{}")


class _Progress(StoredRecord):
    message: _Row | None = None


class SubagentFile(StoredRecord, rename="camel"):
    agent_type: str | None = None
    description: str | None = None
    finished: bool = False

    @classmethod
    def beside(cls, source: Source, flaws: list[str]) -> SubagentFile:
        return cls.from_file(Path(source.path).with_suffix(".meta.json"), flaws) or cls()


def scan(source: Source, bookmark: Bookmark) -> Scan:
    charges: dict[str, Charge] = {}
    relayed: dict[str, Charge] = {}
    attempts: list[Attempt] = []
    began: datetime | None = None
    began_here = False
    with JsonLines(source.path, bookmark) as lines:
        state = lines.state
        latest: datetime | None = None
        undated, model = state.get("updated", lines.modified), state.get("model")
        for row in lines.records(_Row):
            kind = row.type
            if kind == "assistant" or kind == "user":
                latest = row.timestamp or latest
                began = began or latest
                if "prompt" not in state:
                    _note_opening(row, lines)
                message = row.message
                if message is None:
                    lines.flag(f"row {row.uuid}", "skipped a record that has no message")
                elif kind == "assistant" and message.model != SYNTHETIC:
                    model = message.model or model
                    _add_charges(charges, row, latest or undated)
            elif kind == "progress" and (inner := _relayed(row)):
                _add_charges(relayed, inner, inner.timestamp or row.timestamp or latest or undated)
            elif kind == "api-request":
                # A fork copies responses and summaries, but not the requests for them.
                began_here = began_here or not (charges or "summarised" in state)
            elif kind == "cost-state" and row.model_usage is not None:
                if not lines.from_start:
                    return scan(source, None)
                if began and latest:
                    times = epoch_millis(began), epoch_millis(latest)
                    attempts.append(Attempt(*times, len(charges), row.model_usage))
                elif attempts:
                    attempts[-1] = attempts[-1]._replace(totals=row.model_usage)
                began = None
            elif kind == "queue-operation" and row.timestamp and "created" not in state:
                state.setdefault("asked", epoch_millis(row.timestamp))
            elif kind == "custom-title":
                state["custom"] = as_title(row.custom_title)
            elif kind == "ai-title":
                state["generated"] = as_title(row.ai_title)
            elif kind == "agent-setting":
                state["agent"] = row.agent_setting
        state["model"] = model
        if latest:
            state["updated"] = epoch_millis(latest)
        facts = _facts(source, state, lines.flaws if lines.from_start else [])
        found = list(charges.values())
        in_own_files = functools.cache(lambda: _of_subagents(source))
        if relayed:
            # A subagent's own transcript has the first claim to them.
            with contextlib.suppress(ThreadleError):
                for charge in (*found, *in_own_files()):
                    relayed.pop(charge.id, None)
        if attempts and not facts.parent:
            # Without all of its subagents' rows, theirs would be taken for unlisted calls.
            with contextlib.suppress(ThreadleError):
                found += unlisted_charges(
                    source.session,
                    attempts,
                    tuple(found),
                    functools.cache(lambda: [*in_own_files(), *relayed.values()]),
                    began_here=began_here and not facts.forked_from,
                    later=epoch_millis(began) if began else None,
                )
        return lines.scanned(facts, [*found, *relayed.values()])


def _of_subagents(source: Source) -> list[Charge]:
    files = jsonl_below(Path(source.path).with_suffix("") / "subagents")
    sources = (file_source(f"{stem}@{source.session}", path) for stem, path in files)
    return [charge for each in sources if each for charge in scan(each, None).charges]


def _add_charges(charges: dict[str, Charge], row: _Row, time: datetime | int) -> None:
    """A response has a row for each block, and only the last has its full counts."""
    message = row.message
    if not (message and (usage := message.usage) and (key := message.id or row.uuid)):
        return
    output, steps = usage.output_tokens or 0, usage.iterations
    has_steps = steps and (len(steps) > 1 or steps[0].type != "message")
    if key in charges and charges[key].output >= output + bool(has_steps):
        return
    at = time if isinstance(time, int) else epoch_millis(time)
    model, usd = billed_model(message.model or "unknown", row.requested_model), row.cost_usd or None
    has_mode = usage.speed == "fast" or usage.inference_geo == "us" or usage.service_tier == "batch"
    if (
        has_steps
        or has_mode
        or (usage.server_tool_use and usage.server_tool_use.web_search_requests)
    ):
        own, *others = billed_parts(model, msgspec.to_builtins(usage))
        charges[key] = Charge(key, at, *own._replace(usd=usd))
        for number, part in enumerate(others, 1):
            charges[f"{key}#{number}"] = Charge(f"{key}#{number}", at, *part)
        return
    # Most responses are plain, and `billed_parts` would take three times as long over them.
    fresh, read = usage.input_tokens or 0, usage.cache_read_input_tokens or 0
    written = usage.cache_creation_input_tokens or 0
    hour = usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens
    hour = min(hour, written) if hour else 0
    charges[key] = Charge(key, at, model, fresh, output, read, written, usd, hour)


def _relayed(row: _Row) -> _Row | None:
    """The subagent's response in a progress row, as some versions write them."""
    progress = decode_record(_Progress, row.data, lambda problem: None)
    inner = progress and progress.message
    if inner and inner.type == "progress":
        return _relayed(inner)
    return inner if inner and inner.message and inner.message.model != SYNTHETIC else None


def _note_opening(row: _Row, lines: JsonLines) -> None:
    """Takes what the rows up to the first prompt tell."""
    state = lines.state
    if row.cwd:
        state.setdefault("directory", row.cwd)
    if row.timestamp:
        # A headless fork notes its prompt ahead of the history that it copies, times and all.
        state.setdefault("created", max(epoch_millis(row.timestamp), state.get("asked", 0)))
    if row.is_compact_summary:
        state["summarised"] = True
    if began_in := (row.forked_from and row.forked_from.session_id) or row.session_id:
        state.setdefault("began_in", began_in)
    if row.type != "user" or row.message is None or row.is_meta or row.is_notice:
        return
    content: Content | None = decode_record(
        Content,  # type: ignore[arg-type]
        row.message.content,
        lambda problem: lines.flag(f"row {row.uuid}", problem),
    )
    for part in parts_of(content or ""):
        kind, text = user_text(part.text)
        if kind != "notice" and (title := as_title(text)):
            state.setdefault(kind, title)


def _facts(source: Source, state: dict[str, Any], flaws: list[str]) -> SessionFacts:
    began_in = state.get("began_in")
    other = None if began_in == source.session else began_in
    is_subagent = source.session.startswith("agent-")
    about = SubagentFile.beside(source, flaws) if is_subagent else SubagentFile()
    named = state.get("custom") or state.get("generated") or as_title(about.description)
    return SessionFacts(
        directory=state.get("directory"),
        title=named or state.get("prompt") or state.get("command"),
        agent=about.agent_type or state.get("agent"),
        model=state.get("model"),
        # Older versions keep a subagent beside its parent, which only the rows name.
        parent=(source.session.partition("@")[2] or other) if is_subagent else None,
        forked_from=None if is_subagent else other,
        created=state.get("created"),
        updated=state.get("updated"),
    )
