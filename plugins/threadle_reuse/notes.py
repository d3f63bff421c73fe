"""What one run notes of the project's state round its steps, and what follows from the notes."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

import trio

from threadle import Step, ThreadleError, Value
from threadle.graph.values import Origin
from threadle.sdk.own_logs import own_logs
from threadle.sdk.patches import is_isolated
from threadle_reuse.index import UNFINISHED, Entry, Index
from threadle_reuse.nested import Siblings
from threadle_reuse.validity import still_holds, way_to
from threadle_reuse.watch import Watch


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _on_these_files(key: str, state: str) -> str:
    """The key of a result that holds in no other state, as a test run's."""
    return _hash(key, state)


def explain(step: Step, why: str) -> None:
    """Say why the step has to run, for the log and for a forecast."""
    step.run.results.explanations.setdefault(step.node.id, why)
    step.log(f"↻ {step.title} runs — {why}")


def entry_for(step: Step, state: str) -> Entry:
    agent = _hash(str(step.agent))
    return Entry(
        job=step.job_id,
        key=_hash(step.options.directory, step.key.fingerprint, agent, step.basis),
        place=_hash(step.options.directory, step.run.plan.graph.name, step.key.path),
        node=_hash(step.node.id),
        fingerprint=step.key.fingerprint,
        settings=step.key.settings_digest,
        inputs=_hash(step.key.inputs_digest, step.basis),
        agent=agent,
        before=state,
        after=state,
        started=time.time(),
        ended=time.time(),
    )


