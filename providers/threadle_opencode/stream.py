"""Reads opencode's JSON events, and its log, where some failures show and nowhere else."""

from __future__ import annotations

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from datetime import datetime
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
    UsageLimit,
    call_failure,
    no_answer,
    spent_so_far,
)
from threadle.agents.cli_contract import ParserEvent
from threadle.agents.contract import AgentEvent

LONGEST_BACKOFF_S = 70.0
"""opencode's own pauses stay under this. A longer one is a Retry-After, which it does not log."""
_MOST_CUT_STEPS = 3
_EDIT_TOOLS = ("apply_patch", "edit", "multiedit", "patch", "write")
_BROKE_OFF = r"(?i)timed? ?out|ECONNRESET|socket|terminated"
_CONTEXT_FULL = r"(?i)too long|context"
_REFUSALS = ("The user rejected permission", "The user has specified a rule")
_ANSWERED = "with the following feedback"
"""Marks a refusal that was the answer to a gate, and has been reported as such."""


class StartCollided(StepError):
    """It met another opencode at their shared database, and died before it reached a model."""


class OpencodeStream(StreamParser):
    def __init__(self, request: AgentRequest, step_limit: int | None = None) -> None:
        self._step_limit = step_limit
        self.session: str | None = None
        self._model = request.model.partition("/")[2] if request.model else None
        self._steps: list[dict[str, Any]] = []
        self._subagents: list[Usage] = []
        self._denied_to_subagents: set[Denied] = set()
        self._store_missed = False
        self._responded = False
        self._last_event_at = 0.0
        self._awaits_response = False
        self._message: str | None = None
        """The id of the latest response."""
        self._texts: dict[str | None, list[str]] = defaultdict(list)
        self._endings: dict[str | None, str | None] = {}
        """How each response ended, in order; None while it runs."""
        self._summaries: set[str | None] = set()
        """The responses with which opencode compacts a session. They look like answers."""
        self._used_tool = False
        self._stderr: deque[str] = deque(maxlen=20)
        self._cut_steps = 0
        self._error: dict[str, Any] | None = None
        self._logged: str | None = None
        """The cause behind an error event that only says to look in the log."""
        self._refusal: tuple[float, str, str] | None = None
        """The time, agent mode and text of the last failed request to the model."""
        self._fallback: str | None = None

    @property
    def finished(self) -> bool:
        return self.answered and self._message not in self._summaries

    @property
    def _is_out_of_steps(self) -> bool:
        # An agent with one step is meant to answer with no tools.
        return 1 < (self._step_limit or 0) <= len(self._texts)

    def feed(self, record: dict[str, Any]) -> Iterator[ParserEvent]:
        if session := record.get("sessionID"):
            self.session = self.session or session
            yield SessionKnown(session)
        self._last_event_at = record.get("timestamp", 0) / 1000
        match record:
            case {"type": "step_start"}:
                self._responded = True
                self._message = (record.get("part") or {}).get("messageID") or str(len(self._steps))
                # A response that opencode asks for again keeps its id.
                self._texts[self._message], self._endings[self._message] = [], None
                self.answered, self._used_tool, self._error = False, False, None
            case {"type": "text", "part": {"synthetic": True} as part}:
                # opencode speaks in the user's name, so the agent has more to do.
                if (part.get("metadata") or {}).get("compaction_continue"):
                    self._summaries.add(self._message)
                self._endings[part.get("messageID")], self.answered = None, False
            case {"type": "text", "part": {"text": str(text)}}:
                self._texts[self._message].append(text)
                yield Said("text", text)
            case {"type": "reasoning", "part": {"text": str(text)}}:
                yield Said("thinking", text)
            case {"type": "tool_use", "part": {"tool": tool, "state": state}}:
                self._used_tool = True
                yield ToolCalled(tool, json.dumps(state.get("input") or {}, ensure_ascii=False))
                yield from _denials(tool, state)
            case {"type": "step_finish", "part": dict(part)}:
                self._steps.append(part)
                reason = part.get("reason")
                self._cut_steps = self._cut_steps + 1 if reason == "unknown" else 0
                # Some models say "stop" beside a tool call, and opencode then goes on.
                self._endings[self._message] = "tool-calls" if self._used_tool else reason
                self.answered = bool(self._answer())
                # Tokens without dollars or a name would be priced too high; the store has the name.
                if self._model or part.get("cost"):
                    yield from self._spent()
            case {"type": "error", "error": error}:
                self._error = {"message": error.get("name", "error"), **(error.get("data") or {})}

    def feed_stderr(self, line: str) -> Iterator[AgentEvent]:
        if "Falling back to default agent" in line:
            self._fallback = line.lstrip("! ").partition(". Falling back")[0]
        fields = {k: v.strip('"') for k, v in re.findall(r'([\w.]+)=("(?:\\.|[^"\\])*"|\S+)', line)}
        cause = (fields.get("error.error") or fields.get("error", "")).replace('\\"', '"')
        if line.startswith("timestamp=") and fields.get("level") in ("INFO", "WARN"):
            # It prints nothing else until the model answers.
            self._awaits_response |= fields.get("message") == "stream"
            return
        self._stderr.append(line[:1000])
        if not (line.startswith("timestamp=") and cause):
            yield Said("stderr", line)
            return
        if fields.get("message") != "stream error":
            self._logged = cause
        elif fields.get("small") != "true":
            at = datetime.fromisoformat(fields["timestamp"]).timestamp()
            self._awaits_response = bool(re.search(_BROKE_OFF, cause))
            self._refusal = (at, fields.get("mode", ""), cause)
            if not self.session and "session.id" in fields:
                self.session = fields["session.id"]
                yield SessionKnown(self.session)
        yield Said("stderr", cause)

    def feed_store(self, responses: list[tuple[str, dict[str, Any]]]) -> Iterable[AgentEvent]:
        """Take what the stream leaves out: the model's name, and subagents' spend and denials."""
        self._subagents = []
        denials: list[Denied] = []
        for session, message in responses:
            model = message.get("modelID", "default")
            if session == self.session:
                self._model = model
                if message.get("summary") is True and message["id"] not in self._summaries:
                    self._summaries.add(message["id"])
                    self.answered = bool(self._answer())
            else:
                self._subagents.append(_usage(model, message))
                for part in message.get("failed_tools", ()):
                    denials += _denials(part["tool"], part["state"])
        news = [denied for denied in denials if denied not in self._denied_to_subagents]
        self._denied_to_subagents.update(news)
        return [*news, *self._spent()]

    def miss_store(self, why: str) -> Iterator[AgentEvent]:
        if not self._store_missed:
            self._store_missed = True
            yield Said("meta", f"{why}; what subagents spend may go uncounted")

    def watch(self, silent_s: float) -> Iterable[AgentEvent]:
        if stuck := self._stuck():
            raise stuck
        return ()

    def closing_events(self, exit_code: int | None) -> Iterable[AgentEvent]:
        if self._responded or self._steps:
            return self._spent()
        refused = self._fallback or (self._error or {}).get("statusCode")
        return [Spent(())] if refused or not self._awaits_response else []

    def finish(self, exit_code: int | None, stderr: str) -> str:
        stderr = "\n".join(self._stderr)
        if self.answered and not self._fallback:
            return self._answer()
        if self._error and not self._fallback:
            raise self._reported(self._error)
        if stuck := self._stuck():
            raise stuck
        if self._is_out_of_steps:
            raise StepError(
                f"opencode stopped the agent at its limit of {self._step_limit} steps, so its work "
                'may be unfinished. Raise "steps" in the agent\'s configuration, or ask for less.',
                retry=False,
            )
        if not self.session and re.search("Failed query|database is locked", stderr):
            raise StartCollided(str(self._failure(stderr)))
        if self._steps and self._steps[-1].get("reason") == "length":
            raise StepError("opencode's answer was cut off at the output limit. Ask for less.")
        raise self._failure(stderr) if exit_code and stderr else no_answer("opencode", exit_code)

    def _stuck(self) -> StepError | None:
        """Why the call would loop, sleep for hours or do the wrong work if it were left alone."""
        if self._fallback:
            return self._failure(self._fallback)
        if self._cut_steps >= _MOST_CUT_STEPS:
            return StepError(
                f"opencode's stream from the model broke off {self._cut_steps} times running, "
                "and it would have asked for ever. Check the connection and the model's endpoint."
            )
        if not self._refusal or self._refusal[0] <= self._last_event_at:
            return None
        at, mode, text = self._refusal
        failure = self._failure(text, at=at)
        # It would retry even spent credit. A full context it does get over, by compacting.
        is_final = not (failure.retry or mode == "subagent" or re.search(_CONTEXT_FULL, text))
        if is_final or isinstance(failure, UsageLimit):
            return failure
        # A subagent that gets through again prints nothing, so its silence proves nothing.
        if self.now - at > LONGEST_BACKOFF_S and mode != "subagent":
            return UsageLimit(f"{failure} It was told to wait, and does not say for how long.")
        return None

    def _reported(self, error: dict[str, Any]) -> StepError:
        status = error.get("statusCode")
        text = error["message"] if status else self._logged or error["message"]
        wait = str((error.get("responseHeaders") or {}).get("retry-after", ""))
        is_long = status == 429 and wait.isdecimal() and int(wait) > LONGEST_BACKOFF_S
        return self._failure(
            text, status=status, resets_at=self.now + int(wait) if is_long else None
        )

    def _failure(
        self, text: str, *, at: float = 0, status: int | None = None, resets_at: float | None = None
    ) -> StepError:
        return call_failure(
            "opencode",
            text,
            login="opencode auth login",
            at=at or self.now,
            status=status,
            resets_at=resets_at,
        )

    def _answer(self) -> str:
        """Nothing unless the agent's latest response ended its turn."""
        responses = [each for each in self._endings.items() if each[0] not in self._summaries]
        if not responses or responses[-1][1] != "stop" or self._is_out_of_steps:
            return ""
        replies = Replies()
        for message, ending in responses:
            text = "\n\n".join(text for text in self._texts[message] if text.strip())
            if ending == "unknown":
                # opencode sends what arrived as the beginning of the next response.
                replies.add_unfinished(text)
            elif ending == "stop" or replies.is_unfinished:
                replies.add(text)
        return replies.answer()

    def _spent(self) -> list[Spent]:
        own = [_usage(self._model or "default", step) for step in self._steps]
        return spent_so_far([*own, *self._subagents])


