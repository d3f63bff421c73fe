"""The programs that steps run on this machine, such as commands and custom nodes.

Each has a folder under `programs/` in its job's folder, from its start until the step's result is
in the journal. So a folder that a resume finds holds a program that a crash has left: the step
attaches to it, whether it still runs or has ended, and does not start it again.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from threadle.engine.budget import Budget, Limits
from threadle.engine.budget_file import BudgetFile
from threadle.engine.digests import digest, settings_digest

if TYPE_CHECKING:
    from threadle.engine.plan import Plan
    from threadle.engine.step import Step
    from threadle.process.file_backed import Outcome
    from threadle.process.piped import Sink

_FILE_CLOCK_LAG_S = 0.02


class StartedFor(NamedTuple):
    """The step that a program belongs to."""

    node: str
    identity: str
    settings: str
    fingerprint: str


def stored_programs(job_folder: Path) -> dict[Path, StartedFor]:
    found = {}
    for path in job_folder.glob("programs/*/step.json"):
        with contextlib.suppress(OSError, ValueError, TypeError):
            found[path.parent] = StartedFor(**json.loads(path.read_bytes()))
    return found


async def end_unwanted(job_folder: Path, plan: Plan, finished: Container[str]) -> None:
    """Before a resume, end all programs but those that a step may yet collect."""
    from threadle.process.file_backed import FileBackedProcess
    from threadle.process.tree import end_piped

    nodes = {node.id: node for node in plan.nodes if node.executes}
    (file := BudgetFile(job_folder)).read(budget := Budget(Limits()))
    budget.limits = file.limits
    # A runner would have stopped a step whose nested run met a limit, and not let it fail.
    met_a_limit = file.has_nested and budget.forbids_a_call()
    wanted = {}
    for folder, step in stored_programs(job_folder).items():
        process, node = FileBackedProcess(folder), nodes.get(step.node)
        if met_a_limit and process.exit_code:
            continue
        is_current = node and settings_digest(node, plan.params) == step.settings
        if is_current and step.fingerprint not in finished and process.can_be_collected:
            wanted[folder] = process.mark
    await end_piped(job_folder.name, but=wanted.values())
    for folder in set(job_folder.glob("programs/*")) - wanted.keys():
        shutil.rmtree(folder, ignore_errors=True)


class Programs:
    """One for each run."""

    def __init__(self, job_folder: Path) -> None:
        self._folder = job_folder / "programs"
        self._used: dict[str, list[Path]] = defaultdict(list)
        self.earlier: dict[str, dict[Path, StartedFor]] = defaultdict(dict)
        """By step identity: those that a crash has left, and that no step has taken yet."""
        for folder, step in stored_programs(job_folder).items():
            self.earlier[step.identity][folder] = step

    def has_earlier(self, step: Step) -> bool:
        earlier = self.earlier.get(step.identity, {})
        return any(each.fingerprint == step.fingerprint for each in earlier.values())

    async def run(
        self,
        step: Step,
        argv: Sequence[str],
        sinks: Sequence[Sink | None],
        *,
        cwd: str,
        env: Mapping[str, str],
        stdin: bytes,
        timeout_s: float | None,
    ) -> Outcome:
        from threadle.process.file_backed import FileBackedProcess
        from threadle.process.piped import run_or_attach

        # The first word is left out, since PATH or a moved project may give it another folder.
        key = digest(step.fingerprint, step.part, argv[1:], hashlib.sha256(stdin).hexdigest())
        used = self._used[step.identity]
        folder = self._folder / f"{key}-{sum(each.name.startswith(key) for each in used)}"
        used.append(folder)
        process = FileBackedProcess(folder)
        await self._end_outdated(step)
        if collects := bool(self.earlier.get(step.identity, {}).pop(folder, None)):
            news = "collecting the program that ended" if process.outcome else "attaching to it"
            step.log(f"↻ {step.title} is not started again: {news}")
        else:
            # What an attempt before this one collected has no part in the result.
            step.reattached &= bool(step.agent or used[1:])
            folder.mkdir(mode=0o700, parents=True)
            facts = StartedFor(step.node.id, step.identity, step.settings_digest, step.fingerprint)
            (folder / "step.json").write_text(json.dumps(facts._asdict()))
        outcome = await run_or_attach(
            process,
            argv,
            sinks,
            cwd=cwd,
            env=env,
            stdin=stdin,
            owner=step.job_id,
            timeout_s=timeout_s,
        )
        if collects:
            step.reattached |= await _may_be_outdated(step, process.ended_at)
        return outcome

    def discard(self, step: Step) -> None:
        """The step's result is stored, or its attempt has failed, so the next one starts anew."""
        for folder in self._used.pop(step.identity, ()) if self._used else ():
            shutil.rmtree(folder, ignore_errors=True)

    async def _end_outdated(self, step: Step) -> None:
        """A program for an older version of the step must not work beside the new one."""
        from threadle.process.file_backed import FileBackedProcess

        # A wrapper that has moved the step says so if it gave it the same files as before.
        has_its_files = step.directory == step.options.directory or step.discard_edits
        earlier = self.earlier.get(step.identity, {})
        for folder, facts in list(earlier.items()):
            process = FileBackedProcess(folder)
            if not (
                has_its_files and facts.fingerprint == step.fingerprint and process.can_be_collected
            ):
                earlier.pop(folder, None)
                await process.end()
                shutil.rmtree(folder, ignore_errors=True)


async def _may_be_outdated(step: Step, ended_at: float | None) -> bool:
    """Whether the files may have changed since the program ended. Only checks are worth a look."""
    from threadle.agents.changed_files import changed_since

    if ended_at is None or not step.planned.type.failure_ports:
        return True
    since, ours = ended_at + _FILE_CLOCK_LAG_S, [step.app.home, *step.graph_files]
    return await changed_since(step.directory, since, named=(), ours=ours)
