"""Talks to `codex app-server`, which can ask and be steered where `codex exec` cannot.

Its notifications are put into the form that `codex exec` prints. Both write the same rollouts.
"""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any

from threadle import (
    AgentRequest,
    Decision,
    Permission,
    Said,
    Send,
    UserMessage,
    __version__,
)
from threadle.agents.cli_contract import ParserEvent, Withdrawn
from threadle.agents.user import Asked, edit_scope
from threadle.sdk.providers.previews import edit_preview, question_of
from threadle.sdk.providers.strict_schemas import is_strict
from threadle_codex.stream import CodexStream

Json = dict[str, Any]

_ITEM_TYPES = {"collabAgentToolCall": "collab_tool_call"}
_SHELL = r"(/usr)?/bin/(ba|z|da)?sh"
_PATCH = "item/fileChange/requestApproval"
_COMMAND = "item/commandExecution/requestApproval"
_QUESTIONS = "item/tool/requestUserInput"
_MCP = "mcpServer/elicitation/request"


def opening_lines(request: AgentRequest, sandbox: str | None) -> str:
    policy = "never" if request.access == "full" else "on-request"
    params: Json = {"approvalPolicy": policy, "approvalsReviewer": "user", "sandbox": sandbox}
    params["model"] = request.model
    # Given a `cwd` that it may write to, `thread/start` marks the project as trusted for good.
    method = "thread/start"
    if request.session:
        method = "thread/fork" if request.fork else "thread/resume"
        params |= {"threadId": request.session, "cwd": request.directory, "excludeTurns": True}
    client = {"clientInfo": {"name": "threadle", "version": __version__}}
    lines = [
        {"id": "hello", "method": "initialize", "params": client},
        {"method": "initialized"},
        {"id": "thread", "method": method, "params": params},
    ]
    return "".join(f"{json.dumps(line)}\n" for line in lines)


