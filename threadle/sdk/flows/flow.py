"""`Flow`: what a Python workflow asks the engine for steps with."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypedDict, TypeVar, Unpack, overload

from threadle.errors import StepError, UsageError
from threadle.sdk.flows import failures, shapes
from threadle.sdk.flows.functions import Functions
from threadle.sdk.flows.link import Link, Message
from threadle.sdk.flows.mapping import map_items
from threadle.sdk.flows.scope import current
from threadle.sdk.flows.values import Approval, Changes, Result, as_json

P = ParamSpec("P")
T = TypeVar("T")
Item = TypeVar("Item")
Command = str | Sequence[str | os.PathLike[str]]
Shape = Mapping[str, Any] | list[Any] | str
"""A JSON Schema, or a type as YAML's `returns` writes it."""


class StepKeys(TypedDict, total=False):
    check: bool
    """False gives a failure back as a result that is not `ok`, in place of raising."""
    label: str
    retry: int
    timeout: str | float
    """Such as "90s" or "10m", or seconds."""
    isolation: Literal["worktree", "sandbox", "none"]
    edits: bool


class AgentKeys(StepKeys, total=False):
    provider: str
    model: str
    fallback: str | Sequence[str]
    """Who carries on at a usage limit or an outage: `PROVIDER` or `PROVIDER:MODEL`."""
    access: Literal["read", "edit", "full"]
    tools: Sequence[str]
    effort: str
    system: str
    mcpServers: Sequence[str]
    schema: Mapping[str, Any]
    session: Result[Any] | None
    """An earlier agent's result, whose conversation this one continues."""


class ProgramKeys(StepKeys, total=False):
    env: Mapping[str, str]
    stdin: str
    rerun: Literal["always", "ask", "never"]
    schema: Mapping[str, Any]