class Notes:
    """One run's use of the index. Trouble with it costs reuse, never the run."""

    def __init__(self, step: Step) -> None:
        self._index: Index | None = None
        self._nodes = {_hash(node.id) for node in step.run.plan.nodes if node.executes}
        self._is_dynamic = step.run.plan.is_dynamic
        self._changes = functools.cache(self._changes_in_play)
        self._looked_at: set[str] = set()
        self.taken: set[str] = set()
        """The fingerprints of steps that have another job's result, and have not run since."""
        self.repeating: set[str] = set()
        """The fingerprints of finished steps that are running again."""
        self.lost_products: dict[str, tuple[Step, Value, str]] = {}
        """By fingerprint: a finished step, its result, and a file of its making that is gone."""
        self.answers: dict[object, str] = {}
        self.asking, self.rebuilding = trio.Lock(), trio.Lock()
        self._with_files: set[str] = set()
        self.may_ask = False
        """Whether the job has a command in the project that is not repeated unasked."""
        project = Path(step.options.directory).resolve()
        logs = [str(log.relative_to(project)) for log in own_logs() if log.is_relative_to(project)]
        with self._guarded(step):
            self._index = Index(step.app.plugin_folder("reuse"), create=step.is_real)
            if step.is_real:
                self._index.add_logs(step.job_id, logs)
            logs += self._index.logs(step.job_id)
        self.watch = Watch(step, [project / log for log in logs])

    @staticmethod
    def of(step: Step) -> Notes:
        return step.shared(Notes, lambda: Notes(step))

    def close(self) -> None:
        if self._index:
            self._index.close()

    async def state_or_none(self) -> str | None:
        try:
            return await self.watch.state()
        except ThreadleError:
            return None

    async def why_outdated(self, step: Step, *, commits_count: bool) -> str | None:
        """Why a result no longer holds. None if the files are as this finished step saw them, but
        for the job's own changes."""
        if step.key.fingerprint in self._looked_at:
            self.watch.may_have_changed()
        self._looked_at.add(step.key.fingerprint)
        try:
            now = await self.watch.state()
        except ThreadleError as error:
            return f"its files cannot be compared with those of now ({error})"
        with self._guarded(step):
            if self._index and (
                entry := self._index.last_result(step.job_id, step.key.fingerprint)
            ):
                if now == entry.after:
                    return None
                changes = self._index.changes_of(step.job_id)
                if not still_holds(now, entry, changes):
                    alike = [] if commits_count else await self._states_with_these_files(step)
                    if not any(still_holds(state, entry, changes) for state in alike):
                        return "the project's files have changed since"
                await self.confirm(step)
                return None
        return "there is no record of the files that it saw"

    async def confirm(self, step: Step) -> None:
        """Let the step's result stand for the present files: in this job, not for `--reuse`."""
        if state := await self.state_or_none():
            with self._guarded(step):
                self._add(step, [entry_for(step, state)._replace(key=_hash(step.key.fingerprint))])
            await self._note_files(step, state)

    async def _note_files(self, step: Step, state: str) -> None:
        """Record the files, so that a mere commit asks nothing. It looks at every file, so not
        after each item."""
        is_item = step.item is not None or step.key.item_scope
        if not self.may_ask or state in self._with_files or (is_item and self._with_files):
            return
        self._with_files.add(state)
        if (files := await self.watch.files()) and self._index and step.is_real:
            with self._guarded(step):
                self._index.add_files(step.job_id, files, state)

    async def _states_with_these_files(self, step: Step) -> list[str]:
        files = await self.watch.files()
        return self._index.states_with(step.job_id, files) if files and self._index else []

    def look_for_products(self, step: Step, value: Value, job: str) -> None:
        """`job` is the one that ran the step."""
        with self._guarded(step):
            if not (self._index and step.is_real):
                return
            paths = self._index.products(job, step.key.fingerprint)
            if paths and job != step.job_id:
                self._index.set_products(step.job_id, step.key.fingerprint, paths)
            for path in map(Path, paths):
                in_other_worktree = step.key.fingerprint in self.taken and path.is_absolute()
                if in_other_worktree or not (step.options.directory / path).exists():
                    self.lost_products[step.key.fingerprint] = (step, value, path.name)
                    return

    def take(self, step: Step, now: Entry, siblings: Siblings | None = None) -> Value | None:
        """Take an earlier result. With `siblings`, only from a run that was cut off, and only
        once."""
        why = "no earlier results can be read"
        with self._guarded(step):
            keys = (_on_these_files(now.key, now.before), now.key)
            found = [e for key in keys for e in self._index.with_key(key)] if self._index else []
            if siblings:
                is_taken = any(e.job in siblings.current for e in found)
                found = [e for e in found if e.job in siblings.cut_off and not is_taken]
            for entry in found:
                way = way_to(now.before, entry, self._changes(entry.job))
                if way is None:
                    continue
                if value := step.run.results.of_job(entry.job, entry.fingerprint):
                    # The next run will look in this job, so it needs the same story.
                    story = [*(change._replace(key="") for change in way), entry]
                    self._add(step, [each._replace(job=now.job) for each in story])
                    self._looked_at.add(step.key.fingerprint)
                    self.taken.add(step.key.fingerprint)
                    self.look_for_products(step, value, entry.job)
                    return value._replace(origin=Origin(reused=True))
            if self._index:
                why = _why_not(now, found[0] if found else self._index.last_at(now.place), step)
        if not siblings:
            explain(step, why)
        return None

    def began(self, step: Step, entry: Entry) -> None:
        """Record the step's start. After a crash, this tells that the changes since may be an
        agent's."""
        if step.agent and step.agent.effective_access != "read" and not is_isolated(step):
            with self._guarded(step):
                self._add(step, [entry._replace(key="", after=UNFINISHED)])

    async def ran(self, step: Step, entry: Entry, origin: Origin) -> None:
        self.watch.may_have_changed()
        self._looked_at.add(step.key.fingerprint)
        with self._guarded(step):
            if self._index and step.is_real and step.agent:
                self._index.remove(entry._replace(after=UNFINISHED))
            if self._index and step.is_real and origin.products:
                # Those in the project are named from there, so that the project may move.
                inside = f"{step.options.directory}/" * (step.directory == step.options.directory)
                paths = [path.removeprefix(inside) for path in origin.products]
                self._index.set_products(step.job_id, step.key.fingerprint, paths)
        # What changed beside a step that only reads, or works elsewhere, was not its doing, and it
        # may not have seen it.
        only_reads = step.agent and step.agent.effective_access == "read"
        if step.directory == step.options.directory and not only_reads:
            try:
                with trio.CancelScope(shield=True):
                    entry = entry._replace(after=await self.watch.state())
                    await self._note_files(step, entry.after)
            except ThreadleError:
                return
        if entry.key and origin.reusable == "if-unchanged":
            entry = entry._replace(key=_on_these_files(entry.key, entry.after))
        with self._guarded(step):
            self._add(step, [entry._replace(ended=time.time())])

    def _add(self, step: Step, entries: list[Entry]) -> None:
        if self._index and step.is_real:
            self._index.add(entries)

    def _changes_in_play(self, job: str) -> list[Entry]:
        """The job's changes that count. Without the node that made it, a change is as good as a
        stranger's."""
        changes = self._index.changes_of(job) if self._index else []
        ended = [each for each in changes if each.after != UNFINISHED]
        return [each for each in ended if self._is_dynamic or each.node in self._nodes]

    @contextlib.contextmanager
    def _guarded(self, step: Step) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            folder = step.app.plugin_folder("reuse")
            step.log(f"⚠ reuse cannot use its index: {error}. If that lasts, delete {folder}")
            self.close()
            self._index = None


def _why_not(now: Entry, last: Entry | None, step: Step) -> str:
    if last is None:
        return "it has no earlier result"
    if last.settings != now.settings:
        return "its settings or code changed"
    if last.inputs != now.inputs:
        return "its input changed"
    if last.agent != now.agent:
        return "its provider, model or tools changed"
    if not step.run.results.of_job(last.job, last.fingerprint):
        return "its earlier result is no longer in the journal"
    if last.before != last.after:
        return "the project is not as this step left it"
    return "the project's files changed"
