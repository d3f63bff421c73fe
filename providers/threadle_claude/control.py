"""The requests that Claude Code makes of its host, and the lines that it takes on stdin."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from threadle import AgentRequest, Decision, Denied, Permission, Question, Send, UserMessage
from threadle.agents.cli_contract import ParserEvent, Withdrawn
from threadle.agents.tool_rules import ToolRule
from threadle.agents.user import Asked, edit_scope
from threadle.sdk.providers.previews import edit_preview, question_of

_QUESTIONS = "AskUserQuestion"


def user_line(text: str) -> dict[str, Any]:
    """`client_composed` keeps `@path`, `@agent`, `/command` and keywords from being acted on."""
    return {"type": "user", "message": {"role": "user", "content": text}, "client_composed": True}


def denial(tool: str, arguments: dict[str, Any]) -> Denied:
    named = (arguments.get(key) for key in ("command", "file_path", "notebook_path", "url"))
    detail = next(filter(None, named), None) or json.dumps(arguments, ensure_ascii=False)
    return Denied(tool, str(detail), ToolRule(tool).is_edit)


class Control:
    def __init__(self, request: AgentRequest) -> None:
        self.queued: dict[str, UserMessage] = {}
        """By uuid: the messages that have been sent and not yet put before the model."""
        self._request = request
        self._inputs: dict[str, dict[str, Any]] = {}
        """The tool's arguments, for each open request."""

    def take_request(self, name: str, request: dict[str, Any]) -> Iterator[ParserEvent]:
        match request:
            case {"subtype": "can_use_tool", "tool_name": tool, "input": dict(arguments)}:
                self._inputs[name] = arguments
                if tool == _QUESTIONS:
                    # Only the user answers, whatever the model has put there.
                    arguments["answers"] = {}
                    yield self._question(name, 0)
                else:
                    yield self._permission(name, tool, arguments)
            case _:
                error = {"subtype": "error", "request_id": name, "error": "not supported"}
                yield Send({"type": "control_response", "response": error})

    def withdraw(self, name: str) -> Iterator[Withdrawn]:
        yield Withdrawn(name)
        for number in range(len(self._inputs.pop(name, {}).get("questions", ()))):
            yield Withdrawn(f"{name}/{number}")

    def reply(self, asked: Asked, decision: Decision) -> Iterator[ParserEvent]:
        name, _, number = asked.id.partition("/")
        arguments = self._inputs[name]
        if decision.allowed and isinstance(asked, Question):
            arguments["answers"][arguments["questions"][int(number)]["question"]] = decision.text
            if int(number) + 1 < len(arguments["questions"]):
                yield self._question(name, int(number) + 1)
                return
        del self._inputs[name]
        allow = {"behavior": "allow", "updatedInput": arguments}
        verdict = allow if decision.allowed else {"behavior": "deny", "message": decision.text}
        response = {"subtype": "success", "request_id": name, "response": verdict}
        yield Send({"type": "control_response", "response": response})

    def steer(self, message: UserMessage) -> Send:
        # The CLI drops a message whose uuid its session has seen.
        seed = f"{self._request.job_id} {self._request.started} {message.number}"
        self.queued[name := str(uuid.uuid5(uuid.NAMESPACE_OID, seed))] = message
        return Send({**user_line(message.text), "uuid": name})

    def _question(self, name: str, number: int) -> Question:
        return question_of(f"{name}/{number}", self._inputs[name]["questions"][number])

    def _permission(self, name: str, tool: str, arguments: dict[str, Any]) -> Permission:
        asked = Permission(name, *denial(tool, arguments))
        if asked.is_edit:
            new = (arguments.get(key) for key in ("content", "new_string", "new_source"))
            preview = edit_preview(arguments.get("old_string", ""), next(filter(None, new), ""))
            scope = edit_scope([asked.detail], self._request.directory)
            return asked._replace(scope=scope, preview=preview)
        if tool == "WebFetch":
            return asked._replace(scope=f"WebFetch from {urlsplit(asked.detail).hostname}")
        if tool == "WebSearch" or tool.startswith("mcp__"):
            # One argument with a familiar name must not hide the others.
            whole = json.dumps(arguments, ensure_ascii=False)
            return asked._replace(scope=tool, preview="" if whole == asked.detail else whole)
        if arguments.get("dangerouslyDisableSandbox"):
            outside = "It would run outside Claude Code's sandbox."
            return asked._replace(scope=f"{tool} with no sandbox: {asked.detail}", preview=outside)
        return asked
