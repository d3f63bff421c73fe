"""The launcher for this machine, which a run has unless a plugin gives it another."""

from __future__ import annotations

import contextlib
import hashlib
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from threadle.engine.digests import digest
from threadle.engine.machine_limit import machine_slot
from threadle.engine.programs import StartedFor
from threadle.engine.request import Request
from threadle.errors import Missing, StepError
from threadle.process.changed_files import changed_since
from threadle.process.confinement import is_confined
from threadle.process.file_backed import FileBackedProcess
from threadle.process.file_clock import FILE_CLOCK_LAG_S
from threadle.process.launcher import AgentRequest, ContactLost, Emit, Need, Provider, Workplace
from threadle.process.piped import run_or_attach
from threadle.process.program import Outcome, Program, Sinks


class LocalLauncher:
    capacity = None
    is_local = True

    def missing(self, provider: Provider) -> str | None:
        try:
            why: str | None = provider.missing()
        except Exception as error:
            return f'the provider "{provider.id}" failed: {type(error).__name__}: {error}.'
        return why

    def lacks_program(self, name: str) -> str | None:
        return None if shutil.which(name) else "PATH"

    @contextlib.asynccontextmanager
    async def workplace(self, step: Request, need: Need) -> AsyncIterator[Workplace]:
        async with (
            machine_slot(step, need.max_calls) if need.provider else contextlib.nullcontext()
        ):
            yield LocalWorkplace(step)

    async def collect(self, step: Request, worker_id: str, folder: Path) -> None:
        raise ContactLost("the run has no other machines")

    async def deliver(self, step: Request, worker_id: str | None, folder: Path) -> None:
        if worker_id and any(folder.glob("*")):
            raise StepError(
                f"what it changed on another machine is not in your files yet, but in {folder}. "
                "Resume with the cluster, or apply what you want of that and delete it; then "
                "resume.",
                retry=False,
            )


LOCAL = LocalLauncher()


def why_not_in_sandbox(provider: Provider, request: AgentRequest) -> str | None:
    try:
        if provider.sandbox_needs(request) is None:
            return (
                f"{provider.id} cannot work in a sandbox. Choose another provider, or a worktree."
            )
    except StepError as error:
        return Missing(str(error))
    return None


class LocalWorkplace:
    label = ""
    worker_id = None

    def __init__(self, step: Request) -> None:
        self._step = step
        self.directory = step.directory

    async def call(self, provider: Provider, request: AgentRequest, emit: Emit) -> str:
        if request.sandboxed and not self._step.is_rehearsal:
            if not is_confined():
                raise StepError("it was to work in a sandbox, and got none", retry=False)
            if why := why_not_in_sandbox(provider, request):
                raise StepError(why, retry=False)
        answer: str = await provider.call(request, emit)
        return answer

    async def run(self, program: Program, sinks: Sinks) -> Outcome:
        step, programs = self._step, self._step.run.programs
        # The first word is left out, since PATH or a moved project may give it another folder.
        stdin = hashlib.sha256(program.stdin).hexdigest()
        key = digest(step.key.fingerprint, step.part, program.argv[1:], stdin)
        await self._end_outdated()
        facts = StartedFor(
            step.node.id, step.key.identity, step.key.settings_digest, step.key.fingerprint
        )
        folder, collects = programs.take_folder(key, facts)
        process = FileBackedProcess(folder)
        if collects:
            news = "collecting the program that ended" if process.outcome else "attaching to it"
            step.log(f"↻ {step.title} is not started again: {news}")
        else:
            # What an attempt before this one collected has no part in the result.
            step.reattached &= bool(step.agent or programs.count(step.key) > 1)
        env = {**step.env, **program.env} if program.inherits_env else program.env
        program = program._replace(cwd=program.cwd or self.directory, env=env)
        outcome = await run_or_attach(process, program, sinks, step.job_id)
        if collects:
            step.reattached |= await self._may_be_outdated(process.ended_at)
        return outcome

    async def _end_outdated(self) -> None:
        step = self._step
        # A wrapper that has moved the step says so if it gave it the same files as before.
        has_its_files = step.directory == step.options.directory or step.discard_edits
        await step.run.programs.end_earlier(step.key, but_current=bool(has_its_files))

    async def _may_be_outdated(self, ended_at: float | None) -> bool:
        """Whether files may have changed since the program ended. Only checks are worth a look."""
        step = self._step
        if ended_at is None or not step.planned.type.failure_ports:
            return True
        since, ours = ended_at + FILE_CLOCK_LAG_S, [step.app.home, *step.run.graph_files]
        return await changed_since(step.directory, since, named=(), ours=ours)