class AppServerStream(CodexStream):
    takes_messages = True
    asks_at = ('/requestApproval","id"', '/requestUserInput","id"', '/elicitation/request","id"')

    def __init__(self, request: AgentRequest) -> None:
        super().__init__(request)
        self._turn: str | None = None
        self._is_over = False
        self._steered: dict[str, UserMessage] = {}
        self._open: dict[str, Json] = {}
        """Its requests that wait for an answer."""
        self._in_transit: set[str] = set()
        """The messages that it has not acknowledged. An answer must not overtake them."""
        self._answers: list[Send] = []
        self._patches: dict[tuple[str, str], list[Json]] = {}
        self._usage: dict[str, int] = {}

    @property
    def needs_input(self) -> bool:
        return not self._is_over

    def feed(self, record: Json) -> Iterator[ParserEvent]:
        match record:
            case {"method": str(), "id": name}:
                self._open[str(name)] = record
                yield self._asked(str(name))
            case {"method": str(method), "params": dict(params)}:
                yield from self._notified(method, params)
            case {"id": "thread", "result": {"thread": {"id": str(thread)}} as result}:
                self.done_at = [f'"turn/completed","params":{{"threadId":"{thread}"']
                yield from super().feed({"type": "thread.started", "thread_id": thread})
                turn: Json = {"threadId": thread, "input": _input(self._request.prompt)}
                if (schema := self._request.output_schema) and is_strict(schema):
                    turn["outputSchema"] = schema
                if self._request.scratch and self._request.access == "edit":
                    roots = [*result["sandbox"].get("writableRoots", ()), self._request.scratch]
                    turn["sandboxPolicy"] = {**result["sandbox"], "writableRoots": roots}
                yield Send({"id": "turn", "method": "turn/start", "params": turn})
            case {"id": "hello" | "thread" | "turn", "error": error}:
                yield from self._end({"type": "turn.failed", "error": error})
            case {"id": str(name)}:
                self._in_transit.discard(name)
                yield from self._due_answers()

    def steer(self, message: UserMessage) -> Iterator[ParserEvent]:
        self._steered[name := f"message-{message.number}"] = message
        if self._turn:
            yield self._steering(name, message.text, self.thread, self._turn)

    def reply(self, asked: Asked, decision: Decision) -> Iterator[ParserEvent]:
        name = asked.id.partition("/")[0]
        method, params = self._open[name]["method"], self._open[name]["params"]
        verdict = "accept" if decision.allowed else "decline"
        result: Json = {"action": verdict} if method == _MCP else {"decision": verdict}
        if method == _QUESTIONS:
            answers = params.setdefault("answers", {})
            answers[params["questions"][len(answers)]["id"]] = {"answers": [decision.text]}
            if decision.allowed and len(answers) < len(params["questions"]):
                yield self._asked(name)
                return
            result = {"answers": answers}
        elif decision.by_user and not decision.allowed and params.get("turnId"):
            # A refusal has no field for its reason.
            yield self._steering(
                f"reason-{name}", decision.text, params["threadId"], params["turnId"]
            )
        self._answers.append(Send({"id": self._open.pop(name)["id"], "result": result}))
        yield from self._due_answers()

    def _due_answers(self) -> Iterator[Send]:
        while self._answers and not self._in_transit:
            yield self._answers.pop(0)

    def _notified(self, method: str, params: Json) -> Iterator[ParserEvent]:
        match method, params:
            case "serverRequest/resolved", {"requestId": name} if str(name) in self._open:
                number = len(self._open.pop(str(name))["params"].get("answers", ()))
                yield from (Withdrawn(str(name)), Withdrawn(f"{name}/{number}"))
            case "item/started", {"item": {"type": "fileChange", "id": item, "changes": changes}}:
                self._patches[params["threadId"], item] = changes
        if params.get("threadId") != self.thread:
            return
        match method, params:
            case "turn/started", {"turn": {"id": str(turn)}}:
                self._turn = turn
                for name, message in self._steered.items():
                    yield self._steering(name, message.text, self.thread, turn)
            case "item/completed", {"item": {"type": "userMessage", "clientId": str(name)}}:
                if taken := self._steered.pop(name, None):
                    yield taken
            case "item/started" | "item/completed", {"item": item}:
                if printed := _as_printed(item, is_whole=method == "item/completed"):
                    yield from super().feed({"type": "item.completed", "item": printed})
            case "thread/tokenUsage/updated", {"tokenUsage": {"total": dict(total)}}:
                self._usage = {_snake(key): count for key, count in total.items()}
            case "warning", {"message": str(message)}:
                yield Said("meta", message)
            case "error", {"error": error}:
                yield from super().feed({"type": "error", "message": _text(error)})
            case "turn/completed", {"turn": {"status": "completed"}}:
                yield from self._end({"type": "turn.completed", "usage": self._usage})
            case "turn/completed", {"turn": {"error": dict(error)}}:
                yield from self._end({"type": "turn.failed", "error": {"message": _text(error)}})
            case "turn/completed", _:
                self._is_over = True

    def _end(self, printed: Json) -> Iterator[ParserEvent]:
        self._is_over = True
        return super().feed(printed)

    def _steering(self, name: str, text: str, thread: str | None, turn: str) -> Send:
        self._in_transit.add(name)
        params = {"threadId": thread, "expectedTurnId": turn, "input": _input(text)}
        return Send(
            {"id": name, "method": "turn/steer", "params": {**params, "clientUserMessageId": name}}
        )

    def _asked(self, name: str) -> Asked | Send:
        method, params = self._open[name]["method"], self._open[name].get("params") or {}
        if method == _QUESTIONS:
            number = len(params.get("answers", ()))
            return question_of(f"{name}/{number}", params["questions"][number])
        if method == _COMMAND:
            return _command(name, params)
        if method == _PATCH and (
            changes := self._patches.get((params["threadId"], params["itemId"]))
        ):
            moved = (change["kind"].get("move_path") for change in changes)
            paths = [*(change["path"] for change in changes), *filter(None, moved)]
            scope = edit_scope(paths, self._request.directory)
            preview = "\n".join(map(_diff, changes))
            return Permission(name, "apply_patch", ", ".join(paths), True, scope, preview)
        if method == _MCP and (about := params.get("_meta") or {}).get("codex_approval_kind"):
            arguments = json.dumps(about.get("tool_params") or {}, ensure_ascii=False)
            return Permission(name, params["serverName"], params["message"], preview=arguments)
        error = {"code": -32601, "message": "threadle cannot answer this request"}
        return Send({"id": self._open.pop(name)["id"], "error": error})


def _command(name: str, params: Json) -> Permission:
    reason = f"{params['reason']}\n" if params.get("reason") else ""
    if host := (params.get("networkApprovalContext") or {}).get("host"):
        return Permission(name, "network", host, preview=f"{reason}{params.get('command') or ''}")
    command = params["command"]
    match shlex.split(command):
        case [shell, "-c" | "-lc", script] if re.fullmatch(_SHELL, shell):
            command = script
    where = f"It would run outside Codex's sandbox, in {params.get('cwd')}."
    scope = f"shell with no sandbox: {command}"
    return Permission(name, "shell", command, scope=scope, preview=reason + where)


def _diff(change: Json) -> str:
    kind, text = change["kind"]["type"], change["diff"]
    whole = {"add": edit_preview("", text), "delete": edit_preview(text, "")}
    return f"{kind} {change['path']}\n{whole.get(kind, text)}"


def _as_printed(item: Json, *, is_whole: bool) -> Json | None:
    kind = _ITEM_TYPES.get(item["type"]) or _snake(item["type"])
    printed = {**{_snake(key): value for key, value in item.items()}, "type": kind}
    if kind == "reasoning":
        printed["text"] = "\n".join(item["summary"])
    if kind == "collab_tool_call":
        printed["tool"] = _snake(item["tool"])
    is_text = kind in ("agent_message", "reasoning")
    is_ours = kind in ("user_message", "hook_prompt", "context_compaction")
    return None if is_ours or (is_text and not is_whole) else printed


def _text(error: Json) -> str:
    details = error.get("additionalDetails")
    return f"{error['message']} ({details})" if details else str(error["message"])


def _input(text: str) -> list[Json]:
    # JSON allows a lone surrogate, and Codex does not.
    return [{"type": "text", "text": text.encode(errors="replace").decode()}]


def _snake(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
