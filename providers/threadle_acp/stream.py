"""One call's conversation with an agent, in JSON-RPC. It does no I/O.

The protocol has no field for a message in mid-turn, nor for the reason of a denial. For either,
the turn is cancelled at a tool call, and the words go into the next prompt of the same process.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Literal

from threadle import (
    AgentRequest,
    Decision,
    Denied,
    Permission,
    Said,
    Spent,
    StepError,
    StreamParser,
    ToolCalled,
    UserMessage,
)
from threadle.agents.cli_contract import ParserEvent, Withdrawn
from threadle.agents.contract import AgentEvent
from threadle.agents.shell_writes import written_paths
from threadle.agents.user import Asked, edit_scope
from threadle.sdk.providers.failures import call_failure, no_answer
from threadle.sdk.providers.replies import Replies
from threadle_acp.meter import Meter
from threadle_acp.permissions import is_granted
from threadle_acp.session import NEEDS_LOGIN, Handshake, Json, rpc
from threadle_acp.tool_calls import ToolCall

HANDSHAKE_S = 60
_NO_SUCH_METHOD = -32601
_MISSHAPEN = (ValueError, TypeError, LookupError, AttributeError)
_CUT_SHORT = {
    "max_tokens": "reached its limit of tokens. Shorten the input, or ask for less",
    "max_turn_requests": "reached its limit of turns. Split the task, or raise the agent's limit",
    "refusal": "refused to go on. Reword the prompt",
}


class AcpStream(StreamParser):
    takes_messages = True
    # A turn's end may need another prompt, so only a runner can tell when stdin may close.
    asks_at = ('"session/request_permission"', '"stopReason"')
    tool_call_class: ClassVar[type[ToolCall]] = ToolCall
    sets_model: ClassVar[bool] = True
    """False if the model is on the command line."""
    sums_usage: ClassVar[bool] = False
    """True if a turn's usage includes the call's earlier turns."""

    def __init__(
        self,
        request: AgentRequest,
        agent: str,
        login: str,
        config_names: Sequence[str],
        servers: Sequence[Json],
    ) -> None:
        self.handshake = Handshake(agent, request, servers, sets_model=self.sets_model)
        self.meter = Meter(request.model, request.started)
        self.chunks: list[str] = []
        """What the agent has said since its last tool call."""
        self.request = request
        self._agent, self._login, self._config_names = agent, login, config_names
        self._replies: list[list[str]] = []
        self._turn = 0
        self._is_over = self._is_cancelled = self._has_worked = False
        self._failure: StepError | None = None
        self._calls: dict[str, ToolCall] = {}
        self._open_calls: set[str] = set()
        self._asked: dict[str, Json] = {}
        self._denials: list[str] = []
        """Those that the agent has not gone on from."""
        self._queued: list[UserMessage] = []
        self._sent: list[UserMessage] = []
        self._lane: Literal["text", "thinking"] = "text"
        self._unsaid: list[str] = []

    @property
    def finished(self) -> bool:
        return self._is_over

    def text_of(self, chunks: Sequence[str]) -> str:
        return "".join(chunks)

    def turn_failure(self) -> StepError | None:
        """For an agent that ends a failed turn as it ends any other."""
        return None

    def call_failure(self, text: str, status: int | None = None) -> StepError:
        return call_failure(self._agent, text, login=self._login, at=self.now, status=status)

    def feed(self, record: dict[str, Any]) -> Iterator[ParserEvent]:
        match record:
            case {"method": "session/update", "params": {"update": dict(update)}}:
                with contextlib.suppress(*_MISSHAPEN):
                    yield from self._take_update(update)
            case {"method": "session/request_permission", "id": _}:
                yield from self._take_request(record)
            case {"method": str(method), "id": request}:
                error = {"code": _NO_SUCH_METHOD, "message": f"threadle does not offer {method}"}
                yield rpc(id=request, error=error)
            case {"method": str()}:
                pass
            case {"error": dict(error)}:
                self._failure, self._is_over = self._failure_of(error), True
            case {"id": request, "result": result} if request and request == self.handshake.awaited:
                yield from self.handshake.take(result or {})
                if not self.handshake.awaited:
                    self.meter.model = self.handshake.model or self.meter.model
                    yield self._prompt([self.request.prompt])
            case {"id": request, "result": result} if request == f"prompt-{self._turn}":
                yield from self._end_turn(result)
            case _:
                raise ValueError("it is no message of JSON-RPC")

    def feed_unreadable(self, line: str) -> Iterable[AgentEvent]:
        if line.startswith("{") and not self._is_over:
            raise StepError(
                f"{self._agent} broke the Agent Client Protocol: it sent {line[:300]!r}. "
                "Update the agent, or check that its command starts it in that mode.",
                retry=False,
            )
        return super().feed_unreadable(line)

    def watch(self, silent_s: float) -> Iterable[ParserEvent]:
        limit = min(HANDSHAKE_S, self.request.silence_s)
        if (method := self.handshake.awaited) and silent_s > limit and not self._is_over:
            raise StepError(
                f"{self._agent} did not answer `{method}` in {limit:g} s. Check that its command "
                "starts it as an Agent Client Protocol server, and that it is signed in."
            )
        return ()

    def reply(self, asked: Asked, decision: Decision) -> Iterator[ParserEvent]:
        if not (request := self._asked.pop(asked.id, None)):
            return
        reason = decision.text if decision.by_user else ""
        if reason and not decision.allowed:
            yield from self._cancel()
        yield self._answer(request, decision.allowed, reason)

    def steer(self, message: UserMessage) -> Iterator[ParserEvent]:
        self._queued.append(message)
        if self._open_calls:
            yield from self._cancel()

    def closing_events(self, exit_code: int | None) -> Iterator[AgentEvent]:
        yield from self._say(self._lane, "\n")
        was_turned_away = (self._failure or self.turn_failure()) and not self._has_worked
        yield from self.meter.spent() or [Spent(())] * bool(not self._turn or was_turned_away)

    def finish(self, exit_code: int | None, stderr: str) -> str:
        if failure := self.turn_failure() or self._failure:
            raise failure
        if not self._is_over:
            awaited = self.handshake.awaited or "session/prompt"
            how = "was killed" if exit_code is None else f"exited {exit_code}"
            said = f": {stderr.strip()[-500:]}" if stderr.strip() else ", and gave no reason"
            raise self.call_failure(f"it {how} before it answered `{awaited}`{said}")
        if not self.text_of(self.chunks).strip():
            raise no_answer(self._agent, 0)
        replies = Replies()
        for chunks in self._replies:
            replies.add(self.text_of(chunks))
        return replies.answer()

    def take_text(self, text: str, update: Json) -> Iterator[ParserEvent]:
        self.chunks.append(text)
        self._went_on()
        yield from self._say("text", text)

    def take_tool_call(self, update: Json) -> Iterator[ParserEvent]:
        name = str(update["toolCallId"])
        if name not in self._calls:
            self.chunks = []
            self._went_on()
            yield from self._say(self._lane, "\n")
        call = self._calls.setdefault(name, self.tool_call_class())
        call.update(update)
        (self._open_calls.add if call.is_open else self._open_calls.discard)(name)
        is_known = call.command or call.status != "pending" or (call.is_edit and call.paths)
        if is_known and not call.is_logged:
            call.is_logged = True
            yield ToolCalled(call.tool, call.arguments)
        if call.status == "failed" and call.was_refused:
            yield Denied(call.tool, call.detail, call.is_edit)
        elif call.status == "completed" and not call.was_asked:
            self._check_unasked(call)
        if self._queued:
            yield from self._cancel()

    def _went_on(self) -> None:
        self._has_worked = True
        if not self._is_cancelled:
            self._denials.clear()

    def _check_unasked(self, call: ToolCall) -> None:
        """Threadle can only refuse what it is asked, but it does not pass over the rest."""
        if self.request.access != "read" or is_granted(call, self.request, self._config_names):
            return
        writes = call.command and written_paths(call.command, self.request.directory)
        if writes or (call.is_edit and call.paths):
            raise StepError(
                f'{self._agent} changed files without asking, in spite of access "read" '
                f"({call.tool}: {call.detail[:300]}). Set the agent up to ask before it edits or "
                "runs a command.",
                retry=False,
            )

    def _take_update(self, update: Json) -> Iterator[ParserEvent]:
        kind = update["sessionUpdate"]
        if kind == "usage_update" and update.get("cost"):
            self.meter.set_cost(update["cost"], is_earlier=not self._turn)
            yield from self.meter.spent()
        # Before the first prompt, a session that is loaded plays its history.
        if not self._turn or self._is_over:
            return
        if kind in ("tool_call", "tool_call_update"):
            yield from self.take_tool_call(update)
        elif kind == "agent_message_chunk":
            yield from self.take_text(update["content"]["text"] + "", update)
        elif kind == "agent_thought_chunk":
            yield from self._say("thinking", update["content"]["text"] + "")
        else:
            return
        yield from self._confirm_messages()

    def _confirm_messages(self) -> list[UserMessage]:
        sent, self._sent = self._sent, []
        return sent

    def _take_request(self, request: Json) -> Iterator[ParserEvent]:
        fields = request["params"]["toolCall"]
        yield from self.take_tool_call(fields)
        call = self._calls[str(fields["toolCallId"])]
        call.was_asked = True
        if self._is_cancelled:
            yield _outcome(request, None)
        elif is_granted(call, self.request, self._config_names):
            yield self._answer(request, allowed=True)
        elif self.request.access == "read":
            yield Denied(call.tool, call.detail, call.is_edit)
            yield self._answer(request, allowed=False)
        else:
            self._asked[name := json.dumps(request["id"])] = request
            scope = edit_scope(call.paths, self.request.directory) if call.is_edit else ""
            yield Permission(name, call.tool, call.detail, call.is_edit, scope, call.preview)

    def _answer(self, request: Json, allowed: bool, reason: str = "") -> ParserEvent:
        if not allowed:
            call = self._calls[str(request["params"]["toolCall"]["toolCallId"])]
            why = f"The user says: {reason}" if reason else "Go on without it if you can."
            self._denials.append(f"This was denied: {call.tool} {call.detail[:500]}\n{why}")
        # Never "always", which an agent may write into its own settings.
        wanted = "allow_once" if allowed else "reject_once"
        options = {each["kind"]: each["optionId"] for each in request["params"]["options"]}
        return _outcome(request, options.get(wanted))

    def _cancel(self) -> Iterator[ParserEvent]:
        if self._is_cancelled or self._is_over:
            return
        self._is_cancelled = True
        params = {"sessionId": self.handshake.session, "_meta": {"turn": self._turn}}
        yield rpc(method="session/cancel", params=params)
        for name, request in self._asked.items():
            yield Withdrawn(name)
            yield _outcome(request, None)
        self._asked.clear()

    def _prompt(self, texts: list[str]) -> ParserEvent:
        self._sent, self._queued = self._queued, []
        text = "\n\n".join([*texts, *(message.text for message in self._sent)])
        if text.lstrip().startswith(("/", "$")):
            text = f"The request:\n{text}"  # It would be taken for one of the agent's commands.
        self._turn += 1
        self._is_cancelled, self._denials, self.chunks = False, [], []
        self._open_calls.clear()
        block = {"type": "text", "text": text.encode(errors="replace").decode()}
        params = {"sessionId": self.handshake.session, "prompt": [block]}
        return rpc(id=f"prompt-{self._turn}", method="session/prompt", params=params)

    def _end_turn(self, result: Json) -> Iterator[ParserEvent]:
        reason = result["stopReason"]
        yield from self._say(self._lane, "\n")
        yield from self._confirm_messages()
        yield from map(Withdrawn, self._asked)
        self._asked.clear()
        with contextlib.suppress(*_MISSHAPEN):
            self.meter.add_turn(result["usage"], is_total=self.sums_usage)
        yield from self.meter.spent()
        if reason == "end_turn":
            self._replies.append(self.chunks)
        elif not (reason == "cancelled" and self._is_cancelled):
            why = _CUT_SHORT.get(reason, f"ended its turn early ({reason})")
            self._failure = StepError(f"{self._agent} {why}.", retry=reason not in _CUT_SHORT)
        failure = self._failure or self.turn_failure()
        # Copilot ends its turn at a denial, where other agents go on.
        if (self._queued or self._denials) and not failure:
            yield self._prompt(self._denials)
        else:
            self._is_over = True
            self.answered = not failure and bool(self.text_of(self.chunks).strip())

    def _failure_of(self, error: Json) -> StepError:
        code, data = error.get("code"), error.get("data")
        details = data.get("details") if isinstance(data, dict) else data
        parts = (part for part in (error.get("message"), details) if isinstance(part, str))
        text = " ".join(": ".join(parts).split())[:1000].rstrip(".") or f"error {code}"
        # Gemini gives the HTTP status as the code.
        status = 401 if code == NEEDS_LOGIN else code if code in range(400, 600) else None
        return self.handshake.failure(code, text) or self.call_failure(text, status)

    def _say(self, lane: Literal["text", "thinking"], piece: str) -> Iterator[Said]:
        """Logs whole lines, as they are completed."""
        if lane != self._lane:
            yield from self._say(self._lane, "\n")
            self._lane = lane
        self._unsaid.append(piece)
        if "\n" in piece:
            whole, _, rest = "".join(self._unsaid).rpartition("\n")
            self._unsaid = [rest]
            yield from [Said(lane, whole)] * bool(whole.strip())


def _outcome(request: Json, option: str | None) -> ParserEvent:
    chosen = {"outcome": "selected", "optionId": option} if option else {"outcome": "cancelled"}
    return rpc(id=request["id"], result={"outcome": chosen})
