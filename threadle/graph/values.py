"""What travels along a wire."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from threadle.errors import StepError
from threadle.graph.program_output import ProgramOutput, for_prompt

BLANK_LINE = "\n\n"
SEPARATOR = "\n\n---\n\n"
MAX_TEXT_CHARS = 200_000_000
"""At four bytes each, they still fit into one value of SQLite's."""


def check_length(characters: int) -> None:
    """Text that doubles at each node or round would otherwise take all memory."""
    if characters > MAX_TEXT_CHARS:
        raise StepError(
            f"its text would have {characters:,} characters; the limit is {MAX_TEXT_CHARS:,}. "
            "Pass a file's path instead, or look for a loop or a template that repeats its input.",
            retry=False,
        )


def as_bytes(text: str) -> bytes:
    """UTF-8, and the very bytes that a program printed where those were no UTF-8."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return as_bytes(re.sub(r"[\ud800-\udc7f\udd00-\udfff]", "?", text))


class Session(NamedTuple):
    provider: str
    id: str
    tokens: int = 0
    """Input and output tokens so far."""

    @property
    def full_name(self) -> str:
        return f"{self.provider}:{self.id}"


class UntakenArm(NamedTuple):
    """A port by which nothing left a node. The main port is ""."""

    node: str
    port: str
    taken: tuple[str, ...] = ()
    """The ports that the node took instead."""


class Origin(NamedTuple):
    """How a costly step came by its result. Wrappers read and add to it; it is never stored."""

    reused: bool = False
    """A wrapper answered with the result of an earlier job."""
    reattached: bool = False
    """The work was done before this attempt began, on files that may have changed since."""
    reusable: Literal["yes", "if-unchanged", "no"] = "yes"
    """Whether a later job may take the result, or only on unchanged files."""
    products: tuple[str, ...] = ()
    """The paths of files that the step built, and that are no part of any state."""


class Value(NamedTuple):
    text: str | None = None
    items: tuple[Value, ...] | None = None
    parallel: bool = False
    """Whether the items may be worked on at the same time."""
    session: Session | None = None
    ports: Mapping[str, str] | None = None
    """The text on each named port. A wire from a port that is left out starves."""
    attachments: Mapping[str, Any] | None = None
    """JSON, keyed by plugin. A node passes its inputs' on unless it gives its own."""
    printed: tuple[ProgramOutput, ...] = ()
    """The outputs of programs that its text is made from. A node that costs nothing keeps them."""
    blocked_by: frozenset[UntakenArm] = frozenset()
    """Set by the engine: it was made without these arms, so it starts no step that acts."""
    last_reply: str | None = None
    """If an agent replied more than once in a call: the reply that ends its answer."""
    origin: Origin = Origin()

    @property
    def has_text(self) -> bool:
        """The empty output of a program counts: it is a result, such as a check's pass."""
        return bool(self.text) or any(not each.length for each in self.printed)

    @property
    def prompt_text(self) -> str | None:
        """The value's text as an agent is to get it."""
        return for_prompt(self.text or "", self.printed) if self.printed else self.text

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {} if self.text is None else {"text": self.text}
        if self.items is not None:
            data["items"] = [item.to_json() for item in self.items]
            data["parallel"] = self.parallel
        if self.session:
            data["session"] = self.session._asdict()
        if self.ports is not None:
            data["ports"] = dict(self.ports)
        if self.attachments:
            data["attachments"] = dict(self.attachments)
        if self.printed:
            data["printed"] = [each._asdict() for each in self.printed]
        if self.blocked_by:
            data["blocked_by"] = sorted(self.blocked_by)
        if self.last_reply:
            data["last_reply"] = self.last_reply
        return data

    @staticmethod
    def from_json(data: Mapping[str, Any]) -> Value:
        fields = dict(data)
        if "items" in data:
            fields["items"] = tuple(map(Value.from_json, data["items"]))
        if "session" in data:
            fields["session"] = Session(**data["session"])
        if "printed" in data:
            fields["printed"] = tuple(ProgramOutput(**each) for each in data["printed"])
        if arms := data.get("blocked_by"):
            fields["blocked_by"] = frozenset(UntakenArm(n, p, tuple(took)) for n, p, took in arms)
        return Value(**fields)


def printed_in(values: Iterable[Value]) -> tuple[ProgramOutput, ...]:
    return tuple(dict.fromkeys(each for value in values for each in value.printed))


class Input(NamedTuple):
    value: Value
    source_type: str = ""
    """Empty for an item and for the text that a loop brings back."""
    port: str | None = None
    """The named port that it arrives at."""
    source: str = ""
    """The id of the node that it comes from."""


def items_of(value: Value) -> Sequence[Value]:
    """Each with the list's attachments, where it has none of that kind."""
    if not value.attachments:
        return value.items or ()
    return [
        item._replace(attachments={**value.attachments, **(item.attachments or {})})
        for item in value.items or ()
    ]
