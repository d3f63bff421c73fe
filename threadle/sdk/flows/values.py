"""What a workflow's steps give."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T", covariant=True)
_BYTES = (bytes, bytearray, memoryview)
"""msgspec would make base64 of them, and the code would get other text than it stored."""


class Changes:
    """The files of a worktree at one moment, for `flow.approve` and `flow.apply`."""

    def __init__(self, attachments: Mapping[str, Any]) -> None:
        self.attachments = attachments

    @property
    def files(self) -> list[Any] | None:
        """Equal for equal files, whatever steps have led to them. None in the project itself."""
        state = self.attachments.get("git")
        if not isinstance(state, dict):
            return state and [Changes({"git": each}).files for each in state]
        return [state.get("base"), state.get("tree"), state.get("copies")]

    @property
    def is_empty(self) -> bool:
        """Whether no file has changed."""
        files = self.files
        return not files or (files[0] == files[1] and not files[2])

    def __repr__(self) -> str:
        return f"<Changes{' (none)' if self.is_empty else ''}>"


class Result(Generic[T]):
    """What an agent, a program or a node gave."""

    def __init__(self, reply: Mapping[str, Any], value: T) -> None:
        self.text: str = reply["text"]
        """The answer, or what the program printed. If it failed, the report of that."""
        self.ok: bool = reply["ok"]
        self.session: Mapping[str, Any] | None = reply.get("session")
        self.changes = Changes(reply.get("attachments", {}))
        """The files of its worktree, as it left them."""
        self.exit_code: int | None = reply.get("attachments", {}).get("command", {}).get("exitCode")
        """Of the program; None if that was stopped at its time limit."""
        self._value = value

    @property
    def value(self) -> T:
        """The checked object that `returns=` asked for; without that, the text."""
        if not self.ok:
            raise ValueError(f"the step failed, and so has no value. Test `ok` first.\n{self.text}")
        return self._value

    @property
    def lines(self) -> list[str]:
        """The lines of `text` that are not blank."""
        return [line.removesuffix("\r") for line in self.text.split("\n") if line.strip()]

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<Result {'ok' if self.ok else 'failed'} {self.text[:60]!r}>"


class Approval(NamedTuple):
    approved: bool
    comment: str = ""
    """What the user wrote when they sent the work back."""
    changes: Changes | None = None
    """With `pick=True`: the changes that the user picked."""

    def __bool__(self) -> bool:
        return self.approved


def as_json(value: object, what: str, *, sort_keys: bool = False) -> str:
    """Raises `TypeError` for what would not be the same text in the next run."""
    try:
        return json.dumps(value, default=_plain, sort_keys=sort_keys, ensure_ascii=False)
    except (TypeError, ValueError) as error:
        kinds = "text, numbers, lists, dicts, paths, dates, or dataclass, attrs or pydantic objects"
        raise TypeError(f"{what} cannot be stored as JSON: {error}. Use {kinds}.") from None


def _plain(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Result):
        return value.text
    if isinstance(value, Changes):
        return {"files": value.files}
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    import msgspec  # Most workflows need none of it, and start sooner without.

    if isinstance(value, _BYTES):
        raise TypeError("it holds bytes, which need decoding first")
    return msgspec.to_builtins(value, enc_hook=_known, builtin_types=_BYTES, order="deterministic")


def _known(value: object) -> object:
    if isinstance(value, os.PathLike | Result | Changes) or hasattr(value, "model_dump"):
        return _plain(value)
    raise TypeError(f"it holds a value of type {type(value).__name__}")