class Flow:
    """Each call is one durable step: a resume takes its stored result, and pays nothing."""

    def __init__(
        self, link: Link, start: Message, functions: Functions, attachments: Mapping[str, Any]
    ) -> None:
        self.job_id: str = start["job"]
        self.directory = Path(start["directory"])
        """The project."""
        self.scratch = Path(start["scratch"])
        """A folder for the job's own files. Every agent may read it, and editing ones write."""
        self.is_dry_run: bool = start["isDryRun"]
        self._link = link
        self._start = start
        self._functions = functions
        self._changes = Changes(attachments)
        self._owner = current(link).side_by_side
        self._is_worktree = self._changes.files is not None

    @overload
    def agent(self, prompt: str, *, returns: type[T], **keys: Unpack[AgentKeys]) -> Result[T]: ...
    @overload
    def agent(self, prompt: str, *, returns: Shape, **keys: Unpack[AgentKeys]) -> Result[Any]: ...
    @overload
    def agent(self, prompt: str, **keys: Unpack[AgentKeys]) -> Result[str]: ...
    def agent(self, prompt: str, *, returns: Any = None, **keys: Any) -> Result[Any]:
        """Call an agent. It only reads, unless `access` says otherwise."""
        if not isinstance(prompt, str) or not prompt.strip():
            raise UsageError(f"flow.agent needs a prompt, and got {prompt!r:.80}")
        earlier = keys.pop("session", None)
        if earlier is not None and not (isinstance(earlier, Result) and earlier.session):
            raise UsageError("`session` must be the result of an agent that kept its session")
        session = None if earlier is None else earlier.session
        return self._short("agent", prompt, returns, keys, session=session)

    @overload
    def run(
        self, command: Command, *, returns: type[T], **keys: Unpack[ProgramKeys]
    ) -> Result[T]: ...
    @overload
    def run(
        self, command: Command, *, returns: Shape, **keys: Unpack[ProgramKeys]
    ) -> Result[Any]: ...
    @overload
    def run(self, command: Command, **keys: Unpack[ProgramKeys]) -> Result[str]: ...
    def run(self, command: Command, *, returns: Any = None, **keys: Any) -> Result[Any]:
        """Run a program, with no shell. Give a list if any word comes from elsewhere."""
        words = command if isinstance(command, str) else [str(word) for word in command]
        return self._short("run", words, returns, keys)

    @overload
    def shell(self, script: str, *, returns: type[T], **keys: Unpack[ProgramKeys]) -> Result[T]: ...
    @overload
    def shell(self, script: str, *, returns: Shape, **keys: Unpack[ProgramKeys]) -> Result[Any]: ...
    @overload
    def shell(self, script: str, **keys: Unpack[ProgramKeys]) -> Result[str]: ...
    def shell(self, script: str, *, returns: Any = None, **keys: Any) -> Result[Any]:
        """Run a script with bash. Give it values through `env`."""
        return self._short("shell", script, returns, keys)

    def node(self, type: str, text: str | None = None, /, **data: Any) -> Result[str]:
        """Run any node type or custom node, with `text` as its input."""
        keys: Message = {key: data.pop(key) for key in ("check", "retry") if key in data}
        request = {"type": type, "data": data, "input": None if text is None else str(text)}
        return self._result(request, None, keys, data)

    def approve(
        self,
        question: str,
        changes: Changes | Iterable[Changes | None] | None = None,
        *,
        pick: bool = False,
        label: str | None = None,
    ) -> Approval:
        """Wait for the user. A refusal raises `StepError`, unless it comes with a comment."""
        shown = self._all(changes)
        keys = {"approve": question, "pick": pick, "label": label}
        reply = self._request({"form": "approve", "keys": keys}, shown)
        if "comment" in reply:
            return Approval(False, reply["comment"])
        return Approval(True, changes=Changes(reply["attachments"]) if pick else None)

    def ask(
        self,
        question: str,
        *,
        choices: Sequence[str] | None = None,
        default: str | None = None,
        label: str | None = None,
    ) -> str:
        """Wait for the user's answer. `--approve-all` takes the default."""
        keys = {"ask": question, "choices": choices, "default": default, "label": label}
        return str(self._request({"form": "ask", "keys": keys}, [])["text"])

    def apply(
        self,
        changes: Changes | Iterable[Changes | None] | None = None,
        *,
        branch: str | None = None,
        message: str | None = None,
        check: bool = True,
        label: str | None = None,
        **more: Any,
    ) -> Result[str]:
        """Merge changes into the project's files, or commit them to a branch."""
        if changes is None and not self._is_worktree:
            raise UsageError("flow.apply needs changes: give it `tree.changes()` of a worktree")
        keys = {"apply": {"branch": branch, "message": message, **more}, "label": label}
        reply = self._request({"form": "apply", "keys": keys}, self._all(changes), check=check)
        return Result(reply, reply["text"])

    @contextlib.contextmanager
    def worktree(self) -> Iterator[Flow]:
        """A flow whose steps share a copy of this one's files."""
        attachments = self._changes.attachments
        if not self._is_worktree:
            attachments = self._request({"worktree": True}, [])["attachments"]
        tree = Flow(self._link, self._start, self._functions, attachments)
        tree._is_worktree = True
        yield tree

    def changes(self) -> Changes:
        """The worktree's files as they are now."""
        if not self._is_worktree:
            raise UsageError("only a worktree has changes: use `with flow.worktree() as tree:`")
        return self._changes

    def map(
        self, function: Callable[[Item], T], items: Iterable[Item], *, parallel: int = 4
    ) -> list[T]:
        """The results in the items' order. A failed item stops no other, and is raised last."""
        if isinstance(items, str | bytes | Result):
            raise UsageError("flow.map needs a list of items, not a text. Try a result's `lines`.")
        return map_items(current(self._link), _plain(function), list(items), parallel, _source())

    def step(self, name: str, function: Callable[P, T], /, *args: P.args, **more: P.kwargs) -> Any:
        """Call your own function once for this name and these arguments.

        The result comes back as JSON has it, the first time too: a tuple is a list, say.
        """
        if not (isinstance(name, str) and callable(function)):
            raise UsageError('flow.step takes a name and a function, as in flow.step("now", time)')
        scope = current(self._link)
        return self._functions.call(scope, _source(), name, _plain(function), args, more)

    @overload
    def workflow(self, target: str | os.PathLike[str], /, **params: object) -> Result[Any]: ...
    @overload
    def workflow(self, target: Callable[..., T], /, **params: object) -> T: ...
    def workflow(self, target: Any, /, **params: object) -> Any:
        """Run another workflow in this job. A file's path starts from this workflow's folder."""
        if callable(target):
            return target(self, **params)
        texts = {
            name: os.fspath(value)
            if isinstance(value, str | os.PathLike)
            else value.text
            if isinstance(value, Result)
            else as_json(value, f'the param "{name}"', sort_keys=True)
            for name, value in params.items()
        }
        return self._result({"workflow": os.fspath(target), "params": texts}, None, {}, {})

    def log(self, line: str) -> None:
        """Write to the job's log."""
        self._link.tell({"op": "log", "line": str(line)})

    def _short(
        self, form: str, subject: object, returns: Any, keys: dict[str, Any], **more: object
    ) -> Result[Any]:
        own: Message = {key: keys.pop(key) for key in ("check", "retry") if key in keys}
        keys = {**keys, form: subject, **({} if returns is None else shapes.keys_for(returns))}
        return self._result({"form": form, "keys": keys, **more}, returns, own, keys)

    def _result(
        self, request: Message, returns: Any, own: Mapping[str, Any], keys: Mapping[str, Any]
    ) -> Result[Any]:
        in_tree = self._is_worktree and keys.get("isolation") != "none"
        edits = keys.get("edits", keys.get("access", "read") != "read")
        if in_tree and edits:
            self._refuse_rival_edits()
        request = {**request, "retry": own.get("retry", 0)}
        before = self._changes
        reply = self._request(request, [before] * in_tree, check=own.get("check", True))
        after = Changes(reply.get("attachments", {}))
        if in_tree and after.files is not None:
            if after.files != before.files:
                self._refuse_rival_edits()
            if current(self._link).side_by_side == self._owner:
                self._changes = after
        value = reply.get("value", reply["text"])
        if returns is not None and reply["ok"]:
            try:
                value = shapes.value_of(returns, value)
            except ValueError as error:
                why = f"the result does not fit {getattr(returns, '__name__', returns)}: {error}"
                if own.get("check", True):
                    raise StepError(why) from None
                reply = {**reply, "ok": False, "text": why}
        return Result(reply, value)

    def _request(self, request: Message, given: list[Changes], *, check: bool = True) -> Message:
        scope = current(self._link)
        reply = self._link.ask(
            {
                "op": "step",
                "scope": scope.number,
                "source": _source(),
                "request": json.loads(as_json(_without_none(request), "the step's keywords")),
                "check": check,
                "attachments": [each.attachments for each in given],
                "files": [each.files for each in given if each.files],
            }
        )
        if "refused" in reply:
            raise UsageError(reply["refused"])
        if check and not reply["ok"]:
            raise failures.blame(StepError(reply["text"]), reply["step"])
        return reply

    def _all(self, changes: Changes | Iterable[Changes | None] | None) -> list[Changes]:
        if changes is None:
            return [self._changes] * self._is_worktree
        listed = list(changes) if isinstance(changes, Iterable) else [changes]
        if wrong := [each for each in listed if not isinstance(each, Changes | None)]:
            raise UsageError(f"expected `tree.changes()`, or a list of them, not {wrong[0]!r:.80}")
        return [each for each in listed if each is not None]

    def _refuse_rival_edits(self) -> None:
        if current(self._link).side_by_side != self._owner:
            raise UsageError(
                "items that run side by side cannot edit one worktree. Give each its own, with "
                "`with tree.worktree() as own:`, or map with parallel=1."
            )


def _without_none(record: Any) -> Any:
    """A keyword that is None has not been given. Schemas and data are left as they are."""
    return {
        key: _without_none(value) if key in ("keys", "apply") else value
        for key, value in record.items()
        if value is not None
    }


def _plain(function: Callable[P, T]) -> Callable[P, T]:
    is_async = getattr(getattr(function, "__code__", None), "co_flags", 0) & 0x280
    if is_async:
        raise UsageError(
            f"{function.__name__} is an `async def`, and a workflow calls plain functions. Drop "
            "the `async`, or call `asyncio.run` inside one."
        )
    return function


def _source() -> str:
    """The line of the user's code that is asking."""
    frame, passed = sys._getframe(1), (__file__, contextlib.__file__)
    while frame.f_back and frame.f_code.co_filename in passed:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"
