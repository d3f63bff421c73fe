"""Has one step work in a worktree, and collects what it did."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import trio

from threadle import Step, StepError, ThreadleError, Value
from threadle.engine.durable import as_step_error
from threadle.engine.run import Halted
from threadle.sdk.patches import base_of
from threadle_git.changes import KEY, Changes, in_value
from threadle_git.dependencies import Dependencies
from threadle_git.earlier_start import as_earlier_start
from threadle_git.git import listed
from threadle_git.installed import Installed
from threadle_git.ledger import Ledger, Work
from threadle_git.left_out import made_by_agents, name_dropped_changes
from threadle_git.package_edits import undo_package_edits
from threadle_git.pool import Pool, Slot
from threadle_git.position import note_position, position_of
from threadle_git.present import PresentFiles, present_files
from threadle_git.reports import REPORT, report_of
from threadle_git.repository import Repository
from threadle_git.sandboxed import in_sandbox, wants_sandbox
from threadle_git.settings import WorktreeSettings
from threadle_git.starting import state_at
from threadle_git.worktree import Worktree
from threadle_git.worktree_setup import copy_files, set_up

Proceed = Callable[[Step], Awaitable[Value | None]]

_USUAL_WORKTREES = 8


class WorktreeManager:
    """One for each run."""

    def __init__(self, step: Step) -> None:
        self._project = Path(step.options.directory)
        self._settings = step.app.settings.section(WorktreeSettings)
        self._ledger = Ledger(step.app, step.job_id)
        self._works = self._ledger.works()
        self._inherited = list(self._works.values())
        most = self._settings.max_worktrees or max(_USUAL_WORKTREES, step.ply)
        self._pool = Pool(most, self._works.values(), self._ledger.built())
        self._lock = trio.Lock()
        self._opened: Repository | None = None
        self._look = (0.0, PresentFiles("", ""))
        self._installed: Installed | None = None

    @staticmethod
    def of(step: Step) -> WorktreeManager:
        return step.shared(WorktreeManager, lambda: WorktreeManager(step))

    def close(self) -> None:
        """The worktrees go when the job is released, which is also done after a crash."""

    async def adopt(self, step: Step, state: Changes) -> None:
        """Keep another job's result for as long as this job is kept."""
        start = state._replace(tree=state.base, via=(), ignored=(), private=(), copies=())
        start = start._replace(commits=(), merged=())
        work = Work(
            step.key.fingerprint, step.node.id, step.key.path, time.time(), None, True, start, state
        )
        await self._note(work._replace(status="done"))
        note_position(self._ledger, state.base, await position_of(await self._repository()))

    async def run(
        self, step: Step, proceed: Proceed, handed: Changes | None, edits: bool
    ) -> Value | None:
        repository = await self._repository()
        earlier = self._works.get(step.key.fingerprint)
        if earlier and earlier.worktree and self._goes_on(step, repository, earlier):
            start, state, insist = earlier.start, earlier.result, True
        else:
            before = _item_before(step, handed) if edits or step.agent else None
            start = before or handed or await self._present(step)
            state = start = start._replace(sandboxed=wants_sandbox(step))
            earlier, insist = None, bool(before and step.agent)
        try:
            return await self._work(step, proceed, handed, edits, earlier, start, state, insist)
        except Exception as raised:
            error = as_step_error(raised)
            if isinstance(error, StepError) and (left := self._after_failure(step, handed, start)):
                error.attachments = {KEY: left.to_json()}
            raise error from None

    def _after_failure(self, step: Step, handed: Changes | None, start: Changes) -> Changes | None:
        """What goes on in place of what the node was handed."""
        if step.node.flow is None:
            return None if handed else start
        work = self._works.get(step.key.fingerprint)
        return work.result if work and step.node.data.get("edits") else None

    async def _work(
        self,
        step: Step,
        proceed: Proceed,
        handed: Changes | None,
        edits: bool,
        earlier: Work | None,
        start: Changes,
        state: Changes,
        insist: bool,
    ) -> Value | None:
        repository = await self._repository()
        async with self._pool.taking(state, step.key.fingerprint, insist) as slot:
            worktree = self._ledger.worktree(repository, slot.number)
            directory = worktree.path / self._project.relative_to(repository.root)
            dependencies = await self._dependencies_of(worktree)
            worktree.repair()
            if earlier and slot.reserved_for and not worktree.exists:
                state = await as_it_stands(worktree, earlier)
            if not (earlier and slot.reserved_for and worktree.exists):
                self._ledger.belongs_to(repository)
                async with step.slot(), repository.needing(state.tree):
                    try:
                        await self._prepare(step, slot, worktree, dependencies, directory, state)
                        await worktree.show_git_for(state, edits=edits)
                    except OSError as error:
                        why = f"its worktree cannot be set up: {error}. Mend that, and resume."
                        raise StepError(why) from None
            work = Work(
                fingerprint=step.key.fingerprint,
                node=step.node.id,
                place=step.key.path,
                began=time.time(),
                worktree=slot.number,
                edits=edits,
                start=start,
                result=state,
            )
            await self._note(work)
            if edits:
                worktree.begin_edits()
            slot.reserved_for, slot.is_dirty = step.key.fingerprint, True
            step.directory = str(directory)
            step.env = dependencies.environment.variables()
            if earlier:
                undo = partial(self._restore, worktree, directory, start)
                step = step.replace(discard_edits=undo)
            reports, report = bool(step.agent and edits), {}
            try:
                ignored = await worktree.ignored() if reports else []
                value = await self._within(step, worktree, start, partial(proceed, step))
                result = await self._collect(step, worktree, work)
                if step.agent:
                    await undo_package_edits(step, repository, dependencies.packages, state, result)
                if reports and value is not None:
                    ignored = await made_by_agents(step, worktree, ignored)
                    report = {REPORT: report_of(step, value, ignored)}
            except Halted:
                raise
            except Exception:
                with contextlib.suppress(ThreadleError, OSError):
                    work = work._replace(result=await as_it_stands(worktree, work))
                await self._note(work._replace(status="failed"))
                slot.reserved_for = None
                raise
            result = result._replace(by=step.key.identity, since=handed.by if handed else "")
            await self._note(work._replace(result=result, status="done"))
            dependencies.packages.end_at(result)
            files = (result.tree, result.copies)
            slot.holds = {result, *(s for s in slot.holds if (s.tree, s.copies) == files)}
            slot.reserved_for, slot.is_dirty = None, not edits
            slot.has_products |= bool(value and value.origin.products)
            if slot.has_products:
                self._ledger.note_built(slot.number, slot.holds)
        if value is None:
            return None
        # A step that keeps no edits passes on what it got, which may be no worktree.
        passed = result if edits or step.node.flow is None else handed
        attachments = {**(value.attachments or {}), **report}
        attachments |= {KEY: passed.to_json()} if passed else {}
        return value._replace(attachments=attachments)

    def _goes_on(self, step: Step, repository: Repository, earlier: Work) -> bool:
        """Whether the step must find its files as an earlier run of the job has left them."""
        # An agent that was cut short is told to carry on.
        if step.agent:
            return earlier.status != "failed"
        # A program that has outlived a crash is collected, with all that it wrote.
        is_there = earlier.worktree and self._ledger.worktree(repository, earlier.worktree).exists
        return bool(
            is_there and earlier.status == "working" and step.run.programs.has_earlier(step.key)
        )

    async def _prepare(
        self,
        step: Step,
        slot: Slot,
        worktree: Worktree,
        dependencies: Dependencies,
        directory: Path,
        state: Changes,
    ) -> None:
        holds, slot.holds, slot.reserved_for = slot.holds, set(), None
        if state not in holds or not worktree.exists:
            slot.has_products = False
            self._ledger.note_built(slot.number, set())
            dependencies.packages.set_aside()
            await worktree.start_over(state)
            _make_directory(directory)
            step.log(f"⎇ {step.title} works in {'the sandbox ' * state.sandboxed}{directory}")
            patterns = self._settings.worktree_files
            copied = await copy_files(self._project, directory, worktree.path, patterns)
            if argv := self._settings.worktree_setup:
                await self._within(step, worktree, state, partial(set_up, step, directory, argv))
            await worktree.copies.begin(copied, state.copies)
            await dependencies.lend()
            holds, slot.is_dirty = {state}, bool(self._settings.worktree_setup)
        if slot.is_dirty:
            await self._restore(worktree, directory, state)
        await dependencies.packages.begin_from(state)
        slot.holds = holds

    @staticmethod
    async def _restore(worktree: Worktree, directory: Path, state: Changes) -> None:
        await worktree.restore(state)
        _make_directory(directory)

    async def _within(
        self,
        step: Step,
        worktree: Worktree,
        state: Changes,
        work: Callable[[], Awaitable[Value | None]],
    ) -> Value | None:
        if not state.sandboxed:
            return await work()
        assert self._installed is not None
        return await in_sandbox(step, await self._repository(), worktree, self._installed, work)

    async def _dependencies_of(self, worktree: Worktree) -> Dependencies:
        if self._installed is None:
            repository = await self._repository()
            async with self._lock:
                self._installed = self._installed or await trio.to_thread.run_sync(
                    Installed, repository.root, await repository.git.ignored()
                )
        return Dependencies(self._installed, worktree.path, self._ledger.job_id)

    async def _collect(self, step: Step, worktree: Worktree, work: Work) -> Changes:
        if not work.edits:
            await name_dropped_changes(step, worktree)
            return work.start
        result = await worktree.collect(work.start, work.result)
        confined = partial(self._within, step, worktree, work.start)
        result = result._replace(commits=await worktree.commits(work.result, confined))
        changed = await (await self._repository()).changed_files(work.start.tree, result.tree)
        await worktree.refuse_nested_changes(changed)
        worktree.drop_bytecode(changed)
        see = f"; see `threadle diff {step.job_id} {step.node.id}`" if changed else ""
        step.log(f"{'±' if changed else '⎇'} {step.title} changed {len(changed)} file(s){see}")
        if new := sorted(set(result.ignored).difference(work.start.ignored)):
            step.log(f"⚠ {step.title} made {listed(new)}, which git ignores; the diff holds it")
        return result

    async def _present(self, step: Step) -> Changes:
        """The user's files, or those of `--base`. Steps that ask together share one look."""
        repository, asked = await self._repository(), time.monotonic()
        # Steps that start from equal files get equal states, and so find each other's builds.
        by = step.key.identity if step.node.flow is None else ""
        if base := base_of(step.options):
            return (await state_at(repository, base))._replace(by=by)
        async with self._lock:
            if self._look[0] < asked:
                began, position = time.monotonic(), await position_of(repository)
                await repository.store.adopt_old_refs()
                present = await present_files(repository, step.app.home)
                present = await as_earlier_start(step, repository, present, self._inherited)
                self._look = (began, present)
                note_position(self._ledger, self._look[1].tree, position)
        tree, staged = self._look[1]
        return Changes(str(repository.store.folder), tree, tree, by=by, staged=staged)

    async def _repository(self) -> Repository:
        if self._opened is None:
            self._opened = await Repository.around(self._project)
        return self._opened

    async def _note(self, work: Work) -> None:
        await self._ledger.note(await self._repository(), work)
        self._works[work.fingerprint] = work


async def as_it_stands(worktree: Worktree, work: Work) -> Changes:
    """What an unfinished step has done so far."""
    if work.edits and worktree.has_files:
        state = await worktree.peek(work.start, work.result)
        return state._replace(by=work.fingerprint, commits=await worktree.commits(work.result))
    return work.result


def _make_directory(directory: Path) -> None:
    if Path(os.path.realpath(directory)) != directory:
        raise StepError(
            f"a step has made {directory} a link, so no other can work in it", retry=False
        )
    directory.mkdir(parents=True, exist_ok=True)


def _item_before(step: Step, handed: Changes | None) -> Changes | None:
    """Serial items go on from each other, unless each brings a tree of its own."""
    before = next(in_value(step.previous), None)
    return before if before and before.since == (handed.by if handed else "") else None
