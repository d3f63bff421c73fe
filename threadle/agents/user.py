"""How a provider asks the user, and hears from them, while its agent works."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

NOBODY_ANSWERS = "Nobody is there to answer. Go on without it if you can."


class Permission(NamedTuple):
    """An agent wants to use a tool."""

    id: str
    """Unique in the call, and the same after a reattach."""
    tool: str
    detail: str
    """What it is used on: the command, the path or the address."""
    is_edit: bool = False
    scope: str = ""
    """What allowing it for the whole job covers, in words. By default, this tool and detail."""
    preview: str = ""
    """More to show, such as a diff."""


class Question(NamedTuple):
    """An agent wants to know something. The answer is any text."""

    id: str
    text: str
    choices: Sequence[str] = ()


Asked = Permission | Question


class Decision(NamedTuple):
    allowed: bool
    text: str = ""
    """The answer to a question, or the reason for a denial."""
    by_user: bool = False
    """False if it was denied because nobody answered."""


class UserMessage(NamedTuple):
    """A provider emits one that it has received, once its agent has it."""

    number: int
    """The message's number, from 0, over all the calls that work on one request."""
    text: str


class User:
    """The other side of one call. This base class is nobody."""

    async def decide(self, asked: Asked) -> Decision:
        """Wait for the answer. The call's time limit stands still meanwhile."""
        return Decision(False, NOBODY_ANSWERS)

    async def next_message(self) -> UserMessage | None:
        """Wait for a message. None if there will be none.

        A call that has never asked for one is interrupted instead, and continued with the message.
        """
        return None


_user: ContextVar[User | None] = ContextVar("user", default=None)


def current_user() -> User:
    """The user of the call that this task is making."""
    return _user.get() or User()


@contextlib.contextmanager
def talking_to(user: User) -> Iterator[None]:
    token = _user.set(user)
    try:
        yield
    finally:
        _user.reset(token)


def edit_scope(paths: Iterable[str], directory: str) -> str:
    """A `Permission.scope` for an edit: all of the project, if the edit stays inside it.

    Hidden files are never covered, since they hold what git and the CLIs run.
    """
    root = Path(os.path.realpath(directory))
    real = [Path(os.path.realpath(root / path)) for path in paths]
    is_plain = bool(real) and all(
        path.is_relative_to(root) and not any(p[0] == "." for p in path.relative_to(root).parts)
        for path in real
    )
    return "edits to the project's files" if is_plain else ""
