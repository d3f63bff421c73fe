"""What the lines of a rollout have in common, and which text is the user's own."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

import msgspec

from threadle import JsonLines, Source, ThreadleError
from threadle.sdk.transcripts.json_lines import StoredLine
from threadle.sdk.transcripts.records import IsoTime, StoredRecord, decode_record, epoch_millis

_READ_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "token_usage_record")
_IGNORED_TYPES = """
    compacted dynamic_tools_updated id_allocation inter_agent_communication
    inter_agent_communication_metadata realtime_item retained_context security_risk_score
    world_state
"""
if TYPE_CHECKING:
    LineType = str
else:
    LineType = Literal[(*_READ_TYPES, *_IGNORED_TYPES.split())]

# Older versions do not say which texts in the user's turn are Codex's own.
_INJECTED = (
    "# AGENTS.md instructions",
    "<environment_context>",
    "<image",
    "</image>",
    "<recommended_plugins>",
    "<skill>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_action>",
    "<user_instructions>",
    "<user_shell_command>",
)
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"


Payload = TypeVar("Payload")


class _Typed(StoredRecord):
    type: str


class Line(StoredLine):
    """A rollout's line. Its payload's shape depends on two types, so it is decoded in a second
    step."""

    ignored_types: ClassVar[frozenset[str]] = frozenset(_IGNORED_TYPES.split())

    type: LineType
    timestamp: IsoTime | None = None
    payload: msgspec.Raw = msgspec.Raw(b"null")
    ordinal: int | None = None

    @property
    def time(self) -> int | None:
        return epoch_millis(self.timestamp) if self.timestamp else None

    def read(self, shape: builtins.type[Payload], lines: JsonLines) -> Payload | None:
        def flag(problem: str) -> None:
            when = f" of {self.timestamp:%Y-%m-%d %H:%M:%S}" if self.timestamp else ""
            lines.flag(f"{self.type}{when}", problem)

        return decode_record(shape, self.payload, flag)

    def kind(self, lines: JsonLines) -> str | None:
        """The type of an event or an item."""
        typed = self.read(_Typed, lines)
        return typed.type if typed else None


class _Base(StoredRecord):
    thread_id: str
    end_ordinal_exclusive: int


class Meta(StoredRecord):
    id: str
    cwd: str | None = None
    source: Any = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    agent_role: str | None = None
    history_base: _Base | None = None
    """The thread whose history this one goes on from, without holding a copy."""
    subagent_history_start_ordinal: int | None = None

    @property
    def parent(self) -> str | None:
        match self.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                return parent
        return self.parent_thread_id


class Turn(StoredRecord):
    turn_id: str | None = None
    cwd: str | None = None
    model: str | None = None


class Text(StoredRecord):
    type: str = ""
    text: str = ""


class _Provenance(StoredRecord):
    content_item_kinds: list[str] | None = None


class Said(StoredRecord):
    role: str = ""
    content: list[Text] | None = None
    provenance: _Provenance | None = msgspec.field(
        default=None, name="internal_chat_message_metadata_passthrough"
    )

    def prompts(self) -> Iterator[str]:
        kinds = (self.provenance and self.provenance.content_item_kinds) or []
        for at, part in enumerate(self.content or ()):
            kind = kinds[at] if at < len(kinds) else "unknown"
            is_users = kind == "unknown" or kind.startswith("user.")
            if is_users and part.text.strip() and not part.text.lstrip().startswith(_INJECTED):
                _, wrapped, request = part.text.partition(_AFTER_EDITOR_CONTEXT)
                yield request.strip() if wrapped and part.text.lstrip()[0] == "#" else part.text


class _Name(StoredLine):
    id: str
    thread_name: str


@functools.lru_cache(maxsize=1)
def thread_names(index: Source) -> dict[str, str]:
    """The names that the user gave. Without them, a thread's first prompt is its title."""
    try:
        with JsonLines(index.path) as lines:
            return {name.id: name.thread_name for name in lines.records(_Name)}
    except ThreadleError:
        return {}
