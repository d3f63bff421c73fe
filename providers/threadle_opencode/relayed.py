"""The provider's side of the relay, through which opencode can ask and be steered."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from threadle import AgentRequest, Decision, Permission, Send, UserMessage
from threadle.agents.cli_contract import ParserEvent, Withdrawn
from threadle.agents.user import Asked, edit_scope
from threadle.graph.node_type import Access
from threadle.sdk.providers.previews import question_of
from threadle_opencode.stream import OpencodeStream

Json = dict[str, Any]

RELAY = (sys.executable, "-I", "-S", str(Path(__file__).with_name("relay.py")))
_CLOSED_UNDER_EDIT = ("bash", "read", "webfetch", "websearch")


def first_line(request: AgentRequest, directory: str, title: str, agent: str | None) -> str:
    text = request.prompt.encode(errors="replace").decode()
    prompt: Json = {"parts": [{"type": "text", "text": text}]}
    if agent:
        prompt["agent"] = agent
    if request.effort:
        prompt["variant"] = request.effort
    if request.model:
        vendor, _, model = request.model.partition("/")
        prompt["model"] = {"providerID": vendor, "modelID": model}
    call = {
        "directory": directory,
        "title": title,
        "session": request.session,
        "fork": request.fork,
    }
    return json.dumps({**call, "prompt": prompt}) + "\n"


class RelayedStream(OpencodeStream):
    takes_messages = True
    asks_at = ('{"type":"asked"',)

    def __init__(
        self, request: AgentRequest, step_limit: int | None, access: Access | None
    ) -> None:
        super().__init__(request, step_limit)
        self._directory = request.directory
        self._access = access
        self._steered: dict[int, UserMessage] = {}
        self._questions: dict[str, tuple[list[Json], list[list[str]]]] = {}
        """Those of each open request, and their answers so far."""

    @property
    def needs_input(self) -> bool:
        return True  # The relay exits by itself.

    @property
    def finished(self) -> bool:
        return super().finished and not self._steered

    def feed(self, record: Json) -> Iterator[ParserEvent]:
        yield from super().feed(record)
        match record:
            case {"type": "asked", "request": {"id": name, "questions": list(questions)}}:
                self._questions[name] = questions, []
                yield question_of(f"{name}/0", questions[0])
            case {"type": "asked", "request": request} if self._is_granted(request["permission"]):
                yield _post(f"/permission/{request['id']}/reply", reply="once")
            case {"type": "asked", "request": request, "input": arguments}:
                yield self._permission(request, arguments)
            case {"type": "answered", "id": name}:
                _, answers = self._questions.pop(name, ((), ()))
                yield from (Withdrawn(name), Withdrawn(f"{name}/{len(answers)}"))
            case {"type": "steered", "message": number} if number in self._steered:
                self.answered = False
                yield self._steered.pop(number)

    def steer(self, message: UserMessage) -> Iterator[ParserEvent]:
        self._steered[message.number] = message
        yield Send({"message": message.number, "text": message.text})

    def reply(self, asked: Asked, decision: Decision) -> Iterator[ParserEvent]:
        if isinstance(asked, Permission):
            verdict = (
                {"reply": "once"}
                if decision.allowed
                else {"reply": "reject", "message": decision.text}
            )
            yield _post(f"/permission/{asked.id}/reply", **verdict)
            return
        name = asked.id.partition("/")[0]
        questions, answers = self._questions[name]
        answers.append([decision.text])
        # A rejection would end the turn, so its reason goes in place of an answer.
        if decision.allowed and len(answers) < len(questions):
            yield question_of(f"{name}/{len(answers)}", questions[len(answers)])
        else:
            yield _post(f"/question/{name}/reply", answers=answers)

    def _is_granted(self, permission: str) -> bool:
        """What `--auto` would approve, and our own rules do not close."""
        is_closed = permission in _CLOSED_UNDER_EDIT or "_" in permission
        return self._access == "full" or (self._access == "edit" and not is_closed)

    def _permission(self, request: Json, arguments: Json) -> Permission:
        name, tool, about = request["id"], request["permission"], request.get("metadata") or {}
        patterns = ", ".join(request["patterns"])
        if tool == "edit":
            paths = [
                each.get(key) for each in about.get("files", ()) for key in ("filePath", "movePath")
            ]
            paths = [path for path in paths if path] or [about["filepath"]]
            scope = edit_scope(paths, self._directory)
            return Permission(name, tool, ", ".join(paths), True, scope, about.get("diff", ""))
        if tool == "bash":
            return Permission(
                name, tool, about.get("command") or arguments.get("command") or patterns
            )
        if tool == "webfetch":
            scope = f"WebFetch from {urlsplit(patterns).hostname}"
            return Permission(name, tool, patterns, scope=scope)
        shown = json.dumps(arguments, ensure_ascii=False)
        if patterns == "*":
            return Permission(name, tool, shown, scope=tool)
        return Permission(name, tool, patterns, preview=shown)


def _post(path: str, **body: object) -> Send:
    return Send({"post": path, "body": body})
