"""Reads Claude Code's `stream-json`."""

from __future__ import annotations

import json
import re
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
    call_failure,
    no_answer,
)
from threadle.agents.cli_contract import ParserEvent
from threadle.agents.contract import AgentEvent
from threadle.agents.user import Asked, Decision, UserMessage
from threadle_claude.control import Control, denial
from threadle_claude.spend import Spend

_OPEN_RESPONSE_S = 2.0
"""How long a response may be silent before its input is reported without waiting for its end."""
_IDLE_S = 2.0
"""How long after its result the CLI may take to begin a turn about a background task."""
_CUT_SHORT = ("error_max_budget_usd", "error_max_turns", "error_during_execution")
"""Results that replace even an answer that was complete."""
_AT_A_LIMIT = ("max_tokens", "model_context_window_exceeded")
_UNFINISHED = (*_AT_A_LIMIT, "pause_turn", "refusal")
_TURN_ENDED = (None, "completed", "stop_hook_prevented")
_BROKE_OFF = r"(?i)timed out|ECONNRESET|connection (closed|dropped|lost|reset)|stalled|malformed"


class ClaudeStream(StreamParser):
    takes_messages = True
    asks_at = ('"subtype":"can_use_tool"',)
    done_at = ('"type":"result"',)

    def __init__(self, request: AgentRequest) -> None:
        self._control = Control(request)
        self._may_ask = request.may_ask
        self._is_idle = False
        self._spend = Spend(resumed=request.session is not None)
        self._model = request.model or "default"
        self._agent = request.agent
        self._started = self._requested = False
        self._streaming: str | None = None
        """The id of the main agent's latest response, if its events are streamed."""
        self._texts: list[str] = []
        """What the main agent has said in its latest response, since its last tool call."""
        self._stop_reason: str | None = None
        self._used_tool = self._interim = self._withheld = False
        self._replies = Replies()
        self._structured: Any = None
        self._result: dict[str, Any] | None = None
        self._subagents: set[str] = set()
        self._unheard: set[str] = set()
        """The statuses of subagents that have ended since the main agent last began to speak."""
        self._commands: dict[str, bool] = {}
        """Whether each background command runs. The CLI waits for it, then the agent goes on."""
        self._silence_s = request.silence_s
        self._calls: dict[str, Denied] = {}
        """Each tool call, as its denial would be reported."""
        self._denied: set[str] = set()
        self._retry: dict[str, Any] = {}
        self._resets_at: float | None = None

    @property
    def finished(self) -> bool:
        # Between the answer and the result, the user's Stop hooks run and may ask for more.
        return self.answered and self._result is not None

    @property
    def needs_input(self) -> bool:
        return self._result is None or bool(self._control.queued) or self.expects_more

    @property
    def expects_more(self) -> bool:
        # A background task leads to more turns with or without input, but they could not ask.
        has_reported = (self._unheard or self._commands) and not self._is_idle
        return self._may_ask and bool(
            self._subagents or any(self._commands.values()) or has_reported
        )

    @property
    def pause_at(self) -> dict[str, int]:
        # A subagent's requests are not announced. Nor are any in old versions, hence the messages.
        is_waiting = self._requested and not self._stop_reason
        words = {'"requesting"': 1 if is_waiting else 2, '"task_started"': 1}
        return {} if self._subagents else {**words, '"type":"assistant"': 3}

    def reply(self, asked: Asked, decision: Decision) -> Iterable[ParserEvent]:
        return self._control.reply(asked, decision)

    def steer(self, message: UserMessage) -> Iterator[ParserEvent]:
        yield self._control.steer(message)
        self._judge()

    def feed(self, record: dict[str, Any]) -> Iterator[ParserEvent]:
        self._is_idle = False
        match record:
            case {"type": "control_request", "request_id": str(name), "request": request}:
                yield from self._control.take_request(name, request)
            case {"type": "control_cancel_request", "request_id": str(name)}:
                yield from self._control.withdraw(name)
            case {"type": "command_lifecycle", "state": state} if state != "queued":
                message = self._control.queued.pop(record["command_uuid"], None)
                if message and state == "started":
                    # If it came too late for the turn, it begins another.
                    self._close_response()
                    yield message
            case {"type": "stream_event", "event": event} if not record.get("parent_tool_use_id"):
                yield from self._stream_event(event)
            case {"type": "assistant", "message": message}:
                yield from self._assistant(message, is_main=not record.get("parent_tool_use_id"))
            case {"type": "user", "isSynthetic": True} if not record.get("parent_tool_use_id"):
                # The CLI speaks in the user's name, so the agent has more to do.
                self._withheld |= bool(record.get("refusal_retry"))
                self._close_response(is_continued=not record.get("refusal_retry"))
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    if block.get("is_error") and "is disabled for" in str(block["content"])[:200]:
                        yield from self._deny(block["tool_use_id"])
            case {"type": "system"}:
                yield from self._system(record)
            case {"type": "rate_limit_event", "rate_limit_info": info}:
                blocked = info.get("status") == "rejected" and not info.get("isUsingOverage")
                self._resets_at = info.get("resetsAt") if blocked else None
            case {"type": "result"}:
                yield from self._take_result(record)
        self._judge()

    def read_store(self) -> Iterable[AgentEvent]:
        return self._spend.read_subagents() if self._subagents or self._unheard else ()

    def watch(self, silent_s: float) -> Iterable[AgentEvent]:
        # One 401 may be a token to refresh. Left alone, it would try for three minutes.
        if self._retry.get("error_status") == 401 and self._retry.get("attempt", 0) > 2:
            raise self._failure("Failed to authenticate (401)", 401)
        self._is_idle = silent_s > _IDLE_S
        if silent_s > self._silence_s:
            # A dev server, say, never ends: the answer in hand is all there will be.
            self._commands.clear()
            self._judge()
        return self._spend.so_far() if silent_s > _OPEN_RESPONSE_S else ()

    def closing_events(self, exit_code: int | None) -> Iterable[AgentEvent]:
        if spent := self._spend.so_far():
            return spent
        result = self._result or {}
        # Once it has begun, only its own result vouches that it sent no request.
        unasked = not self._requested and (not self._started or exit_code == 1 or _idle(result))
        if result.get("terminal_reason") == "api_error":
            refused = result.get("api_error_status") or not re.search(_BROKE_OFF, _text(result))
        else:
            refused = result.get("api_error_status") or self._retry.get("error_status")
        return [Spent(())] if (unasked and not self._answer()) or refused else []

    def finish(self, exit_code: int | None, stderr: str) -> str:
        # A subagent's report does not always make the main agent speak again.
        settled = self._result and not self._subagents and self._unheard <= {"completed"}
        if self.answered or (settled and self._answer()):
            return self._answer()
        result = self._result or {}
        if result.get("subtype") == "error_max_budget_usd":
            raise StepError(
                "claude-code used up the budget before it answered. Raise the spend ceiling.",
                retry=False,
            )
        if _is_error(result):
            text = _text(result) or stderr or result["subtype"]
            raise self._failure(text, result.get("api_error_status"))
        if why := self._why_unfinished(result):
            raise why
        if self._subagents or self._unheard - {"completed"}:
            raise StepError("claude-code ended while its subagents were at work. Run it again.")
        raise self._failure(stderr) if exit_code and stderr else no_answer("claude-code", exit_code)

    def _judge(self) -> None:
        awaited = self._subagents or self._unheard or self._commands or self._control.queued
        self.answered = bool(self._answer()) and not awaited

    def _hear_reports(self) -> None:
        self._interim = bool(self._subagents)
        self._unheard.clear()
        self._commands = {task: True for task, runs in self._commands.items() if runs}

    def _answer(self) -> str:
        result = self._result
        if result and not _is_error(result):
            if self._structured is not None:
                return json.dumps(self._structured, ensure_ascii=False)
            is_whole = not self._why_unfinished(result)
        else:
            stands = not result or result.get("subtype") in _CUT_SHORT
            is_whole = stands and self._stop_reason == "end_turn" and not self._withheld
        return self._replies.answer("\n\n".join(self._texts)) if is_whole else ""

    def _why_unfinished(self, result: dict[str, Any]) -> StepError | None:
        """The CLI calls all of these a success."""
        said = _text(result).partition("Original prompt:")[0].strip()[:600]
        if _idle(result) and not self._requested:
            why = f"claude-code did not send the prompt to a model: {said or 'it gave no reason'}"
            return StepError(f"{why} — check the hooks in its settings.", retry=False)
        if self._withheld:
            why = f"a safety filter stopped claude-code's answer. It then said: {said}"
            return StepError(f"{why} — reword the prompt, or choose another model.")
        if (reason := result.get("terminal_reason")) not in _TURN_ENDED:
            by_hook = reason in ("hook_stopped", "tool_deferred")
            why = f"claude-code was stopped before it answered ({reason})."
            fix = "Check the hooks in its settings." if by_hook else "Run it again."
            return StepError(f"{why} {fix}", retry=not by_hook)
        if (reason := result.get("stop_reason")) in _UNFINISHED:
            return StepError(f"claude-code's answer was cut off ({reason}). Ask for less.")
        return None

    def _close_response(self, *, is_continued: bool = False) -> None:
        """Keep what it adds to the answer. One that broke off is otherwise asked for again."""
        text = "\n\n".join(self._texts)
        if self._stop_reason == "end_turn" or (self._result and not _is_error(self._result)):
            self._replies.add(text, interim=self._interim)
        elif not self._used_tool and (is_continued or self._stop_reason in _AT_A_LIMIT):
            self._replies.add_unfinished(text)
        self._texts, self._stop_reason, self._used_tool, self._result = [], None, False, None

    def _begin_response(self) -> None:
        self._requested = True
        self._close_response()

    def _stream_event(self, event: dict[str, Any]) -> Iterator[AgentEvent]:
        match event:
            case {"type": "message_start", "message": message}:
                # Not reported yet: a budget stop on the input alone would throw it away unanswered.
                self._spend.open(message)
                self._begin_response()
                self._streaming, self._retry = message["id"], {}
                self._hear_reports()
            case {"type": "message_delta"} if self._streaming:
                self._spend.update(self._streaming, event.get("usage") or {})
                self._stop_reason = event["delta"].get("stop_reason")
                yield from self._spend.so_far()

    def _assistant(self, message: dict[str, Any], *, is_main: bool) -> Iterator[AgentEvent]:
        streamed = self._streaming is not None and message.get("id") == self._streaming
        if is_main and not streamed:
            self._begin_response()
        if message.get("model") == "<synthetic>":
            return  # An error in the guise of a response; the result repeats it.
        self._retry = {}
        if not streamed:
            self._spend.open(message)
            if is_main:
                self._hear_reports()
                self._stop_reason = message.get("stop_reason")
            yield from self._spend.so_far()
        for block in message["content"]:
            if is_main and block.get("type", "").endswith("tool_use"):
                self._use_tool()
            match block:
                case {"type": "text", "text": str(text)}:
                    if is_main:
                        self._texts.append(text)
                    yield Said("text", text)
                case {"type": "thinking", "thinking": str(text)} if text:
                    yield Said("thinking", text)
                case {"type": "tool_use", "name": name, "input": arguments}:
                    self._calls[block.get("id", "")] = denial(name, arguments)
                    yield ToolCalled(name, json.dumps(arguments, ensure_ascii=False))

    def _use_tool(self) -> None:
        """What it says before a tool call is no answer, unless that continues one."""
        if self._replies.is_unfinished:
            self._replies.add("\n\n".join(self._texts))
        self._texts, self._used_tool, self._withheld = [], True, False

    def _system(self, record: dict[str, Any]) -> Iterator[AgentEvent]:
        match record:
            case {"subtype": "init"}:
                self._spend.begin(record)
                self._started = True
                self._model = record.get("model") or self._model
                yield SessionKnown(record["session_id"])
                # It would go on as its default agent, and say nothing.
                if self._agent not in [*record.get("agents", [self._agent]), None, "default"]:
                    raise StepError(
                        f'Claude Code did not load the agent "{self._agent}". Choose one that '
                        "`threadle agents` lists.",
                        retry=False,
                    )
            case {"subtype": "status", "status": "requesting"}:
                self._begin_response()
            case {"subtype": "api_retry"}:
                self._retry = record
                why = record.get("error_status") or record.get("error")
                yield Said("meta", f"API error {why}; the CLI's own retry {record['attempt']}")
            case {"subtype": "permission_denied", "tool_use_id": call} if call in self._calls:
                yield from self._deny(call)
            case {"subtype": "task_started", "task_type": "local_bash", "task_id": task}:
                self._commands[task] = True
            case {"subtype": "task_notification", "task_id": task} if task in self._commands:
                self._commands[task] = False
            case {"subtype": "task_started"}:
                self._subagents.add(record["task_id"])
            case {"subtype": "task_notification", "task_id": task, "status": status} | {
                "subtype": "task_updated",
                "task_id": task,
                "patch": {"status": "completed" | "failed" | "killed" as status},
            } if task in self._subagents:
                self._subagents.remove(task)
                self._unheard.add(status)

    def _take_result(self, result: dict[str, Any]) -> Iterator[AgentEvent]:
        self._result = result
        self._interim |= bool(self._subagents)
        if result.get("structured_output") is not None:
            self._structured = result["structured_output"]
        # It repeats the last block of text, or holds a notice if no model was asked.
        last = "" if _is_error(result) or _idle(result) else _text(result)
        if last.strip() and last.strip() not in "\n\n".join(self._texts):
            self._texts = [last]
        if session := result.get("session_id") if not _is_error(result) else None:
            yield SessionKnown(session)
        self._spend.settle(result, self._model)
        for denied in result.get("permission_denials") or ():
            call = denied.get("tool_use_id", denied["tool_name"])
            self._calls[call] = denial(denied["tool_name"], denied.get("tool_input") or {})
            yield from self._deny(call)
        yield from self._spend.so_far()

    def _deny(self, call: str) -> Iterator[Denied]:
        if call not in self._denied:
            self._denied.add(call)
            yield self._calls[call]

    def _failure(self, text: str, status: int | None = None) -> StepError:
        return call_failure(
            "claude-code",
            text,
            login="claude auth login",
            at=self.now,
            status=status,
            resets_at=self._resets_at,
        )


def _is_error(result: dict[str, Any]) -> bool:
    # An error's subtype may well be "success".
    return bool(result.get("is_error")) or result.get("subtype", "success") != "success"


def _idle(result: dict[str, Any]) -> bool:
    """Whether the call took no turn, as when a hook has blocked the prompt."""
    return result.get("num_turns") == 0


def _text(result: dict[str, Any]) -> str:
    return result.get("result") or "; ".join(map(str, result.get("errors") or ()))
