"""What the records of a stored session have in common, and which text is the user's own."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from threadle.sdk.transcripts.json_lines import StoredLine
from threadle.sdk.transcripts.records import IsoTime, StoredRecord

_READ_TYPES = ("user", "assistant", "attachment", "custom-title", "ai-title", "agent-setting")
_IGNORED_TYPES = """
    agent-color agent-name api-request api-request-blob api-request-route api-request-shape
    artifact-autoreact-ledger artifact-comment-monitor atis-latch attribution-snapshot
    bridge-session call-started content-replacement cost-state declined-call file-history-delta
    file-history-snapshot fork-context-ref frame-link hybrid-organization last-prompt
    marble-origami-commit marble-origami-snapshot memory-mode mode permission-mode pr-link
    progress queue-operation relocated repl-mode speculation-accept summary system tag
    task-summary tools-used worktree-state
"""
if TYPE_CHECKING:
    RecordType = str
else:
    RecordType = Literal[(*_READ_TYPES, *_IGNORED_TYPES.split())]

SYNTHETIC = "<synthetic>"
"""The model of a message that Claude Code wrote itself, such as an error."""

_CONTEXT = re.compile(r"\s*<(system-reminder|local-command-caveat|ide_\w+)>.*?</\1>\s*", re.DOTALL)
_NOTICES = (
    "<local-command-std",
    "<bash-std",
    "<task-notification>",
    "<user-prompt-submit-hook>",
    "[Request interrupted by user",
)
_OUTPUT_TAGS = re.compile(r"</?(local-command|bash)-std(out|err)>")
_COMMANDS = ("<command-name>", "<command-message>", "<bash-input>")


class Origin(StoredRecord):
    kind: str = "human"


class Row(StoredLine, rename="camel"):
    ignored_types: ClassVar[frozenset[str]] = frozenset([*_IGNORED_TYPES.split(), "attachment"])

    type: RecordType
    timestamp: IsoTime | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    origin: Origin | str | None = None

    @property
    def is_notice(self) -> bool:
        """Whether the row has the user's role, but Claude Code wrote it."""
        is_task = isinstance(self.origin, Origin) and self.origin.kind == "task-notification"
        return is_task or bool(self.is_compact_summary)


class Inner(StoredRecord):
    type: str = "text"
    text: str = ""


class Part(Inner):
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    is_error: bool | None = None
    content: str | list[Inner] | Inner | None = None


Content = str | list[Part]


def parts_of(content: Content) -> list[Part]:
    return [Part(text=content)] if isinstance(content, str) else content


def user_text(text: str) -> tuple[Literal["prompt", "command", "notice"], str]:
    """What a text in the user's turn is, and the text without its wrappers."""
    start = 0
    while context := _CONTEXT.match(text, start):
        start = context.end()
    text = text[start:]
    opening = text[:100].lstrip()
    if opening.startswith(_COMMANDS):
        if shell := _tagged("bash-input", text):
            return "command", f"! {shell}"
        return "command", f"{_tagged('command-name', text)} {_tagged('command-args', text)}".strip()
    if opening.startswith(_NOTICES):
        return "notice", _OUTPUT_TAGS.sub("", text)
    return "prompt", text


def _tagged(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