def _usage(model: str, step: dict[str, Any]) -> Usage:
    try:
        tokens = step.get("tokens") or {}
        cache = tokens.get("cache") or {}
        output = (tokens.get("output") or 0) + (tokens.get("reasoning") or 0)
        read, written = cache.get("read") or 0, cache.get("write") or 0
        fresh = tokens.get("input") or 0
        context = fresh + read + written
    except (AttributeError, TypeError):
        # Counts of a shape that we have not met must not hide the dollars, or the other steps.
        return Usage(model, usd=step.get("cost"))
    return Usage(model, fresh, output, read, written, step.get("cost"), context=context)


def _denials(tool: str, state: dict[str, Any]) -> Iterator[Denied]:
    arguments = state.get("input") or {}
    detail = json.dumps(arguments, ensure_ascii=False)
    if tool == "invalid":
        # A tool that is denied outright is hidden, so a call to it shows as one to no tool.
        wanted = arguments.get("tool")
        if wanted in (*_EDIT_TOOLS, "task", "webfetch") and "unavailable" in detail:
            yield Denied(wanted, "the tool is turned off", wanted in _EDIT_TOOLS)
    elif (error := str(state.get("error"))).startswith(_REFUSALS) and _ANSWERED not in error[:100]:
        named = arguments.get("command") or arguments.get("filePath") or detail
        yield Denied(tool, named, tool in _EDIT_TOOLS)
