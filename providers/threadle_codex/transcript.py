"""The messages of one rollout, from the items that went to and came from the model."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, Literal
from urllib.parse import unquote

import msgspec

from threadle import JsonLines, Message, MessageBlock, TouchedFile
from threadle.sdk.transcripts.json_lines import OpenCalls
from threadle.sdk.transcripts.records import UNDECODABLE, StoredRecord, call_block, touched_files
from threadle_codex.records import Line, Said, Text, Turn

_CHANGES: dict[str, Literal["write", "edit", "delete"]] = {
    "add": "write",
    "update": "edit",
    "delete": "delete",
}
_IGNORED_ITEMS = (
    "additional_tools",
    "compaction",
    "compaction_summary",
    "compaction_trigger",
    "configuration_update",
    "context_compaction",
    "ghost_snapshot",
    "other",
)


class _Reasoning(StoredRecord):
    summary: list[Text] | None = None
    content: list[Text] | None = None


class _Call(StoredRecord):
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None


class _Output(StoredRecord):
    call_id: str | None = None
    output: str | list[Text] | dict[str, Any] = ""


class _Change(StoredRecord):
    type: str = ""


class _Step(StoredRecord):
    type: str = ""
    path: str | None = None


class _Done(StoredRecord):
    type: str
    status: Any = None
    cwd: str | None = None
    changes: dict[str, _Change] | None = None
    parsed_cmd: list[_Step] | None = None


class _Completed(StoredRecord):
    item: _Done


class _Ended(StoredRecord):
    error: Any = None


class Transcript:
    def __init__(self, lines: JsonLines) -> None:
        self._lines = lines
        self._calls = OpenCalls(lines)

    def messages(self, line: Line) -> Iterator[Message]:
        lines = self._lines
        if line.type == "response_item" and (kind := line.kind(lines)):
            yield from self._item(line, kind)
        elif line.type == "event_msg":
            yield from self._event(line, line.kind(lines))
        elif line.type in ("session_meta", "turn_context") and (turn := line.read(Turn, lines)):
            lines.state["directory"] = turn.cwd or lines.state.get("directory")

    def _item(self, line: Line, kind: str) -> Iterator[Message]:
        lines = self._lines
        if kind in ("message", "agent_message"):
            if (said := line.read(Said, lines)) and said.role == "user":
                yield from _message("user", line, "text", list(said.prompts()))
            elif said and said.role not in ("developer", "system"):
                role: Literal["assistant", "system"] = "assistant" if said.role else "system"
                yield from _message(role, line, "text", [p.text for p in said.content or ()])
        elif kind == "reasoning":
            if thought := line.read(_Reasoning, lines):
                texts = [part.text for part in thought.content or thought.summary or ()]
                yield from _message("assistant", line, "thinking", texts)
        elif kind.endswith("_call"):
            if call := line.read(_Call, lines):
                yield Message("assistant", line.time, [self._call(kind, call)])
        elif kind.endswith("_output"):
            if output := line.read(_Output, lines):
                yield self._result(line, output)
        elif kind not in _IGNORED_ITEMS:
            lines.flag(line.type, f"skipped an item of the unknown type {kind[:60]!r}")

    def _call(self, kind: str, call: _Call) -> MessageBlock:
        tool = call.name or kind.removesuffix("_call")
        arguments = call.arguments or call.input or call.action
        if isinstance(call.arguments, str):
            with contextlib.suppress(*UNDECODABLE):
                arguments = msgspec.json.decode(call.arguments)
        directory = self._lines.state.get("directory")
        if isinstance(arguments, dict) and isinstance(arguments.get("workdir"), str):
            directory = touched_files("read", arguments["workdir"] or ".", directory)[0].path
        files = [f for text in _texts(arguments) for f in touched_files("patch", text, directory)]
        self._calls.open(call.call_id or "", tool, files)
        return call_block(tool, {"input": arguments} if isinstance(arguments, str) else arguments)

    def _result(self, line: Line, result: _Output) -> Message:
        output = result.output
        if isinstance(output, list):
            text = "\n".join(part.text for part in output if part.text)
        else:
            text = output if isinstance(output, str) else str(output.get("content", ""))
        # Only a patch has files of its own, and only this says that it was applied.
        failed = "Success. Updated the following files" not in text
        message = self._calls.result(result.call_id or "", line.time, text, failed=failed)
        reported = [TouchedFile(*file) for file in self._lines.state.pop("touched", ())]
        return message._replace(files=tuple(dict.fromkeys([*message.files, *reported])))

    def _event(self, line: Line, kind: str | None) -> Iterator[Message]:
        lines = self._lines
        if kind == "item_completed" and (completed := line.read(_Completed, lines)):
            # Newer versions report the files of a call just before its result.
            if files := _files(completed.item, lines.state.get("directory")):
                lines.state.setdefault("touched", []).extend(map(list, files))
        elif kind == "task_complete" and (ended := line.read(_Ended, lines)) and ended.error:
            error = ended.error.get("message") if isinstance(ended.error, dict) else ended.error
            yield from _message("system", line, "text", [str(error or "The turn failed.")])


def _message(
    role: Literal["user", "assistant", "system"],
    line: Line,
    kind: Literal["text", "thinking"],
    texts: list[str],
) -> Iterator[Message]:
    if blocks := [MessageBlock(kind, text) for text in texts if text.strip()]:
        yield Message(role, line.time, blocks)


def _texts(arguments: Any) -> Iterator[str]:
    """A patch is a tool's whole input, one of its arguments, or a word of a command."""
    for value in arguments.values() if isinstance(arguments, dict) else [arguments]:
        yield from (
            v for v in (value if isinstance(value, list) else [value]) if isinstance(v, str)
        )


def _files(item: _Done, directory: str | None) -> list[TouchedFile]:
    if item.status != "completed":
        return []
    directory = unquote(item.cwd.removeprefix("file://")) if item.cwd else directory
    changed = [(_CHANGES.get(change.type), path) for path, change in (item.changes or {}).items()]
    read = [step.path for step in item.parsed_cmd or () if step.type == "read"]
    return [
        *(file for done, path in changed for file in touched_files(done, path, directory)),
        *(file for path in read for file in touched_files("read", path, directory)),
    ]
