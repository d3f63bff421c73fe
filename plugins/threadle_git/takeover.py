"""Hands one step's session and files to the user, so that a resume goes on with their edits."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import NamedTuple

import trio

from threadle import App, Conflict, Provider, ThreadleError, UsageError, first_few
from threadle.actions.jobs import stop_job
from threadle.engine.cleaning import clean
from threadle.store.calls import CallRecord
from threadle.store.journal.jobs import Job, Journal
from threadle.store.journal.writer import JobWriter
from threadle_git.dependencies import Dependencies
from threadle_git.installed import Installed
from threadle_git.ledger import Ledger, Work
from threadle_git.locating import repository_of
from threadle_git.settings import WorktreeSettings
from threadle_git.worktree_setup import copy_files


class Takeover(NamedTuple):
    job: Job
    call: CallRecord
    argv: list[str]
    """What opens the session in the agent's own CLI."""
    env: dict[str, str]
    """To add to the user's environment."""
    work: Work | None
    """None if the step worked in the project itself."""


@contextlib.asynccontextmanager
async def taken_over(
    app: App, job_id: str, step: str | None, say: Callable[[str], None]
) -> AsyncIterator[Takeover]:
    """No resume can start meanwhile. The user's edits are kept even if this process is killed."""
    with Journal(app.home) as journal:
        job, ledger = journal.job(job_id), Ledger(app, job_id)
        call = _chosen_call(journal, job, step)
        argv = _open_command(app, job, call, _work_of(ledger, call))
        if job.status not in ("done", "failed", "cancelled"):
            await stop_job(app, journal, job_id)
            say(f"■ stopped {job_id}")
        with journal.owning(job_id) as owned:
            if not owned:
                raise Conflict(f"another process has {job_id}. Leave that takeover first.")
            await _store_edits(app, job_id)
            job, call = journal.job(job_id), journal.calls(job)[call.number]
            work = _work_of(ledger, call)
            try:
                env = await _restore(app, ledger, work, job, call) if work else {}
                if job.status != "done":
                    await _reopen_step(journal, job, call, work)
                yield Takeover(job, call, argv, env, work)
            finally:
                with trio.CancelScope(shield=True):
                    await _store_edits(app, job_id)


def _chosen_call(journal: Journal, job: Job, step: str | None) -> CallRecord:
    """`step` is a node's id, a step's path or a session. By default it is the unfinished one."""
    calls = [call for call in journal.calls(job).values() if call.session]
    if not calls or job.data["rehearsal"]:
        raise Conflict(f"no agent of {job.id} has begun a session")
    latest = {call.request.step: call for call in calls}
    if step in latest:
        return latest[step]
    named = [call for call in calls if step in (None, call.node, call.session)]
    if not named:
        raise UsageError(f'{job.id} has no session at "{step}", only at {_names(latest)}')
    unfinished = {path: c for path, c in latest.items() if c in named and c.state != "done"}
    if len(unfinished) > 1:
        raise UsageError(f"{job.id} has several unfinished agents. Name one: {_names(unfinished)}")
    return next(iter(unfinished.values()), named[-1])


def _names(calls: dict[str, CallRecord]) -> str:
    return first_few([f'"{path}"' for path in calls], 20)


def _work_of(ledger: Ledger, call: CallRecord) -> Work | None:
    of_step = [w for w in ledger.works().values() if w.place == call.request.step and w.worktree]
    # A call of 0.1.0 has no fingerprint.
    return next((w for w in reversed(of_step) if call.fingerprint in (w.fingerprint, None)), None)


def _open_command(app: App, job: Job, call: CallRecord, work: Work | None) -> list[str]:
    step, provider = call.request.step, app.registry.all(Provider).get(call.provider)
    if call.worker_id:
        raise Conflict(f"{step} ran on {call.worker_id}, and its session is on that machine")
    if call.request.sandboxed or (work and work.result.sandboxed):
        raise Conflict(
            f"{step} worked in a sandbox, and its CLI would run outside one what was written "
            f"there. Read its work with `threadle diff {job.id}`, or use `threadle steer`."
        )
    if not (provider and call.session and (argv := provider.open_command(call.session))):
        raise Conflict(f"{call.provider} has no command that opens a session")
    if why := provider.missing():
        raise Conflict(why)
    return argv


async def _restore(
    app: App, ledger: Ledger, work: Work, job: Job, call: CallRecord
) -> dict[str, str]:
    """Set the worktree up at the path that it had, since a CLI finds its sessions by folder."""
    assert work.worktree is not None
    repository = await repository_of(app, work.start, job.id)
    worktree, directory = ledger.worktree(repository, work.worktree), Path(call.request.directory)
    installed = Installed(repository.root, await repository.git.ignored())
    dependencies = Dependencies(installed, worktree.path, job.id)
    ledger.note_built(work.worktree, set())
    dependencies.packages.set_aside()
    await worktree.start_over(work.result)
    directory.mkdir(parents=True, exist_ok=True)
    patterns = app.settings.section(WorktreeSettings).worktree_files
    copied = await copy_files(Path(job.data["directory"]), directory, worktree.path, patterns)
    await worktree.copies.begin(copied, work.result.copies)
    await dependencies.lend()
    await worktree.show_git_for(work.result, edits=work.edits)
    worktree.begin_edits()
    await ledger.note(repository, work._replace(status="working"))
    return dependencies.environment.variables()


async def _reopen_step(journal: Journal, job: Job, call: CallRecord, work: Work | None) -> None:
    """Leave the step as a crash would: a resume takes an answer that was given, continues a session
    that gave none, and collects the files anew."""
    with contextlib.closing(JobWriter(journal.path, job)) as writer:
        if work and work.edits:
            writer.record("step", work.fingerprint, None)
        if call.fingerprint:
            writer.record("error", call.fingerprint, None)
        if call.state == "failed":
            call.move_to("stopped")
            call.died, call.error = True, None
            writer.call(call)
        await writer.flush()


async def _store_edits(app: App, job_id: str) -> None:
    if problems := await clean(app, job_id, "suspend"):
        raise ThreadleError(problems[0])
