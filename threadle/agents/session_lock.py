"""One writer at a time for a session, over all processes that share a config dir."""

from __future__ import annotations

import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

import trio

from threadle.agents.kept_session import KeptSession
from threadle.engine.digests import digest
from threadle.engine.step import Step
from threadle.errors import StepError
from threadle.graph.values import Session
from threadle.process.file_backed import FileBackedProcess
from threadle.store.files import locked, write_atomically

_LOOK_EVERY_S = 0.2


class SessionLock:
    """A crash frees a file lock while the agent works on, so the lock also names its last call."""

    def __init__(self, step: Step, session: Session) -> None:
        self._step = step
        self._session = session
        self._folder = step.app.home / "session-locks" / digest(*session[:2])
        self._last_call = self._folder / "call"

    @contextlib.asynccontextmanager
    async def held(self, *, open_to_user: bool) -> AsyncIterator[None]:
        """Hold the session. With `open_to_user`, also wait while the user's own CLI is busy in the
        session."""
        with contextlib.ExitStack() as holding:

            async def is_taken() -> bool:
                with contextlib.ExitStack() as attempt:
                    if got := attempt.enter_context(locked(self._folder, wait=False)):
                        holding.push(attempt.pop_all())
                return not got

            await self._wait_while(is_taken, "another call")
            await self._wait_while(self._last_call_runs, "an interrupted job's agent")
            if open_to_user:
                await self._wait_while(self._is_busy, f"{self._session.provider} itself")
            yield

    def note_call(self, folder: str) -> None:
        """Note the call's folder, before the call starts."""
        write_atomically(self._last_call, os.fsencode(folder))

    async def _last_call_runs(self) -> bool:
        if not self._last_call.exists():
            return False
        folder = Path(os.fsdecode(self._last_call.read_bytes()))
        return not await FileBackedProcess(folder).ended(within=0.01)

    async def _is_busy(self) -> bool:
        def look() -> bool:
            kept = KeptSession.find(self._step.app, self._session)
            return bool(kept and kept.is_busy())

        return await trio.to_thread.run_sync(look)

    async def _wait_while(self, is_busy: Callable[[], Awaitable[bool]], who: str) -> None:
        if not await is_busy():
            return
        step, most = self._step, self._step.options.max_wait_s
        assert step.agent is not None
        # A run that the session's own agent has started would otherwise wait for ever.
        most = step.agent.timeout_s if most is None else most
        why = f"{who} is at work in session {self._session.full_name}"
        step.log(f"… {step.title} waits: {why}")
        began = trio.current_time()
        with step.run.waits.waiting(step.node.id, why), step.run.unless_halted():
            while await is_busy():
                if trio.current_time() - began >= most:
                    raise StepError(
                        f"{why}, and has been for {most:g} s. Resume when it is done, or fork the "
                        "session.",
                        retry=False,
                    )
                await trio.sleep(_LOOK_EVERY_S)
