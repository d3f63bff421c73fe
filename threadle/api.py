"""Running workflows from Python."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike, fspath
from typing import Annotated, Any, TypedDict, Unpack

import sniffio
import trio

from threadle.actions.frontend import Frontend
from threadle.actions.resuming import resume_job
from threadle.actions.running import run_target
from threadle.actions.targets import TargetName
from threadle.app import App
from threadle.engine.gates import Gatekeeper
from threadle.engine.options import RunOptions
from threadle.engine.result import RunFailed, RunResult
from threadle.engine.run_option import RunOption
from threadle.errors import Refused, UsageError
from threadle.store.events import Event, Listener
from threadle.structuring import Between, structure, suggest

# A slip in one of these would lift a limit or pass a gate.
_CHECKED: dict[str, Any] = {
    **dict.fromkeys(("approve_all", "ask", "accept_imported"), bool),
    **dict.fromkeys(("max_spend", "timeout_s", "max_wait_s"), Annotated[float, Between(0)]),
    **dict.fromkeys(("max_tokens", "max_calls"), Annotated[int, Between(0)]),
}
_LISTS = ("allowed_tools", "fallback", "from_nodes", "only_nodes")


class Arguments(TypedDict, total=False):
    """The flags of `threadle run`, and what only a script can give."""

    params: Mapping[str, object]
    directory: str | PathLike[str]
    approve_all: bool
    ask: bool
    accept_imported: bool
    ephemeral: bool
    provider: str
    model: str
    fallback: Sequence[str]
    allowed_tools: Sequence[str]
    max_spend: float
    max_tokens: int
    max_calls: int
    timeout_s: float
    max_wait_s: float
    from_nodes: Sequence[str]
    only_nodes: Sequence[str]
    dry_run: bool
    reuse: bool
    replay: str | PathLike[str]
    extra: Mapping[str, object]
    """Other plugins' run options, by flag name."""
    on_event: Listener
    """The listener for events. If it raises, the run is stopped and the error is passed on."""
    on_gate: Gatekeeper
    """An async function, run under trio."""
    check: bool
    """By default a run that is not done raises `RunFailed`; False returns its result."""
    app: App


def run(target: TargetName, **arguments: Unpack[Arguments]) -> RunResult:
    """Run a workflow to its end. Raises `Refused` if it may not start."""
    return _blocking(_Call(run_target, target, arguments))


async def run_async(target: TargetName, **arguments: Unpack[Arguments]) -> RunResult:
    """`run` for trio or asyncio. Cancelling it stops the job and all its processes."""
    return await _awaiting(_Call(run_target, target, arguments))


def resume(job_id: str, **arguments: Unpack[Arguments]) -> RunResult:
    """Go on with a job, keeping all that it has finished."""
    return _blocking(_Call(resume_job, job_id, arguments))


async def resume_async(job_id: str, **arguments: Unpack[Arguments]) -> RunResult:
    return await _awaiting(_Call(resume_job, job_id, arguments))


class _Call(Frontend):
    def __init__(
        self, action: Callable[..., Awaitable[RunResult]], subject: object, arguments: Arguments
    ) -> None:
        super().__init__()
        given: dict[str, Any] = {k: v for k, v in arguments.items() if v is not None}
        app = given.pop("app", None) or App()
        self._check = given.pop("check", True)
        self.gatekeeper = given.pop("on_gate", None)
        self._on_event: Listener | None = given.pop("on_event", None)
        self._listener_error: Exception | None = None
        fields = _option_fields(app, given)
        options = fields if action is resume_job else RunOptions(**fields)
        self._action = functools.partial(action, app, subject, options, self)

    def listen(self, event: Event) -> None:
        try:
            if self._on_event is not None:
                self._on_event(event)
        except Exception as error:
            # Raised here, it would pass for the failure of a step, whose retry costs money.
            self._on_event, self._listener_error = None, error
            self.stop.set()

    async def __call__(self) -> RunResult:
        try:
            result = await self._action()
        except BaseExceptionGroup as group:
            # Ctrl-C, as the caller would expect to catch it.
            error: BaseException = group
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            raise error from None
        if self._listener_error:
            raise self._listener_error
        if self._check and result.status != "done":
            raise RunFailed(result)
        return result


def _option_fields(app: App, given: dict[str, Any]) -> dict[str, Any]:
    extra = dict(given.pop("extra", {}))
    fields = {}
    for name, value in given.items():
        value = fspath(value) if isinstance(value, PathLike) else value
        if name == "params":
            as_json = functools.partial(json.dumps, ensure_ascii=False)
            value = {k: v if isinstance(v, str) else as_json(v) for k, v in value.items()}
        elif name in _CHECKED:
            try:
                value = structure(value, _CHECKED[name], name)
            except Refused as refusal:
                raise UsageError(str(refusal)) from None
        elif name in _LISTS and isinstance(value, str):
            value = [value]
        if name in RunOptions._fields:
            fields[name] = value
        elif (flag := name.replace("_", "-")) in app.registry.all(RunOption):
            extra[flag] = value
        else:
            raise UsageError(f'unknown argument "{name}"{suggest(name, Arguments.__annotations__)}')
    return {**fields, "extra": extra}


def _event_loop() -> str | None:
    try:
        return sniffio.current_async_library()
    except sniffio.AsyncLibraryNotFoundError:
        return None


def _blocking(call: _Call) -> RunResult:
    if not _event_loop():
        return trio.run(call)
    # Inside an event loop, as in a notebook, ours needs a thread of its own.
    with ThreadPoolExecutor(1) as pool, _Stopper(call) as stopper:
        # The context tells of a job that this run is nested in.
        context = contextvars.copy_context()
        return pool.submit(lambda: context.run(lambda: trio.run(stopper.run))).result()


async def _awaiting(call: _Call) -> RunResult:
    if _event_loop() == "trio":
        return await call()
    import asyncio

    stopper = _Stopper(call)
    running = asyncio.ensure_future(asyncio.to_thread(trio.run, stopper.run))
    try:
        with stopper:
            return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.gather(running, return_exceptions=True)
        raise


class _Stopper:
    """Stops a run in another thread when the `with` block is left."""

    def __init__(self, call: _Call) -> None:
        self._call = call
        self._token: trio.lowlevel.TrioToken | None = None
        self._left = False

    async def run(self) -> RunResult:
        self._token = trio.lowlevel.current_trio_token()
        if self._left:
            self._call.stop.set()
        return await self._call()

    def __enter__(self) -> _Stopper:
        return self

    def __exit__(self, *_: object) -> None:
        self._left = True
        if self._token:
            with contextlib.suppress(trio.RunFinishedError):
                self._token.run_sync_soon(self._call.stop.set)
