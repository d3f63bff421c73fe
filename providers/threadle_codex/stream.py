"""Reads Codex's JSON events and, for spend and denials, the records of its rollouts."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from threadle import (
    AgentRequest,
    Replies,
    Said,
    SessionKnown,
    Spent,
    StepError,
    StreamParser,
    ToolCalled,
    UsageLimit,
    call_failure,
    no_answer,
    spent_so_far,
)
from threadle.agents.cli_contract import ParserEvent
from threadle.agents.contract import AgentEvent
from threadle_codex.denials import denial
from threadle_codex.rollouts import Rollouts, sessions_of
from threadle_codex.spend import Responses, usage_of

_TOOL_ARGUMENTS = {
    "command_execution": ("command",),
    "file_change": ("changes",),
    "collab_tool_call": ("prompt", "receiver_thread_ids"),
    "mcp_tool_call": ("server", "arguments"),
    "web_search": ("query",),
}
_TURNED_AWAY = (
    r"(?i)status:? \d{3}\b|^\{|high demand|capacity|rate limit|overloaded"
    r"|connection failed|error sending request"
)
"""Errors that come in place of a response. A 400 is shown as its JSON body."""
_STILL_BUSY = "9999"
_SUBAGENT_REPORT = "<subagent_notification>"


class CodexStream(StreamParser):
    def __init__(self, request: AgentRequest) -> None:
        self.thread: str | None = None
        self.rollouts = Rollouts(sessions_of(request), request.started)
        self._request = request
        self._responded = False
        self._messages: list[str] = []
        """What it has said since its last tool call."""
        self._shown: set[str] = set()
        self._tools_seen: set[str] = set()
        self._total: dict[str, int] | None = None
        """The thread's usage over all its turns, once this one is complete."""
        self._error: str | None = None
        self._warning: str | None = None
        self._broke_off = False
        """A request failed in a way that it may have been paid for."""

        self._responses = Responses()
        self._calls: dict[str, dict[str, Any]] = {}
        self._spawned = False
        self._turn_ends: dict[str, str] = {}
        """When each thread's latest turn ended, as an ISO time."""
        self._closing: list[str] = []
        """The messages of the main thread's current response and its retries, past any tool."""
        self._replies: list[tuple[str, bool]] = []
        """Each such text, and whether a subagent's report followed it."""
        self._replied = False
        """The main thread's latest record is a reply."""
        self._recorded: set[str] = set()
        """The types of the main thread's records and events."""
        self._resets_at: float | None = None

    @property
    def finished(self) -> bool:
        return self.answered and self._total is not None

    def feed(self, record: dict[str, Any]) -> Iterator[ParserEvent]:
        match record:
            case {"type": "thread.started", "thread_id": str(thread)}:
                self.thread = thread
                yield SessionKnown(thread)
            case {"type": "item.started" | "item.completed", "item": item}:
                yield from self._item(item)
            case {"type": "error", "message": str(message)}:
                self._warning = message
                self._broke_off |= not self._was_refused(message)
                yield Said("meta", message)
            case {"type": "turn.completed"}:
                self._total = record.get("usage") or {}
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self._error = message
        self.answered = bool(self._answer())

    def feed_store(self, records: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[AgentEvent]:
        for thread, record in records:
            # A record of a shape that we have not met costs that record alone.
            with contextlib.suppress(TypeError, LookupError, AttributeError):
                yield from self._stored(thread, record)
        self.answered = bool(self._answer())
        yield from spent_so_far(self._responses.used)

    def closing_events(self, exit_code: int | None) -> Iterable[AgentEvent]:
        if self._responses.used:
            return ()
        # With no rollout, as in a replay, the total serves unless it holds earlier turns.
        if self._total and any(self._total.values()) and not self._request.session:
            return spent_so_far([usage_of(self._request.model or "default", self._total)])
        if self._responded or self._broke_off:
            return ()
        # While it retries, a model may be at work on the request that follows the refused one.
        refused = self._was_refused(self._error) if self._error else self._waits_for_network
        return [Spent(())] if refused or not self.thread or self._never_asked else []

    def finish(self, exit_code: int | None, stderr: str) -> str:
        if self.answered:
            return self._answer()
        if text := self._error or (exit_code and (self._warning or stderr)):
            raise self._failure(text)
        if self._never_asked and self._total is not None:
            raise StepError(
                "codex did not send the prompt to a model. Check whether one of its hooks, such "
                "as UserPromptSubmit, blocks it.",
                retry=False,
            )
        if self._left_subagents and self._total is not None:
            raise StepError(
                "codex ended while its subagents were at work. Tell it in the prompt to wait "
                "for them."
            )
        raise no_answer("codex", exit_code)

    @property
    def _never_asked(self) -> bool:
        """Codex records its context and prompt before it sends them, but may compact first."""
        may_compact = self._request.session and self._total is None
        prompt = self._recorded & {"UserMessage", "user_message"}
        asked = (prompt and "turn_context" in self._recorded) or self._responded or may_compact
        return "task_started" in self._recorded and not asked

    @property
    def _left_subagents(self) -> bool:
        """Codex ends with the main thread's turn, even if that only says to wait for them."""
        own = self._turn_ends.get(self.thread or "", _STILL_BUSY)
        others = (end for thread, end in self._turn_ends.items() if thread != self.thread)
        return (self._spawned or self._total is None) and any(end >= own for end in others)

    @property
    def _waits_for_network(self) -> bool:
        return "waiting for network" in (self._warning or "")

    def _was_refused(self, error: str) -> bool:
        return bool(re.search(_TURNED_AWAY, error)) or not self._failure(error).retry

    def _answer(self) -> str:
        # The last response's cost reaches the rollout, and may trip a budget, before the turn ends.
        at_rest = self._replied and self._replies[-1][0] in self._shown
        if self._error or self._left_subagents or (self._total is None and not at_rest):
            return ""
        replies = Replies()
        # The rollout has the summary of a compaction as a reply too, but the stream does not.
        recorded = [(text, interim) for text, interim in self._replies if text in self._shown]
        for text, interim in recorded or [(text, False) for text in self._messages]:
            replies.add(text, interim=interim)
        return replies.answer(self._messages[-1]) if self._messages else ""

    def _item(self, item: dict[str, Any]) -> Iterator[AgentEvent]:
        kind = item["type"]
        self._responded = self._responded or kind != "error"
        if kind == "error":
            yield Said("meta", item["message"])
        elif kind == "agent_message":
            self._messages.append(item["text"] if isinstance(item["text"], str) else "")
            self._shown.add(self._messages[-1])
            yield Said("text", item["text"])
        elif kind == "reasoning":
            yield Said("thinking", item["text"])
        elif kind in _TOOL_ARGUMENTS and item["id"] not in self._tools_seen:
            self._tools_seen.add(item["id"])
            # What it said before a tool call was no answer.
            self._messages = []
            arguments = {key: item.get(key) for key in _TOOL_ARGUMENTS[kind]}
            yield ToolCalled(item.get("tool") or kind, json.dumps(arguments, ensure_ascii=False))

    def _stored(self, thread: str, record: dict[str, Any]) -> Iterator[AgentEvent]:
        kind, payload = record["type"], record["payload"]
        if thread == self.thread:
            self._follow_answer(kind, payload)
        self._responses.take(thread, kind, payload)
        match kind, payload:
            case "event_msg", {"type": "task_started"}:
                self._turn_ends[thread] = _STILL_BUSY
            case "event_msg", {"type": "task_complete" | "turn_aborted"}:
                self._turn_ends[thread] = record["timestamp"]
            case "event_msg", {"type": "token_count", "rate_limits": dict(limits)}:
                windows = filter(None, (limits.get("primary"), limits.get("secondary")))
                used_up = [w["resets_at"] for w in windows if w["used_percent"] >= 100]
                self._resets_at = max(filter(None, used_up), default=None)
            case "response_item", {"type": "function_call" | "custom_tool_call", "call_id": call}:
                self._calls[call] = payload
                self._spawned |= payload.get("name") == "spawn_agent"
            case "response_item", {"call_id": call, "output": output}:
                if denied := denial(self._calls.pop(call), output):
                    yield denied

    def _follow_answer(self, kind: str, payload: dict[str, Any]) -> None:
        """A response that ends in a message and calls no tool is the turn's answer."""
        if kind == "token_usage_record":
            self._replies += [(text, False) for text in self._closing]
            self._replied, self._closing = bool(self._closing), []
        elif kind == "event_msg":
            self._recorded.add((payload.get("item") or payload)["type"])
        elif kind == "turn_context":
            self._recorded.add(kind)
        elif kind == "response_item":
            role = payload.get("role")
            blocks = payload["content"] if role or payload["type"] == "agent_message" else []
            text = "".join(block.get("text", "") for block in blocks)
            is_report = payload["type"] == "agent_message" or text.startswith(_SUBAGENT_REPORT)
            if is_report and self._replied:
                self._replies[-1] = (self._replies[-1][0], True)
            is_final = role == "assistant" and payload.get("phase") != "commentary"
            if self._calls or payload["type"].endswith("_call"):
                self._closing = []
            elif is_final and text.strip():
                self._closing.append(text)
            self._replied = False

    def _failure(self, text: str) -> StepError:
        error = call_failure("codex", text, login="codex login", at=self.now, status=_status(text))
        if isinstance(error, UsageLimit) and self._resets_at:
            return UsageLimit(str(error), self._resets_at)
        return error


def _status(message: str) -> int | None:
    found = re.search(r"status:? (\d{3})\b", message)
    return int(found[1]) if found else None
