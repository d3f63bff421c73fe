"""Gives a step's leaf a place to work: this machine, or one of the run's site."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import trio

from threadle.errors import StepError
from threadle.remote import Need, Workplace

if TYPE_CHECKING:
    from threadle.engine.step import Step
    from threadle.process.file_backed import Outcome
    from threadle.process.piped import Sink


class RunProgram(Protocol):
    async def __call__(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str],
        stdin: bytes,
        stdout: Sink,
        stderr: Sink,
        timeout_s: float | None,
    ) -> Outcome:
        """`env` is added to the environment of the machine that runs it."""


class ProgramPlace(NamedTuple):
    run_timed: RunProgram
    directory: str
    """As the program sees it."""
    machine: str | None = None
    """None is this one."""

    async def run(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str],
        stdin: bytes,
        stdout: Sink,
        stderr: Sink,
    ) -> int:
        """As `run_timed`, with no time limit. Returns the exit code."""
        outcome = await self.run_timed(
            argv, env=env, stdin=stdin, stdout=stdout, stderr=stderr, timeout_s=None
        )
        return outcome.code


@contextlib.asynccontextmanager
async def program_place(step: Step, program: str | None) -> AsyncIterator[ProgramPlace]:
    if step.run.plan.site is None:
        yield ProgramPlace(functools.partial(_run_here, step), step.directory)
        return
    folder = step.run.journal.folder(step.job_id) / f"command-{os.urandom(4).hex()}"
    try:
        async with workplace_away(step, Need(program=program)) as place:
            run = functools.partial(_run_away, place, folder)
            yield ProgramPlace(run, place.directory, place.name)
    except BaseException:
        await deliver_unfinished(step, folder)
        raise
    await deliver(step, folder)


@contextlib.asynccontextmanager
async def workplace_away(step: Step, need: Need) -> AsyncIterator[Workplace]:
    site = step.run.plan.site
    assert site is not None
    async with contextlib.AsyncExitStack() as held:
        with step.run.unless_halted():
            place = await held.enter_async_context(site.workplace(step, need))
        step.run.raise_if_halted()
        yield place


async def deliver(step: Step, folder: Path) -> None:
    """A stop does not cut it short: the work has been done."""
    if site := step.run.plan.site:
        with trio.CancelScope(shield=True):
            await site.deliver(step, folder)
    elif any(folder.glob("*")):
        raise StepError(
            f"what it changed on another machine is not in your files yet, but in {folder}. Resume "
            "with the cluster, or apply what you want of that and delete it; then resume.",
            retry=False,
        )


async def deliver_unfinished(step: Step, folder: Path) -> None:
    """As at home, work that failed or was stopped leaves its edits. Its own error is the news."""
    try:
        await deliver(step, folder)
    except StepError as error:
        step.log(f"⚠ {step.title}: {error}")


async def _run_here(
    step: Step,
    argv: Sequence[str],
    *,
    env: Mapping[str, str],
    stdin: bytes,
    stdout: Sink,
    stderr: Sink,
    timeout_s: float | None,
) -> Outcome:
    env = {**os.environ, **step.env, **env}
    return await step.run.programs.run(
        step,
        argv,
        [stdout, stderr, None],
        cwd=step.directory,
        env=env,
        stdin=stdin,
        timeout_s=timeout_s,
    )


async def _run_away(
    place: Workplace,
    folder: Path,
    argv: Sequence[str],
    *,
    env: Mapping[str, str],
    stdin: bytes,
    stdout: Sink,
    stderr: Sink,
    timeout_s: float | None,
) -> Outcome:
    from threadle.process.file_backed import Outcome

    began = trio.current_time()
    with trio.move_on_after(timeout_s or math.inf):
        code = await place.run(folder, argv, env=env, stdin=stdin, stdout=stdout, stderr=stderr)
        return Outcome(code, trio.current_time() - began, "exited", "")
    return Outcome(-signal.SIGTERM, trio.current_time() - began, "timeout", "")
