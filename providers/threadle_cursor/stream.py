"""Reads Cursor's `stream-json`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from threadle import (
    AgentRequest,
    Denied,
    Replies,
    Said,
    SessionKnown,
    Spent,
    StepError,
    StreamParser,
    ToolCalled,
    Usage,
    call_failure,
    no_answer,
    spent_so_far,
)
from threadle.agents.contract import AgentEvent

_EDIT_TOOLS = ("delete", "edit", "write")
_REFUSALS = ("rejected", "permissionDenied", "writePermissionDenied")
_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


class CursorStream(StreamParser):
    def __init__(self, request: AgentRequest) -> None:
        self._model = request.model
        self._started = self._began = False
        self._thought: list[str] = []
        self._message: str | None = None
        self._replies = Replies()
        self._plan = ""
        self._arguments: dict[str, Any] = {}
        self._answer = ""
        self._error: str | None = None

    def feed(self, record: dict[str, Any]) -> Iterator[AgentEvent]:
        self._started = True
        self._began = self._began or record.get("type") not in ("system", "user")
        if session := record.get("session_id"):
            yield SessionKnown(session)
        match record:
            case {"type": "system", "model": str(model)}:
                self._model = self._model or model
            case {"type": "thinking", "subtype": "delta", "text": str(text)}:
                self._thought.append(text)
            case {"type": "thinking", "subtype": "completed"} if self._thought:
                yield Said("thinking", "".join(self._thought))
                self._thought.clear()
            case {"type": "assistant", "message": {"content": blocks}}:
                if (text := "".join(block.get("text", "") for block in blocks)).strip():
                    self._end_turn()
                    self._message = text
                    yield Said("text", text)
            case {"type": "user"}:
                self._end_turn()
            case {"type": "tool_call", "tool_call": dict(call)}:
                yield from self._tool_call(record, call)
            case {"type": "result"}:
                yield from self._result(record)

    def closing_events(self, exit_code: int | None) -> Iterable[AgentEvent]:
        return [Spent(())] if not self._started or (exit_code == 1 and not self._began) else []

    def finish(self, exit_code: int | None, stderr: str) -> str:
        if self.answered:
            return self._answer
        text = self._error or stderr
        if "Workspace Trust Required" in text:
            raise StepError(
                "cursor does not trust this folder. Run `cursor-agent` in it once.", retry=False
            )
        if self._error or (exit_code and stderr):
            raise call_failure("cursor", text, login="cursor-agent login", at=self.now)
        raise no_answer("cursor", exit_code)

    def _end_turn(self) -> None:
        """A message that no tool call follows was a reply; a stop hook may have asked for more."""
        if self._message:
            self._replies.add(self._message)
            self._message, self.answered = "", False

    def _tool_call(self, record: dict[str, Any], call: dict[str, Any]) -> Iterator[AgentEvent]:
        kind = next((key for key in call if key.endswith("ToolCall")), "function")
        body = call[kind]
        tool = body.get("name", kind) if kind == "function" else kind.removesuffix("ToolCall")
        key = record.get("call_id", "")
        arguments = body.get("args") or body.get("arguments") or self._arguments.pop(key, {})
        detail = json.dumps(arguments, ensure_ascii=False)
        if record["subtype"] == "started":
            self._arguments[key] = arguments
            # What it said before a tool call was no answer, but plan mode answers in one.
            self._message = ""
            if tool == "createPlan":
                self._plan = arguments.get("plan", "")
            yield ToolCalled(tool, detail)
        elif any(refusal in (body.get("result") or {}) for refusal in _REFUSALS):
            named = isinstance(arguments, dict) and (
                arguments.get("command") or arguments.get("path")
            )
            yield Denied(tool, named or detail, tool in _EDIT_TOOLS)

    def _result(self, result: dict[str, Any]) -> Iterator[AgentEvent]:
        if result.get("is_error") or result.get("subtype", "success") != "success":
            self._error = str(result.get("result") or result.get("error") or "it reported an error")
        else:
            # `result` glues together all that was said; the last message is the answer alone.
            last = result.get("result") or "" if self._message is None else self._message
            self._answer = "\n\n".join(filter(None, [self._plan, self._replies.answer(last)]))
        self.answered = not self._error and bool(self._answer.strip())
        usage = result.get("usage") or {}
        fresh, output, read, written = (usage.get(count) or 0 for count in _COUNTS)
        yield from spent_so_far([Usage(self._model or "default", fresh, output, read, written)])
